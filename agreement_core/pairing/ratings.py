"""Each rater's first-pass and current label on each unit, by role."""

from dataclasses import dataclass

import polars as pl

from agreement_core.pairing.codes import Role, State
from agreement_core.pairing.groups import Groups
from agreement_core.pairing.settle import RATING, settle
from agreement_core.pairing.terms import REFERENCE, TERM

# Where each row of a rater ends up. With `n_conflict` and the rest they add up to the rows read.
TALLIES = [
    "n_labels",
    "n_missing",
    "n_abstained",
    "n_duplicate",
    "n_conflict",
    "n_revised",
    "n_outranked",
]


@dataclass(frozen=True)
class Settled:
    """The output of `settle` for each role."""

    independent: pl.DataFrame
    current: pl.DataFrame  # only for the units on which a label was revised or discussed
    tiebreak: pl.DataFrame
    model: pl.DataFrame
    reference: pl.DataFrame
    own_reference: pl.DataFrame  # unit and rater, where a tool made a label the reference


def settle_roles(rows: pl.DataFrame) -> Settled:
    """`rows` are sorted by unit and rater."""
    rated = rows.filter(pl.col("state") != State.UNLABELLED)
    present = set(rated["role"].unique())

    def of(*roles: int) -> pl.DataFrame:
        if present <= set(roles):
            return rated
        return rated.filter(pl.col("role").is_in(roles)) if present & set(roles) else rated.clear()

    independent = settle(of(Role.INDEPENDENT))

    def settled(part: pl.DataFrame) -> pl.DataFrame:
        return independent.clear() if part.is_empty() else settle(part)

    revised = (pl.col("n_given") > pl.col("first_ties")) | (pl.col("first") != pl.col("last"))
    discussed = of(Role.DISCUSSED).filter(pl.col("state") == State.LABEL)
    changed = pl.concat([independent.filter(revised)["unit"], discussed["unit"]]).implode()
    references = of(Role.REFERENCE, Role.GROUND_TRUTH).with_columns(rater=pl.lit(REFERENCE, TERM))
    return Settled(
        independent=independent,
        current=settled(of(Role.INDEPENDENT, Role.DISCUSSED).filter(pl.col("unit").is_in(changed))),
        tiebreak=settled(of(Role.TIEBREAK)),
        model=settled(of(Role.MODEL)),
        reference=settled(references),
        own_reference=of(Role.GROUND_TRUTH).select(RATING).unique(),
    )


def tallies(settled: pl.DataFrame, end: str, units: Groups) -> list[pl.Series]:
    """Each unit's TALLIES, when the `first` or the `last` label is the one that counts."""
    ties, state = settled[f"{end}_ties"], settled["state"]
    counts = {
        "n_labels": ties == 1,
        "n_missing": state == State.MISSING,
        "n_abstained": state == State.ABSTAINED,
        "n_duplicate": settled["n_duplicate"],
        "n_conflict": ties * (ties > 1),
        "n_revised": settled["n_given"] - ties,
        "n_outranked": settled["n_outranked"],
    }
    return [units.sum(counts[name]).cast(pl.Int32).alias(name) for name in TALLIES]


def rating_rows(settled: Settled) -> pl.DataFrame:
    """`unit, rater, role, first, last, is_reference`, for every rater who gave a label.

    `is_reference` marks a label that the tool also made the reference: it is not scored against it.
    """
    people = settled.independent.select(*RATING, "first", "last")
    if not settled.current.is_empty():
        current = settled.current.select(*RATING, current="last")
        people = people.join(current, on=RATING, how="full", coalesce=True).select(
            *RATING, "first", last=pl.coalesce("current", "last")
        )
    parts = {
        Role.INDEPENDENT: people,
        Role.TIEBREAK: settled.tiebreak,
        Role.MODEL: settled.model,
        Role.REFERENCE: settled.reference,
    }
    ratings = pl.concat(
        part.select(*RATING, "first", "last", role=pl.lit(role, pl.UInt8))
        for role, part in parts.items()
    ).filter(pl.col("last").is_not_null())
    own = settled.own_reference.with_columns(is_reference=True)
    if own.is_empty():
        return ratings.with_columns(is_reference=False)
    return ratings.join(own, on=RATING, how="left").with_columns(
        pl.col("is_reference").fill_null(False)
    )
