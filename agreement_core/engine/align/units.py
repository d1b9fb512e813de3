"""Aligns labels on units: one question about one version of a case, under one rubric."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from agreement_core import limits
from agreement_core.engine.align.ratings import Settled, rating_rows, settle_roles, tallies
from agreement_core.engine.align.versions import mark_versions
from agreement_core.engine.dictionary import CONFLICT, Dictionary
from agreement_core.engine.groups import Groups, sorted_by
from agreement_core.engine.patterns import find_patterns, pattern_verdicts
from agreement_core.errors import ConfigError
from agreement_core.model.codes import Basis, Role

UNIT = ["case_no", "question", "rubric_version", "case_version"]
# A unit's number is its case's number times this, plus its place among that case's units.
UNITS_PER_CASE = 2**24


@dataclass(frozen=True)
class Aligned:
    """The ledger's `units` and `ratings` for some cases; `cases.sql` describes the columns."""

    units: pl.DataFrame
    ratings: pl.DataFrame


def align(labels: pl.DataFrame, rubrics: list[tuple[int, int]], dictionary: Dictionary) -> Aligned:
    """`labels` holds every row of each case that it mentions.

    Until the last step, `unit` is a row's index in `units`.
    """
    rows, units = _find_units(labels)
    settled = settle_roles(rows)
    ratings = rating_rows(settled)
    units = _add_first_pass(units, settled.independent, dictionary)
    units = _add_current(units, settled.current, dictionary)
    units = _add_verdict(units, ratings, settled, dictionary)
    _check_panels(units, dictionary)
    return _with_lasting_numbers(mark_versions(units, rows, ratings, rubrics, dictionary), ratings)


def _find_units(labels: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows in order of unit and rater, and the units."""
    found = Groups.by([labels[key] for key in UNIT])
    units = labels[UNIT][found.members()].with_columns(
        found.min(labels["day"]),
        weight=found.max(labels["sample_weight"]).fill_null(1.0),
        unit=pl.int_range(found.size),
    )
    return sorted_by(labels.with_columns(unit=found.index), "unit", "rater"), units


def _add_first_pass(
    units: pl.DataFrame, independent: pl.DataFrame, dictionary: Dictionary
) -> pl.DataFrame:
    by_unit = Groups.numbered(independent["unit"], units.height)
    days = independent.select(pl.when(pl.col("first") > CONFLICT).then("day")).to_series()
    # A case's day is that of its second label: the first's again, or else the next earliest.
    first_day = by_unit.min(days)
    is_later = days > first_day[by_unit.index]
    is_shared = by_unit.sum((~is_later).fill_null(False)) > 1
    next_day = by_unit.min(days.set(~is_later.fill_null(False), None))
    return units.with_columns(
        *tallies(independent, "first", by_unit),
        pattern=find_patterns(independent["first"], by_unit, dictionary),
        day=pl.coalesce(pl.when(~is_shared).then(next_day), first_day, "day"),
    )


def _add_current(
    units: pl.DataFrame, current: pl.DataFrame, dictionary: Dictionary
) -> pl.DataFrame:
    changed = Groups.by([current["unit"]])
    columns = [
        *tallies(current, "last", changed),
        find_patterns(current["last"], changed, dictionary),
    ]
    places = Groups.numbered(current["unit"][changed.members()], units.height).members()
    return units.hstack([column[places].alias(f"current_{column.name}") for column in columns])


def _add_verdict(
    units: pl.DataFrame, ratings: pl.DataFrame, settled: Settled, dictionary: Dictionary
) -> pl.DataFrame:
    """Adds `label`, `basis` and `n_votes`, and `disagrees` for the first pass."""
    now = at_first = pattern_verdicts(units["pattern"], dictionary)
    is_contested = units["n_conflict"] > 0
    if settled.current.height or settled.tiebreak.height:
        voters = ratings.filter(pl.col("role").is_in([Role.INDEPENDENT, Role.TIEBREAK]))
        by_unit = Groups.numbered(voters["unit"], units.height)
        now = pattern_verdicts(find_patterns(voters["last"], by_unit, dictionary), dictionary)
        is_contested = by_unit.sum(voters["last"] == CONFLICT) > 0
    referenced = Groups.numbered(settled.reference["unit"], units.height)
    reference = pl.lit(referenced.max(settled.reference["last"]))
    is_open = (reference == CONFLICT).fill_null(pl.lit(is_contested))
    basis = pl.when(reference > CONFLICT).then(Basis.REFERENCE.value).otherwise(now["basis"])
    return units.with_columns(
        now["n_votes"].fill_null(0),
        label=pl.when(~is_open).then(pl.coalesce(reference, now["label"])),
        basis=pl.when(~is_open).then(basis).fill_null(Basis.UNRESOLVED.value).cast(pl.UInt8),
        disagrees=at_first["basis"].is_in([Basis.MAJORITY, Basis.UNRESOLVED]).fill_null(False),
    )


def _check_panels(units: pl.DataFrame, dictionary: Dictionary) -> None:
    largest = units.row(units["n_labels"].arg_max() or 0, named=True)
    if largest["n_labels"] > limits.MAX_RATERS_PER_CASE:
        raise ConfigError(
            f"A case of question '{dictionary.spelling(largest['question'])}' has "
            f"{largest['n_labels']:,} raters; the limit is {limits.MAX_RATERS_PER_CASE:,}. "
            "Check that `columns` maps case_id and rater to the right columns."
        )


def _with_lasting_numbers(units: pl.DataFrame, ratings: pl.DataFrame) -> Aligned:
    case_no = units["case_no"].to_numpy().astype(np.int64)
    place = np.arange(units.height) - np.searchsorted(case_no, case_no)
    units = units.with_columns(unit=case_no * UNITS_PER_CASE + place)
    return Aligned(units, ratings.with_columns(units["unit", "case_no"][ratings["unit"]]))
