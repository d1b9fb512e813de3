import polars as pl
import pytest

from tests.checks.made_up import CLASSES, CROWD, by, changed, labels, said

ID, LABEL = pl.col("case_id"), pl.col("label")
EARLY = ID.cast(int) < 60


@pytest.mark.parametrize(
    ("rows", "where"),
    [
        (labels(), by("bo") & EARLY),
        (labels(raters=CROWD, panel=4), pl.int_range(pl.len()) % 2 == 0),
    ],
)
@pytest.mark.parametrize("form", ["t-" + ID, "T-" + ID.str.zfill(4)])
def test_ids_that_differ_in_form_only_block(rows, where, form):
    rows = rows.with_columns(case_id=pl.when(where).then(form).otherwise("T-" + ID))
    assert "never meet" in said(rows)["ids"]


@pytest.mark.parametrize("form", [ID.str.zfill(5), ID + ".0", "ticket/" + ID])
def test_the_same_rows_under_reformatted_ids_block(form):
    assert "count twice" in said(labels(), labels(100).with_columns(case_id=form))["ids"]


def test_different_cases_may_have_ids_that_are_alike():
    assert not said(labels(), labels(seed=1).with_columns(case_id=ID.str.zfill(5)))
    translations = changed(labels(), pl.int_range(pl.len()) % 7 == 0, label=LABEL.reverse())
    assert not said(labels(), translations.with_columns(case_id="de-" + ID))


def test_versions_block_when_they_keep_most_labels_apart():
    def apart(where):
        return labels().with_columns(case_version=pl.when(where).then(2).otherwise(1))

    assert 'case_version = ""' in said(apart(by("bo")))["versions"]
    assert "versions" in said(apart(by("bo") & EARLY), severity="note")


def test_sides_that_swap_block_unless_the_label_names_the_winner():
    is_flipped = by("bo") & (ID.cast(int) % 2 == 0)
    rows = labels(classes=["left", "right"]).with_columns(a=pl.lit("old"), b=pl.lit("new"))
    shuffled = changed(rows, is_flipped, a=pl.col("b"), b=pl.col("a"))
    assert "'a' and 'b' swap" in said(shuffled)["swapped_sides"]
    assert not said(shuffled.with_columns(label=pl.when(LABEL == "left").then("a").otherwise("b")))


def test_attributes_of_each_rater_do_not_swap():
    rows = labels().with_columns(effort=LABEL.shuffle(1), interest=LABEL.shuffle(2))
    assert not said(rows)


def revised(first, second):
    return first.with_columns(labelled_at=pl.lit("2026-01-01")), second.with_columns(
        labelled_at=pl.lit("2026-01-02")
    )


@pytest.mark.parametrize(
    ("rows", "where"),
    [
        (labels(), by("ann")),
        (labels(600, care=0.9), by("ann") & (ID.cast(int) < 100)),
        (labels(raters=CROWD[:8]), by("worker a")),
    ],
)
def test_a_column_that_was_sorted_alone_blocks(rows, where):
    shuffled = rows.filter(where).with_columns(LABEL.sort())
    assert "agree far less" in said(*revised(rows, shuffled))["revisions"]


def test_reused_ids_block_even_if_their_new_labels_agree():
    found = said(*revised(labels(care=0.9), labels(care=0.9, seed=1)))
    assert "were unanimous" in found["revisions"]


def test_a_discussion_and_a_second_look_are_healthy():
    rows = labels(care=0.5)
    assert not said(*revised(rows, rows.with_columns(LABEL.first().over("case_id"))))
    looks = labels(raters=("ann", "bo", "ann 2", "bo 2"), care=0.7)
    second = looks.filter(~by("ann", "bo")).with_columns(pl.col("rater").str.strip_suffix(" 2"))
    assert not said(*revised(looks.filter(by("ann", "bo")), second))


@pytest.mark.parametrize(
    ("classes", "scale"), [(CLASSES, None), (["yes", "no"], None), (list("12345"), "ordinal")]
)
def test_references_that_slipped_by_a_row_block(classes, scale):
    rows = labels(raters=("ann", "bo", "lead"), care=0.9, classes=classes)
    keywords = {"roles": {"reference": ["lead"]}, "scale": scale}
    assert not said(rows, **keywords)
    slipped = changed(rows, by("lead"), label=LABEL.shift(3))
    assert "contradict" in said(slipped, **keywords)["references"]


@pytest.mark.parametrize(
    ("classes", "scale"), [(CLASSES, None), (["yes", "no"], None), (list("12345"), "ordinal")]
)
def test_gold_that_single_raters_match_only_by_chance_blocks(classes, scale):
    rows = labels(raters=("ann", "key"), care=0.75, classes=classes)
    is_work = pl.col("case_id").cast(int) < 20
    rows = rows.remove(by("key") & is_work)
    keywords = {"roles": {"gold": ["key"]}, "scale": scale}
    assert not said(rows, **keywords)
    slipped = changed(rows, by("key"), label=LABEL.shift(3))
    assert "hardly better than chance" in said(slipped, **keywords)["gold"]
    assert not said(slipped.remove(is_work), **keywords)  # a candidate who failed the test


def test_gold_on_every_case_or_on_none_is_explained():
    rows, keywords = labels(raters=("ann", "bo", "key")), {"roles": {"gold": ["key"]}}
    assert "apart from gold" in said(rows, severity="note", **keywords)["nothing_compared"]
    apart = changed(rows, by("key"), case_id="G-" + pl.col("case_id"))
    assert "nobody is scored" in said(apart, severity="note", **keywords)["gold"]


def test_references_that_match_a_lone_rater_only_by_chance_block():
    rows, roles = labels(raters=("ann", "lead"), care=0.7), {"reference": ["lead"]}
    assert not said(rows, roles=roles)
    slipped = changed(rows, by("lead"), label=LABEL.shift(2)).drop_nulls()
    assert "hardly better than chance" in said(slipped, roles=roles)["references"]
    corrections = rows.filter(by("ann") | (LABEL.n_unique().over(ID) > 1))
    assert not said(corrections, roles=roles)
    audit = slipped.filter(by("ann") | (ID.cast(int) % 2 == 0))
    assert "references" in said(audit, roles=roles)


def test_a_lone_raters_sets_that_miss_by_a_member_contradict_nothing():
    tags = [f"{a}|{b}|{c}" for a in "abc" for b in "def" for c in "ghi"]
    rows = labels(raters=("ann", "lead"), classes=tags, care=1)
    keywords = {"roles": {"reference": ["lead"]}, "scale": "multilabel"}
    assert not said(changed(rows, by("lead"), label=LABEL + "|z"), **keywords)
    assert "references" in said(changed(rows, by("lead"), label=LABEL.shift(2)), **keywords)


def test_long_ids_that_a_spreadsheet_rounded_block_and_ids_that_count_up_do_not():
    def numbered(step):
        return labels().with_columns(case_id=(10**18 + 1 + step * ID.cast(int)).cast(str))

    assert not said(numbered(1)) and not said(numbered(1111))
    rounded = changed(numbered(7_919_131), by("bo"), case_id=ID.str.head(15) + "0000")
    assert "a spreadsheet has rounded" in said(rounded)["ids"]


@pytest.mark.parametrize(("unit", "blockers"), [(1, []), (0.01, ["references"])])
def test_references_whose_boxes_are_in_other_units_block(unit, blockers):
    def box(x, unit=1):
        return f'[{{"x": {x * unit}, "y": 0, "width": {20 * unit}, "height": 9, "label": "car"}}]'

    answers = {"ann": box(10), "bo": box(11), "lead": box(10.5, unit)}
    rows = labels(25, raters=tuple(answers)).with_columns(label=pl.col("rater").replace(answers))
    assert list(said(rows, roles={"reference": ["lead"]}, scale="boxes")) == blockers


def test_a_label_that_only_a_model_gives_is_noted():
    rows, roles = labels(raters=("ann", "judge")), {"model": ["judge"]}
    assert "calls" not in said(rows, roles=roles, severity="note")
    failed = changed(
        rows, by("judge") & (pl.col("case_id").cast(int) < 30), label=pl.lit("Timeout")
    )
    assert "'judge' gives 'Timeout'" in said(failed, roles=roles, severity="note")["calls"]


def test_a_reference_that_is_always_a_step_stricter_contradicts_nobody():
    rows = labels(raters=("ann", "bo", "lead"), care=1, classes=list("23456"))
    strict = changed(rows, by("lead"), label=(LABEL.cast(int) - 1).cast(str))
    assert not said(strict, roles={"reference": ["lead"]}, scale="ordinal")
