from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import agreement_core as agreement

LONG = pl.DataFrame(
    {
        "case_id": [n // 2 for n in range(12)],
        "rater": ["ann", "bo"] * 6,
        "label": [1, 1, 2, 2, 3, 2, 1, 1, 3, 3, 2, None],
        "locale": ["<b>en</b>"] * 6 + ["de"] * 6,
    }
)


@pytest.mark.parametrize(
    "convert",
    [pl.DataFrame.to_pandas, pl.DataFrame.to_arrow, pl.DataFrame.lazy, pl.DataFrame.clone],
)
def test_every_kind_of_frame_gives_what_a_run_publishes(campaign, convert):
    campaign.write("labels.csv", LONG)
    campaign.configure('slices = ["locale"]', rest='[questions.label]\nscale = "ordinal"').run()
    measured = agreement.measure(convert(LONG), slices=["locale"], scale="ordinal")
    with agreement.open_results(campaign.store) as results:
        for name in ("summary", "metrics", "confusion", "coverage"):
            ours, theirs = getattr(measured, name), getattr(results, name)
            assert ours.sort(pl.all()).equals(theirs.sort(pl.all())), name


def test_a_wide_pandas_sheet_with_an_index_and_mixed_cells():
    sheet = pd.DataFrame({"ann": [1, "x", 2], "bo": [1.0, "X", None]}).rename_axis("id")
    measured = agreement.measure(sheet, columns={"case_id": "id"}, raters=["ann", "bo"])
    assert measured.summary.row(0, named=True)["value"] == 1
    assert measured.coverage["n_compared", "n_missing"].row(0) == (2, 1)


def test_it_prints_a_sentence_and_escapes_its_html():
    measured = agreement.measure(LONG, slices=["locale"])
    assert "Cohen's kappa 0.71" in repr(measured) and "on 5 cases" in repr(measured)
    assert "<b>" not in measured._repr_html_()


@pytest.mark.parametrize(
    ("frame", "settings", "says"),
    [
        (LONG, {"slices": ["local"]}, "locale"),
        (LONG.drop("rater"), {}, "rater"),
        (LONG, {"classes": [1]}, "more than a tenth"),
        (LONG, {"scale": "likert"}, "ordinal"),
        (LONG.clear(), {}, "no labels"),
        (Path("labels.csv"), {}, "Polars, pandas or Arrow"),
    ],
)
def test_mistakes_raise_the_tools_own_error(frame, settings, says):
    with pytest.raises(agreement.AgreementError, match=says):
        agreement.measure(frame, **settings)


def test_a_judge_on_two_questions_from_a_list_of_dicts():
    rows = [
        {"case_id": c, "rater": r, "verdict": "ab"[c % 2], "stars": (c + (r == "judge")) % 5 + 1}
        for c in range(20)
        for r in ("ann", "judge")
    ]
    roles = {"model": ["judge"]}
    ordinal = agreement.measure(
        rows, questions={"verdict": {}, "stars": {"scale": "ordinal"}}, roles=roles
    )
    assert "judge: Cohen's kappa 1.00" in repr(ordinal)
    assert "judge: Cohen's kappa (quadratic) 0.00" in repr(ordinal)
    listed = agreement.measure(rows, questions=["verdict", "stars"], roles=roles)
    assert "'stars' are compared as unordered" in repr(listed)


def test_a_mistyped_role_is_pointed_out_and_classes_may_be_a_range():
    measured = agreement.measure(LONG, roles={"model": ["boo"]}, classes=range(1, 4))
    assert "names 'boo', who has no labels. The nearest is 'bo'" in repr(measured)
