"""Turns aligned cases into counts. Counts add, so a night only counts the cases it touched.

The comparison `current` is counted as its difference from `independent`: that is zero for every
case on which no label was revised or discussed.

A model's calls on a case are counted as one pattern. So the case counts once, in whole numbers, and
only scoring divides it among the calls.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from agreement_core import limits
from agreement_core.engine.align.ratings import TALLIES
from agreement_core.engine.align.scopes import SCOPE, Scope
from agreement_core.engine.align.units import Aligned
from agreement_core.engine.answers import has_answers
from agreement_core.engine.dictionary import CONFLICT, EVERYTHING, REFERENCE, TERM
from agreement_core.engine.groups import Groups, Indices, sorted_by
from agreement_core.engine.marks.count import NAMES, Detail, MarksCounter
from agreement_core.engine.marks.panels import Comparer, Comparers
from agreement_core.engine.stand_ins import with_stand_ins
from agreement_core.engine.sums import SUM_KEYS
from agreement_core.model.codes import Comparison, Role
from agreement_core.model.marks import View
from agreement_core.stats.arrays import Flags

COVERAGE = ("n_cases", "n_compared", *TALLIES, "n_excluded", "n_version_mismatch", "n_changed")
NONE = 0  # as a key, which cannot be null: no cluster, no pattern, no reference, or only blanks
LARGE_PANEL = 100  # raters on one case
_PAIRS_AT_ONCE = 500_000
_CONTEXT = ["day", "pattern", "weight"]
_SAMPLING = ["weight", "cluster"]
_STANDARDS = ["pattern", "reference", *_SAMPLING]
# Whether a model's calls are its last on the case: of all, of their week, and of their month.
LAST_CALLS = {"is_latest": None, "ends_week": "1w", "ends_month": "1mo"}


@dataclass(frozen=True)
class CountTable:
    keys: list[str]
    sums: tuple[str, ...] = ("n",)
    daily: bool = False  # also kept by the day of the case, for the trend and for reviews


COUNT_TABLES = {
    "coverage": CountTable([*SCOPE, "comparison", "slice"], COVERAGE),
    "cases": CountTable([*SCOPE, "comparison", "slice", "pattern", *_SAMPLING], daily=True),
    "pairs": CountTable(
        [*SCOPE, "comparison", "slice", "rater_a", "rater_b", "label_a", "label_b", *_SAMPLING],
        daily=True,
    ),
    "by_rater": CountTable(
        [*SCOPE, "comparison", "rater", "label", "pattern", "weight"], daily=True
    ),
    # A case counts here on each day on which the model was called, and by that day.
    "judged": CountTable([*SCOPE, "slice", "model", "calls", *_STANDARDS, *LAST_CALLS], daily=True),
    "judged_by_rater": CountTable([*SCOPE, "model", "calls", "rater", "rater_label", "pattern"]),
    "judged_pairs": CountTable(
        [*SCOPE, "slice", "model_a", "model_b", "calls_a", "calls_b", *_STANDARDS]
    ),
    "usage": CountTable([*SCOPE, "role", "rater", "label"], ("n", "n_control")),
    # For answers that have no useful patterns; see sums.py, and model/marks.py for the keys.
    "sums": CountTable(
        [
            *SCOPE,
            "comparison",
            "slice",
            "view",
            "share",
            *NAMES,
            *_SAMPLING,
            *LAST_CALLS,
            *SUM_KEYS,
        ],
        daily=True,
    ),
    # These two are counted in count_raters.py. Here the day is that of the rater's own label.
    "rater_days": CountTable(
        [*SCOPE, "rater"],
        ("n_labels", "n_compared", "n_pairs", "n_agreed", "n_reference", "n_correct"),
        daily=True,
    ),
    "group_pairs": CountTable([*SCOPE, "group_a", "group_b", "pattern_a", "pattern_b", "weight"]),
}

Part = tuple[str, pl.DataFrame]


def count(
    aligned: Aligned,
    crowded: set[Scope],
    unpaired: Collection[Scope] = (),
    comparers: Comparers | None = None,
) -> Iterator[Part]:
    """Yields names from COUNT_TABLES with rows to add to them. `day` is null in some.

    `crowded` holds the questions and rubrics with too many raters to count each pair by slice.
    In the `unpaired` ones no pair could be scored yet, so those of a LARGE_PANEL are not counted.
    """
    units = aligned.units.sort("unit")
    scopes = Groups.by([units[key] for key in SCOPE])
    ratings, calls = (indexed(rows, units) for rows in (aligned.ratings, aligned.calls))
    for number, scope in enumerate(units[SCOPE][scopes.members()].rows()):
        own = scopes.index == number
        rows = units.filter(own), _of(own, ratings), _of(own, calls)
        most_paired = LARGE_PANEL if scope in unpaired else limits.MAX_PAIRED_RATERS
        counter = _Counter(*rows, scope in crowded, most_paired)
        if comparers and (
            has_answers(rows[1]["last"])
            or has_answers(rows[1]["first"])
            or has_answers(rows[2]["label"])
        ):
            counter = _MarksCounter(counter, comparers.of(scope[0]), aligned.memberships)
        keys = [pl.lit(term, TERM).alias(key) for key, term in zip(SCOPE, scope, strict=True)]
        for name, counted in counter.everything():
            yield name, counted.with_columns(keys)


def indexed(rows: pl.DataFrame, units: pl.DataFrame) -> pl.DataFrame:
    """Makes each row's `unit` an index into `units`, which are sorted by it."""
    return rows.with_columns(
        unit=np.searchsorted(units["unit"].to_numpy(), rows["unit"].to_numpy())
    )


def _of(units: Flags, rows: pl.DataFrame) -> pl.DataFrame:
    """Keeps the rows of the marked units, with `unit` as an index into those."""
    if rows.is_empty():
        return rows
    rows = rows.filter(units[rows["unit"].to_numpy()])
    return rows.with_columns(unit=(np.cumsum(units) - 1)[rows["unit"].to_numpy()])


class _Counter:
    """Counts the units of one question and rubric. A rating's `unit` is an index into them."""

    def __init__(
        self,
        units: pl.DataFrame,
        ratings: pl.DataFrame,
        calls: pl.DataFrame,
        crowded: bool,
        most_paired: int,
    ) -> None:
        """A case with more than `most_paired` raters adds nothing to the counts of pairs."""
        cluster = (
            pl.col("cluster").fill_null(NONE) if "cluster" in units else pl.lit(NONE, pl.Int64)
        )
        self.units = units.with_columns(cluster=cluster)
        self.ratings, self.calls, self.crowded = ratings, calls, crowded
        self.most_paired = most_paired
        self.slices = [name for name in units.columns if name.startswith("slice_")]

    def everything(self) -> Iterator[Part]:
        units = self.units
        yield from self._compare(units, None, "first", Comparison.INDEPENDENT, 1)
        if (changed := units["current_n_labels"].is_not_null()).any():
            current = units.with_columns(**{n: f"current_{n}" for n in ["pattern", *TALLIES]})
            yield from self._compare(units, changed, "first", Comparison.CURRENT, -1)
            yield from self._compare(current, changed, "last", Comparison.CURRENT, 1)
        yield "usage", self._usage()
        roles = set(self.ratings["role"].unique())
        if Role.REFERENCE in roles:
            yield from self._references()
        if self.calls.height:
            yield from self._models()

    def _compare(
        self, units: pl.DataFrame, only: pl.Series | None, end: str, code: Comparison, sign: int
    ) -> Iterator[Part]:
        labels, cases = self._labels(Role.INDEPENDENT, end), units
        if only is not None:
            labels, cases = labels.filter(only[labels["unit"]]), units.filter(only)
        if units["is_control"].any():  # which stay out of agreement among raters
            labels = labels.filter(~units["is_control"][labels["unit"]])
        parts = [
            ("coverage", self._coverage(cases, is_change=end == "last")),
            ("cases", _tally(cases, [*_CONTEXT, "cluster"], self.slices).drop_nulls("pattern")),
            *self._among(labels, units),
        ]
        for name, rows in parts:
            signed = pl.col(COUNT_TABLES[name].sums) * sign
            yield name, rows.with_columns(signed, comparison=pl.lit(code.value, pl.UInt8))

    def _among(self, labels: pl.DataFrame, units: pl.DataFrame) -> Iterator[Part]:
        yield "by_rater", _tally(_beside(labels, units[_CONTEXT]), [*_CONTEXT, "rater", "label"])
        yield from (("pairs", pairs) for pairs in self._pairs(labels, units))

    def _labels(self, role: int, end: str) -> pl.DataFrame:
        ratings = self.ratings
        given = ratings["unit", "rater", "is_reference", end].rename({end: "label"})
        return given.filter((ratings["role"] == role) & (ratings[end] > CONFLICT))

    def _coverage(self, units: pl.DataFrame, is_change: bool) -> pl.DataFrame:
        rows = units.with_columns(
            n_cases=1,
            n_compared=(pl.col("n_labels") >= 2) & ~pl.col("is_control"),
            n_version_mismatch="version_mismatch",
            n_changed=is_change,
        )
        return _tally(rows, [], self.slices, COVERAGE)

    def _pairs(self, labels: pl.DataFrame, units: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Counts pairs of raters, the lower term first. Decoding puts them in order of name."""
        labels = labels.filter(units["n_labels"][labels["unit"]] <= self.most_paired)
        labels = sorted_by(labels, "unit", "rater")
        one = labels.select("unit", rater_a="rater", label_a="label")
        other = labels.select(rater_b="rater", label_b="label")
        for left, right in _pairs_within(labels["unit"].to_numpy(), labels["rater"].to_numpy()):
            yield self._tally_pairs(one[left].hstack(other[right]), by_slice=not self.crowded)

    def _tally_pairs(self, pairs: pl.DataFrame, by_slice: bool) -> pl.DataFrame:
        context, slices = ([*_SAMPLING, "day"], self.slices) if by_slice else (_SAMPLING, [])
        rows = _beside(pairs, self.units[[*context, *slices]])
        return _tally(rows, [*context, "rater_a", "rater_b", "label_a", "label_b"], slices)

    def _references(self) -> Iterator[Part]:
        references = self._labels(Role.REFERENCE, "last").select("unit", label_b="label")
        scored = self._labels(Role.INDEPENDENT, "first").filter(~pl.col("is_reference"))
        pairs = scored.join(references, on="unit").with_columns(
            rater_a="rater", label_a="label", rater_b=pl.lit(REFERENCE, TERM)
        )
        rows = self._tally_pairs(pairs, by_slice=not self.crowded)
        yield "pairs", rows.with_columns(comparison=pl.lit(Comparison.REFERENCE.value, pl.UInt8))

    def _models(self) -> Iterator[Part]:
        given = self.calls.drop_nulls("label").select(rater="model", label="label", n="k")
        usage = _tally(given, ["rater", "label"], sums=("n",))
        yield (
            "usage",
            usage.with_columns(role=pl.lit(Role.MODEL, pl.UInt8), n_control=pl.col("n") * 0),
        )
        judged = self._judged()
        yield (
            "judged",
            _tally(judged, ["day", "model", "calls", *_STANDARDS, *LAST_CALLS], self.slices),
        )
        yield from self._models_beside_others(judged)

    def _models_beside_others(self, judged: pl.DataFrame) -> Iterator[Part]:
        latest = judged.filter("is_latest", pl.col("calls") != NONE)
        people = self._labels(Role.INDEPENDENT, "first").rename({"label": "rater_label"})
        keys = ["model", "calls", "rater", "rater_label", "pattern"]
        beside_people = latest.filter(pl.col("pattern") != NONE).join(people, on="unit")
        yield "judged_by_rater", _tally(beside_people, keys)

        one = latest.select(*_STANDARDS, *self.slices, model_a="model", calls_a="calls")
        other = latest.select(model_b="model", calls_b="calls")
        for left, right in _pairs_within(latest["unit"].to_numpy()):
            keys = [*_STANDARDS, "model_a", "calls_a", *other.columns]
            yield "judged_pairs", _tally(one[left].hstack(other[right]), keys, self.slices)

    def _judged(self) -> pl.DataFrame:
        """Returns a row for each unit, model and day, in that order, with the unit's standards."""
        days = Groups.by([self.calls[key] for key in ("unit", "model", "day")])
        references = self._labels(Role.REFERENCE, "last")
        of_units = self.units[["pattern", *_SAMPLING, *self.slices]].with_columns(
            reference=Groups.numbered(references["unit"], self.units.height).max(
                references["label"]
            )
        )
        rows = _beside(self.calls[days.members()], of_units)
        # A label is never scored against a reference that a tool made from it.
        own = self.ratings.filter("is_reference", role=Role.MODEL).select(
            pl.struct("unit", model="rater")
        )
        if own.height:
            is_own = pl.struct("unit", "model").is_in(own.to_series().implode())
            rows = rows.with_columns(pl.when(~is_own).then("reference"))
        day, next_day = pl.col("day").dt, pl.col("next_day")
        return rows.with_columns(
            pl.col("calls", "pattern", "reference").fill_null(NONE),
            **{
                name: next_day.is_null()
                | (next_day.dt.truncate(period) > day.truncate(period) if period else False)
                for name, period in LAST_CALLS.items()
            },
        )

    def _usage(self) -> pl.DataFrame:
        """Counts who gave which label, CONFLICT included. A revised label is `discussed`.

        `n_control` counts those of them that people gave on control cases.
        """
        keys, is_control = ["role", "rater", "first", "last"], self.units["is_control"]
        if is_control.any():
            marked = self.ratings.with_columns(is_control[self.ratings["unit"]])
            given = _tally(marked, [*keys, "is_control"])
            given = given.select(*keys, "n", n_control=pl.col("n") * pl.col("is_control"))
        else:
            given = _tally(self.ratings, keys).with_columns(n_control=pl.col("n") * 0)
        role = pl.col("role")
        given = given.filter(role != Role.MODEL)
        revised = given.filter(role == Role.INDEPENDENT, pl.col("last").ne_missing(pl.col("first")))
        both = [
            given.with_columns(
                label=pl.when(role == Role.INDEPENDENT).then("first").otherwise("last")
            ),
            revised.with_columns(role=pl.lit(Role.DISCUSSED, pl.UInt8), label="last"),
        ]
        return pl.concat(both).drop_nulls("label").drop("first", "last")


class _MarksCounter(_Counter):
    """Counts spans or boxes as `sums`. The tables on cases and usage get stand-ins for labels."""

    def __init__(self, plain: _Counter, comparer: Comparer, members: pl.DataFrame | None) -> None:
        super().__init__(plain.units, plain.ratings, plain.calls, plain.crowded, plain.most_paired)
        self.marks, self.dictionary = MarksCounter(comparer, self.units), comparer.dictionary
        self.ratings = self.ratings.with_columns(given_on="day")
        if members is not None:
            groups = members.group_by("unit", "rater").agg(pl.min("rater_group"))
            lasting = self.ratings.select("rater", unit=self.units["unit"][self.ratings["unit"]])
            found = lasting.join(groups, ["unit", "rater"], "left", maintain_order="left")
            self.ratings = self.ratings.with_columns(found["rater_group"])

    def everything(self) -> Iterator[Part]:
        for name, rows in super().everything():
            if column := {"usage": "label", "judged": "reference"}.get(name):
                rows = rows.with_columns(with_stand_ins(rows[column], self.dictionary))
            yield name, rows

    def _labels(self, role: int, end: str) -> pl.DataFrame:
        rows = self.ratings.filter(pl.col(end) > CONFLICT, role=role)
        return rows.select("unit", "rater", "is_reference", "^(given_on|rater_group)$", label=end)

    def _among(self, labels: pl.DataFrame, units: pl.DataFrame) -> Iterator[Part]:
        return (("sums", rows) for rows in self.marks.among(labels))

    def _references(self) -> Iterator[Part]:
        people = self._labels(Role.INDEPENDENT, "first").filter(~pl.col("is_reference"))
        return self._against(View.REFERENCE, people, "day" if self.crowded else "slice")

    def _models_beside_others(self, judged: pl.DataFrame) -> Iterator[Part]:
        keys = ["unit", "model", "day"]
        days = judged[*keys, "pattern", "reference", *LAST_CALLS]
        calls = self.calls[*keys, "label", "k"].drop_nulls().join(days, keys)
        calls = calls.with_columns(rater="model", share=pl.col("k") / pl.sum("k").over(keys))
        for view, standard in {View.PEOPLE: "pattern", View.REFERENCE: "reference"}.items():
            yield from self._against(view, calls.filter(pl.col(standard) != NONE))

    def _against(self, view: View, judged: pl.DataFrame, by: Detail = "slice") -> Iterator[Part]:
        role, end = (Role.INDEPENDENT, "first") if view is View.PEOPLE else (Role.REFERENCE, "last")
        code = pl.lit(Comparison.INDEPENDENT.value, pl.UInt8)  # as these are first passes too
        for rows in self.marks.against(view, judged, self._labels(role, end), by):
            yield "sums", rows.with_columns(comparison=code)


def _beside(rows: pl.DataFrame, of_units: pl.DataFrame) -> pl.DataFrame:
    return rows.hstack(of_units[rows["unit"]])


def _pairs_within(units: Indices, by: Indices | None = None) -> Iterator[tuple[Indices, Indices]]:
    """Yields every two positions that hold the same unit, a bounded number at a time.

    Pairs whose first positions are equal in `by` come together, so that few counts are split.
    """
    positions = np.arange(len(units))
    partners = np.cumsum(np.bincount(units))[units] - positions - 1
    if by is not None and partners.sum() > max(_PAIRS_AT_ONCE, 4 * len(units)):
        positions = np.argsort(by, kind="stable")
        partners = partners[positions]
    before = np.cumsum(partners) - partners
    ends = np.flatnonzero(np.diff(before // _PAIRS_AT_ONCE)) + 1
    for part, n, start in zip(
        *(np.split(a, ends) for a in (positions, partners, before)), strict=True
    ):
        if len(left := np.repeat(part, n)):
            yield left, left + 1 + np.arange(len(left)) - np.repeat(start - start[0], n)


def _tally(
    rows: pl.DataFrame, keys: list[str], slices: list[str] | None = None, sums: tuple[str, ...] = ()
) -> pl.DataFrame:
    """Counts rows, or adds up `sums`, by `keys`: once, or for everything and each of `slices`."""
    if slices is not None:
        rows = rows.with_columns(everything=pl.repeat(EVERYTHING, pl.len(), dtype=TERM))
        return pl.concat(
            _tally(rows, [*keys, name], sums=sums).rename({name: "slice"})
            for name in ["everything", *slices]
        )
    groups = Groups.by([rows[key] for key in keys])
    totals = [groups.sum(rows[name]) for name in sums] or [pl.Series("n", groups.count())]
    return rows[keys][groups.members()].hstack(totals)
