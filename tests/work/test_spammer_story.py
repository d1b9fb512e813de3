"""A spammer is caught and excluded, their cases are redone, and the gate opens without them."""

import polars as pl
import pytest

from tests.reviews.made_up import date, labelled, night, reviews
from tests.work.made_up import as_frame

SPAMMER = pl.col("rater") == "r0"


@pytest.mark.thorough
def test_from_spam_to_an_open_gate(campaign):
    rows = labelled(range(16), pool=6).drop("locale", "channel")
    is_paired = pl.col("case_id").str.extract(r"-(\d+)").cast(int) < 100
    rows = rows.filter(is_paired | pl.col("case_id").is_first_distinct())
    is_spam = SPAMMER & (pl.col("labelled_at") >= date(11))
    night(campaign, rows.with_columns(label=pl.when(is_spam).then(pl.lit("a")).otherwise("label")))
    assert reviews(campaign) == [("rater", "r0", "open")]
    assert campaign.cli("gate").code == 1
    others = as_frame(campaign.cli("queue", "--for", "second-label", "--format", "csv").out)
    assert others["not_raters"].str.contains("r0").all()

    campaign.configure(rest=f'[raters.r0]\nexclude = {{ from = {date(11)}, reason = "spam" }}')
    campaign.cli("reviews", "resolve", 1, "--note", "Taken off the team")
    campaign.run("--as-of", date(15))
    redo = as_frame(campaign.cli("queue", "--for", "redo", "--format", "csv").out)
    assert set(redo["case_id"]) == set(rows.filter(is_spam, ~is_paired)["case_id"])
    assert set(redo["not_raters"]) == {"r0"}

    answers = redo.select(
        "case_id", "role", rater=pl.lit("r1"), label=pl.lit("b"), labelled_at=pl.lit(date(16))
    )
    night(campaign, answers)
    assert campaign.cli("gate").code == 0
    assert campaign.cli("queue", "--for", "redo", "--format", "json").out == "[]\n"
    settled = campaign.frame("FROM case_labels").join(redo, "case_id", "semi")
    assert settled["label"].to_list() == ["b"] * redo.height
    spam_votes = f"FROM labels WHERE is_vote AND rater = 'r0' AND labelled_on >= '{date(11)}'"
    assert campaign.sql(spam_votes) == []
