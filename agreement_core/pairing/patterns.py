"""A case's pattern is the bag of labels it was given. Millions of cases share a few hundred."""

import polars as pl

from agreement_core.pairing.codes import Basis
from agreement_core.pairing.terms import CONFLICT, PATTERN, TERM, Terms


def find_patterns(ratings: pl.DataFrame, label: str, terms: Terms) -> pl.DataFrame:
    """`unit` and `pattern`, for each unit that has a label in the column `label`."""
    labels = ratings.select("unit", label=label).filter(pl.col("label") > CONFLICT)
    # A sum of hashes ignores order, and spares building a list for every unit.
    bags = labels.group_by("unit").agg(bag=pl.col("label").hash().sum())
    examples = (
        labels.join(bags.unique("bag"), on="unit")
        .group_by("bag")
        .agg(pl.col("label").sort().cast(pl.String).str.join(","))
    )
    numbers = pl.Series([terms.number(PATTERN, bag) for bag in examples["label"]], dtype=TERM)
    return bags.join(examples.select("bag", pattern=numbers), on="bag").drop("bag")


def pattern_members(patterns: pl.Series, terms: Terms) -> pl.DataFrame:
    """`pattern`, `label` and `k`, the number of raters who chose it."""
    distinct = patterns.drop_nulls().unique()
    members = terms.decode(distinct).str.split(",").cast(pl.List(TERM))
    return (
        pl.DataFrame({"pattern": distinct, "label": members})
        .explode("label")
        .group_by("pattern", "label")
        .agg(k=pl.len().cast(pl.Int64))
    )


def pattern_verdicts(patterns: pl.Series, terms: Terms) -> pl.DataFrame:
    """`pattern`, its size `n_votes`, the `label` that most of it holds, and on what `basis`."""
    votes, top = pl.col("n_votes"), pl.col("top")
    return (
        pattern_members(patterns, terms)
        .group_by("pattern")
        .agg(pl.col("label").sort_by("k").last(), n_votes=pl.col("k").sum(), top=pl.col("k").max())
        .select(
            "pattern",
            votes.cast(pl.Int32),
            label=pl.when(2 * top > votes).then("label"),
            basis=pl.when(votes == 1)
            .then(Basis.SINGLE.value)
            .when(top == votes)
            .then(Basis.UNANIMOUS.value)
            .when(2 * top > votes)
            .then(Basis.MAJORITY.value)
            .otherwise(Basis.UNRESOLVED.value),
        )
    )
