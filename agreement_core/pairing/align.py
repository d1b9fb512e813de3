"""Aligns labels on units: one question about one version of a case, under one rubric."""

from dataclasses import dataclass

import polars as pl

from agreement_core import limits
from agreement_core.errors import ConfigError
from agreement_core.pairing.codes import Basis, Role
from agreement_core.pairing.patterns import find_patterns, pattern_verdicts
from agreement_core.pairing.ratings import TALLIES, Settled, rating_rows, settle_roles, tallies
from agreement_core.pairing.terms import CONFLICT, Terms
from agreement_core.pairing.versions import mark_versions

UNIT = ["case_no", "question", "rubric_version", "case_version"]
# A unit's number is its case's number times this, plus its place among that case's units.
UNITS_PER_CASE = 2**24


@dataclass(frozen=True)
class Aligned:
    """The ledger's `units` and `ratings` for some cases; `schema.sql` describes the columns."""

    units: pl.DataFrame
    ratings: pl.DataFrame


def align(labels: pl.DataFrame, rubrics: list[tuple[int, int]], terms: Terms) -> Aligned:
    """`labels` holds every row of each case that it mentions."""
    rows, units = _number_units(labels)
    settled = settle_roles(rows)
    ratings = rating_rows(settled)
    units = _add_first_pass(units, settled.independent, terms)
    units = _add_current(units, settled.current, terms)
    units = _add_verdict(units, ratings, settled, terms)
    _check_panels(units, terms)
    return Aligned(mark_versions(units, rows, ratings, rubrics, terms), ratings)


def _number_units(labels: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    varying = [key for key in UNIT[1:] if labels[key].min() != labels[key].max()]
    rows = labels.sort("case_no", *varying, "rater")

    def starts(keys: list[str]) -> pl.Expr:
        return pl.any_horizontal(pl.col(key).ne_missing(pl.col(key).shift()) for key in keys)

    serial = starts(["case_no", *varying]).cum_sum().cast(pl.Int64)
    place = serial - pl.when(starts(["case_no"])).then(serial).forward_fill()
    rows = rows.with_columns(unit=pl.col("case_no").cast(pl.Int64) * UNITS_PER_CASE + place)
    units = (
        rows.set_sorted("unit")
        .group_by("unit", maintain_order=True)
        .agg(pl.col(UNIT).first(), pl.col("day").min(), weight=pl.col("sample_weight").max())
    )
    return rows, units.with_columns(pl.col("weight").fill_null(1.0))


def _join(units: pl.DataFrame, *others: pl.DataFrame) -> pl.DataFrame:
    for other in others:
        units = units.join(other, on="unit", how="left", maintain_order="left")
    return units


def _add_first_pass(units: pl.DataFrame, independent: pl.DataFrame, terms: Terms) -> pl.DataFrame:
    day = pl.when(pl.col("first") > CONFLICT).then("day")
    totals = independent.group_by("unit").agg(
        *tallies("first"), first_day=day.min(), last_day=day.max()
    )
    # A case's day is that of its second label. Only cases spread over days need sorting for it.
    spread = totals.filter(pl.col("first_day") != pl.col("last_day"))
    second = (
        independent.join(spread, on="unit", how="semi")
        .group_by("unit")
        .agg(second_day=day.sort(nulls_last=True).slice(1, 1).first())
    )
    return (
        _join(units, totals, second, find_patterns(independent, "first", terms))
        .with_columns(
            pl.col(TALLIES).fill_null(0), day=pl.coalesce("second_day", "first_day", "day")
        )
        .drop("first_day", "second_day", "last_day")
    )


def _add_current(units: pl.DataFrame, current: pl.DataFrame, terms: Terms) -> pl.DataFrame:
    totals = _join(
        current.group_by("unit").agg(tallies("last")), find_patterns(current, "last", terms)
    )
    return _join(units, totals.select("unit", pl.exclude("unit").name.prefix("current_")))


def _add_verdict(
    units: pl.DataFrame, ratings: pl.DataFrame, settled: Settled, terms: Terms
) -> pl.DataFrame:
    """Adds `label`, `basis` and `n_votes`, and `disagrees` for the first pass."""
    recounted = pl.concat([settled.current["unit"], settled.tiebreak["unit"]]).implode()
    voters = ratings.filter(
        pl.col("unit").is_in(recounted), pl.col("role").is_in([Role.INDEPENDENT, Role.TIEBREAK])
    )
    votes = _join(
        voters.group_by("unit").agg(contested=(pl.col("last") == CONFLICT).any()),
        find_patterns(voters, "last", terms).rename({"pattern": "votes"}),
    )
    references = settled.reference.select("unit", reference="last")
    is_recounted = pl.col("contested").is_not_null()
    units = _join(units, votes, references).with_columns(
        votes=pl.when(is_recounted).then("votes").otherwise("pattern"),
        contested=pl.col("contested").fill_null(pl.col("n_conflict") > 0),
    )
    verdicts = pattern_verdicts(pl.concat([units["votes"], units["pattern"]]), terms)
    split = verdicts.filter(pl.col("basis").is_in([Basis.MAJORITY, Basis.UNRESOLVED]))["pattern"]
    reference = pl.col("reference")
    is_open = (reference == CONFLICT).fill_null(pl.col("contested"))
    return (
        units.join(verdicts, left_on="votes", right_on="pattern", how="left", maintain_order="left")
        .with_columns(
            pl.col("n_votes").fill_null(0),
            label=pl.when(~is_open).then(pl.coalesce(reference, "label")),
            basis=pl.when(~is_open)
            .then(pl.when(reference > CONFLICT).then(Basis.REFERENCE.value).otherwise("basis"))
            .fill_null(Basis.UNRESOLVED.value)
            .cast(pl.UInt8),
            disagrees=pl.col("pattern").is_in(split.implode()).fill_null(False),
        )
        .drop("votes", "contested", "reference")
    )


def _check_panels(units: pl.DataFrame, terms: Terms) -> None:
    crowded = units.filter(pl.col("n_labels") > limits.MAX_RATERS_PER_CASE)
    if not crowded.is_empty():
        raise ConfigError(
            f"A case of question '{terms.spelling(crowded['question'][0])}' has "
            f"{crowded['n_labels'][0]:,} raters; the limit is {limits.MAX_RATERS_PER_CASE:,}. "
            "Check that `columns` maps case_id and rater to the right columns."
        )
