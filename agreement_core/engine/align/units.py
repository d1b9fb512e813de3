"""Aligns labels on units: one question about one version of a case, under one rubric."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from agreement_core import limits
from agreement_core.engine.align.calls import NO_CALLS, settle_calls
from agreement_core.engine.align.ratings import RATING, rating_rows, settle_roles, tallies
from agreement_core.engine.align.roster import Roster, are_within
from agreement_core.engine.align.statuses import DISTINCT_LABEL, label_statuses
from agreement_core.engine.align.verdicts import Jury, Scales, withheld_by
from agreement_core.engine.align.versions import mark_versions
from agreement_core.engine.answers import has_answers
from agreement_core.engine.dictionary import CONFLICT, Dictionary
from agreement_core.engine.groups import Groups, sorted_by
from agreement_core.engine.marks.panels import Comparers
from agreement_core.engine.marks.verdicts import with_agreement, with_grades
from agreement_core.engine.oversize import too_many_raters
from agreement_core.engine.patterns import are_mixed, find_patterns
from agreement_core.errors import ConfigError
from agreement_core.model.answers import Stray
from agreement_core.model.codes import LabelState, Role

UNIT = ["case_no", "question", "rubric_version", "case_version"]
# A unit's number is its case's number times this, plus its place among that case's units.
UNITS_PER_CASE = 2**24
_ROUNDING = 1 + 1e-6  # weights within this ratio are one weight, saved by two tools
_NO_ROSTER = Roster()


@dataclass(frozen=True)
class Aligned:
    """The ledger's aligned tables for some cases; `cases.sql` describes the columns."""

    units: pl.DataFrame
    ratings: pl.DataFrame
    calls: pl.DataFrame = field(default_factory=NO_CALLS.clone)
    statuses: pl.DataFrame | None = None
    memberships: pl.DataFrame | None = None


def align(
    labels: pl.DataFrame,
    rubrics: list[tuple[int, int]],
    dictionary: Dictionary,
    strays: Collection[Stray] = (),
    roster: Roster = _NO_ROSTER,
    scales: Scales | None = None,
    comparers: Comparers | None = None,
) -> Aligned:
    """Turns labels into units and ratings. `labels` has every row of each case in it.

    Each unit's verdict and each label's status need `scales`, and are left out without them.
    Spans and boxes need `comparers`.
    Until the last step, `unit` is a row's index in `units`.
    """
    marks = comparers if has_answers(labels["label"]) else None
    rows, units = _find_units(labels)
    rows = rows.with_columns(is_left_out=False)
    if strays:
        is_stray = pl.col("label").is_in([stray.label for stray in strays]).fill_null(False)
        rows = _left_out(rows, is_stray, LabelState.MISSING)
    rows, units = _settle_weights(rows, units)
    is_excluded = are_within(rows, roster.excluded)
    counted = rows.filter(~is_excluded) if roster.excluded else rows
    settled, statuses = settle_roles(counted), None
    calls = settle_calls(counted, dictionary)
    ratings = rating_rows(settled, calls)
    units = _add_first_pass(units, settled.independent, dictionary)
    units = _add_current(units, settled.current, dictionary)
    units = _add_excluded(units, rows.filter(is_excluded))
    if scales is not None:
        jury = Jury(units, scales, dictionary, marks)
        verdicts = jury.verdicts(settled, ratings, units["pattern"])
        rows = rows.with_columns(withheld_by(rows, is_excluded, roster.reviewed))
        if rows["withheld_by"].count():
            verdicts = jury.without_withheld(verdicts, rows)
        units, statuses = units.hstack(verdicts), label_statuses(rows)
        calls = with_agreement(calls, units, marks) if marks else calls
    units = _mark_controls(units, counted, roster.gold)
    units = units.with_columns(disagrees=are_mixed(units["pattern"], dictionary))
    if marks:
        units = with_grades(units, settled.independent.select("unit", label="first"), marks)
    _check_panels(units, dictionary)
    # Excluded labels still show which version is the newest, so that an older one never stands in.
    units = mark_versions(units, rows, ratings, rubrics, dictionary)
    if (members := roster.memberships(rows, dictionary)) is not None:
        members = _add_group_patterns(members, units, settled.independent, dictionary)
    return _with_lasting_numbers(Aligned(units, ratings, calls, statuses, members))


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
        is_left_out=where | pl.col("is_left_out"),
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


def _add_excluded(units: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `n_excluded`, given the excluded rows. Their repeats count as duplicates."""
    if rows.is_empty():
        return units.with_columns(n_excluded=pl.lit(0, pl.Int32))
    rows = rows.filter(pl.col("state") != LabelState.UNLABELLED, role=Role.INDEPENDENT)
    by_unit = Groups.numbered(rows["unit"], units.height)
    is_distinct = rows.select(pl.struct(DISTINCT_LABEL).is_first_distinct()).to_series()
    n_excluded, n_rows = (by_unit.sum(n).cast(pl.Int32) for n in (is_distinct, rows["copies"]))
    return units.with_columns(
        pl.col("n_duplicate", "current_n_duplicate") + (n_rows - n_excluded), n_excluded=n_excluded
    )


def _mark_controls(units: pl.DataFrame, rows: pl.DataFrame, gold: Sequence[int]) -> pl.DataFrame:
    """Adds `is_control`. A unit with a gold label has no patterns, so it is never compared."""
    if not gold:
        return units.with_columns(is_control=False)
    known = rows.filter(pl.col("rater").is_in(gold), state=LabelState.LABEL)
    is_control = pl.col("unit").is_in(known["unit"].implode())
    return units.with_columns(
        pl.when(~is_control).then(pl.col("pattern", "current_pattern")).name.keep(),
        is_control=is_control,
    )


def _add_group_patterns(
    members: pl.DataFrame, units: pl.DataFrame, independent: pl.DataFrame, dictionary: Dictionary
) -> pl.DataFrame:
    """Adds to each member the `pattern` of their group's first pass on the unit."""
    first = members.join(independent, RATING, "left", maintain_order="left")["first"]
    first = first.set(units["is_control"][members["unit"]], None)
    panels = Groups.by([members["unit"], members["rater_group"]])
    return members.with_columns(find_patterns(first, panels, dictionary)[panels.index])


def _check_panels(units: pl.DataFrame, dictionary: Dictionary) -> None:
    largest = units.row(units["n_labels"].arg_max() or 0, named=True)
    if largest["n_labels"] > limits.MAX_RATERS_PER_CASE:
        question = dictionary.spelling(largest["question"])
        raise ConfigError(too_many_raters(question, largest["n_labels"]))


def _with_lasting_numbers(aligned: Aligned) -> Aligned:
    units, ratings, members = aligned.units, aligned.ratings, aligned.memberships
    case_no = units["case_no"].to_numpy().astype(np.int64)
    place = np.arange(units.height) - np.searchsorted(case_no, case_no)
    units = units.with_columns(unit=case_no * UNITS_PER_CASE + place)
    return replace(
        aligned,
        units=units,
        ratings=ratings.with_columns(units["unit", "case_no"][ratings["unit"]]),
        calls=aligned.calls.with_columns(units["unit", "case_no"][aligned.calls["unit"]]),
        memberships=None
        if members is None
        else members.with_columns(units["unit"][members["unit"]]),
    )
