import polars as pl
import pytest

from tests.checks.made_up import by, changed, labels, said

ID, LABEL, TEXT = pl.col("case_id"), pl.col("label"), pl.col("text")
NUMBER = ID.cast(int)
GRADES = ["1", "2", "3", "4", "5"]


def sheets(batch="first", **keywords):
    return labels(**keywords).with_columns(text=f"ticket of the {batch} batch, number " + ID)


def with_a_row_deleted(rows, rater="bo", at=130):
    """The rater's later rows move up, while the column of ids stays as it was."""
    is_later = by(rater) & (at < NUMBER)
    return changed(rows, is_later, case_id=(NUMBER - 1).cast(str)).unique(
        ["case_id", "rater"], keep="last", maintain_order=True
    )


@pytest.mark.parametrize("column", ["text", "image_url"])
@pytest.mark.parametrize(
    ("rows", "keywords"),
    [
        (with_a_row_deleted(sheets()), {}),
        (with_a_row_deleted(sheets(raters=("ann", "bo", "cy")), "cy"), {}),
        (with_a_row_deleted(sheets(raters=("ann", "bo", "cy"))), {}),
        (with_a_row_deleted(sheets(classes=GRADES)), {"scale": "ordinal"}),
        (pl.concat([sheets(), sheets("second", raters=("cy", "di"), seed=1)]), {}),
    ],
)
def test_raters_who_read_other_texts_under_one_id_block(rows, keywords, column):
    assert f"a different '{column}'" in said(rows.rename({"text": column}), **keywords)["ids"]


def test_two_batches_with_one_rater_each_block():
    assert "ids" in said(sheets(raters=["ann"]), sheets("second", raters=["bo"], seed=1))


def test_a_translation_is_the_same_case():
    rows = sheets(raters=("ann", "bo", "cy", "di"))
    assert not said(changed(rows, by("cy", "di"), text="auf Deutsch: " + TEXT))


def test_one_question_that_raters_agree_on_shows_that_the_rows_are_in_place():
    rows = pl.concat(
        sheets(care=care).with_columns(question=pl.lit(name))
        for name, care in {"intent": 0.9, "politeness": 0.1}.items()
    )
    assert not said(changed(rows, by("bo"), text="auf Deutsch: " + TEXT))


@pytest.mark.parametrize("classes", [["a", "b"], list("abcdefgh")])
def test_the_text_of_the_chosen_answer_may_differ(classes):
    rows = labels(400, ("ann", "bo", "cy"), classes=classes, care=0.6)
    assert not said(rows.with_columns(text="answer " + LABEL + " to question " + ID))


@pytest.mark.parametrize(
    "own",
    [
        "my thoughts on " + ID + ", by " + pl.col("rater"),
        "canned reason " + (pl.int_range(pl.len()).hash(1) % 25).cast(str),
        "2026-01-01T10:" + (pl.int_range(pl.len()).hash(1) % 200).cast(str),
    ],
)
def test_what_each_rater_adds_is_no_text_even_where_they_guess(own):
    assert not said(labels(care=0).with_columns(remark=own))


def test_a_run_blocks_until_the_sheet_is_put_right(campaign):
    rows = sheets(n=600)
    campaign.write("ann.csv", rows.filter(by("ann")))
    campaign.write("bo.csv", with_a_row_deleted(rows, at=500).filter(by("bo")))
    campaign.run(code=1)
    ((note,),) = campaign.sql("SELECT note FROM latest_notes WHERE severity = 'blocker'")
    assert "at least 99 cases, such as '500'" in note
    sheet = campaign.write("bo.csv", rows.filter(by("bo")))
    campaign.run("--replace", str(sheet))
