"""Aligns labels on units: one question about one version of a case, under one rubric."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from agreement_core import limits
from agreement_core.engine.align.ratings import Settled, rating_rows, settle_roles, tallies
from agreement_core.engine.align.versions import mark_versions
from agreement_core.engine.dictionary import CONFLICT, Dictionary
from agreement_core.engine.groups import Groups, sorted_by
from agreement_core.engine.oversize import too_many_raters
from agreement_core.engine.patterns import find_patterns, pattern_verdicts
from agreement_core.errors import ConfigError
from agreement_core.model.answers import Stray
from agreement_core.model.codes import Basis, LabelState, Role

UNIT = ["case_no", "question", "rubric_version", "case_version"]
# A unit's number is its case's number times this, plus its place among that case's units.
UNITS_PER_CASE = 2**24
_ROUNDING = 1 + 1e-6  # weights within this ratio are one weight, saved by two tools


@dataclass(frozen=True)
class Aligned:
    """The ledger's `units` and `ratings` for some cases; `cases.sql` describes the columns."""

    units: pl.DataFrame
    ratings: pl.DataFrame


def align(
    labels: pl.DataFrame,
    rubrics: list[tuple[int, int]],
    dictionary: Dictionary,
    strays: Collection[Stray] = (),
) -> Aligned:
    """Turns labels into units and ratings. `labels` has every row of each case in it.

    Until the last step, `unit` is a row's index in `units`.
    """
    if strays:
        is_stray = pl.col("label").is_in([stray.label for stray in strays]).fill_null(False)
        labels = _left_out(labels, is_stray, LabelState.MISSING)
    rows, units = _settle_weights(*_find_units(labels))
    settled = settle_roles(rows)
    ratings = rating_rows(settled)
    units = _add_first_pass(units, settled.independent, dictionary)
    units = _add_current(units, settled.current, dictionary)
    units = _add_verdict(units, ratings, settled, dictionary)
    _check_panels(units, dictionary)
    return _with_lasting_numbers(mark_versions(units, rows, ratings, rubrics, dictionary), ratings)


def _find_units(labels: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Returns the rows in order of unit and rater, and the units."""
    found = Groups.by([labels[key] for key in UNIT])
    units = labels[UNIT][found.members()].with_columns(
        found.min(labels["day"]),
        unit=pl.int_range(found.size),
    )
    return sorted_by(labels.with_columns(unit=found.index), "unit", "rater"), units


def _settle_weights(rows: pl.DataFrame, units: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Adds each unit's `weight`. Where its rows give two, `weights_differ` and none of them counts.

    A weight that a later run brought replaces the same rater's earlier one.
    """
    weights = rows["sample_weight"]
    if not weights.count():
        return rows, units.with_columns(weight=1.0, weights_differ=False)
    by_unit = Groups.numbered(rows["unit"], units.height)

    def differ(given: pl.Series) -> pl.Series:
        return (by_unit.max(given) > by_unit.min(given) * _ROUNDING).fill_null(False)

    if (weights_differ := differ(weights)).any():
        run = pl.when(pl.col("sample_weight").is_not_null()).then("last_run")
        is_latest = run == run.max().over("unit", "rater")
        weights = rows.select(pl.when(is_latest).then("sample_weight")).to_series()
        weights_differ = differ(weights)
        rows = _left_out(rows, pl.lit(weights_differ[by_unit.index]), LabelState.UNLABELLED)
    weight = by_unit.max(weights).set(weights_differ, None).fill_null(1.0)
    return rows, units.with_columns(weight=weight, weights_differ=weights_differ)


def _left_out(rows: pl.DataFrame, where: pl.Expr, state: int) -> pl.DataFrame:
    """Takes the label from some rows, which then count as `state`."""
    return rows.with_columns(
        state=pl.when(where).then(state).otherwise("state").cast(rows["state"].dtype),
        label=pl.when(~where).then("label"),
    )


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
    basis = basis.fill_null(Basis.UNLABELLED.value)
    return units.with_columns(
        now["n_votes"].fill_null(0),
        label=pl.when(~is_open).then(pl.coalesce(reference, now["label"])),
        basis=pl.when(is_open).then(Basis.UNRESOLVED.value).otherwise(basis).cast(pl.UInt8),
        disagrees=at_first["basis"].is_in([Basis.MAJORITY, Basis.UNRESOLVED]).fill_null(False),
    )


def _check_panels(units: pl.DataFrame, dictionary: Dictionary) -> None:
    largest = units.row(units["n_labels"].arg_max() or 0, named=True)
    if largest["n_labels"] > limits.MAX_RATERS_PER_CASE:
        question = dictionary.spelling(largest["question"])
        raise ConfigError(too_many_raters(question, largest["n_labels"]))


def _with_lasting_numbers(units: pl.DataFrame, ratings: pl.DataFrame) -> Aligned:
    case_no = units["case_no"].to_numpy().astype(np.int64)
    place = np.arange(units.height) - np.searchsorted(case_no, case_no)
    units = units.with_columns(unit=case_no * UNITS_PER_CASE + place)
    return Aligned(units, ratings.with_columns(units["unit", "case_no"][ratings["unit"]]))
