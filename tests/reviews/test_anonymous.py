"""Votes without names open reviews of cases, and never of a rater."""

import polars as pl

from tests.reviews.made_up import labelled, night, reviews


def test_a_careless_second_vote_is_a_drop_in_alpha_and_not_a_rater(campaign):
    bad = labelled(range(10, 14), careless=pl.col("rater") == "r1", pool=2)
    bad = bad.with_columns(
        label=pl.when(pl.col("rater") == "r1", pl.col("locale") < "g")
        .then(pl.lit("a"))
        .otherwise("label")
    )
    rows = pl.concat([labelled(range(10), pool=2), bad]).sort("rater").drop("rater")
    night(campaign.configure(source="anonymous = true"), rows)
    assert {cause for cause, *_ in reviews(campaign)} == {"agreement_drop"}
    headlines = "SELECT metric FROM summary UNION SELECT metric FROM trend"
    assert campaign.sql(headlines) == [("krippendorff_alpha",)]
