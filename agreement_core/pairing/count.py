"""Turns aligned cases into counts. Counts add, so a night only counts the cases it touched.

The comparison `current` is counted as its difference from `independent`: that is zero for every
case on which no label was revised or discussed.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from agreement_core.pairing.align import Aligned
from agreement_core.pairing.codes import Comparison, Role
from agreement_core.pairing.ratings import TALLIES
from agreement_core.pairing.terms import CONFLICT, EVERYTHING, REFERENCE, TERM

SCOPE = ["question", "rubric_version"]
COVERAGE = ["n_cases", "n_compared", *TALLIES, "n_version_mismatch", "n_changed"]
_PAIRS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class CountTable:
    keys: list[str]
    sums: tuple[str, ...] = ("n",)
    daily: bool = False  # also kept by the day of the case, for the trend and for reviews


COUNT_TABLES = {
    "coverage": CountTable([*SCOPE, "comparison", "slice"], tuple(COVERAGE)),
    "cases": CountTable([*SCOPE, "comparison", "slice", "pattern", "weight"], daily=True),
    "pairs": CountTable(
        [*SCOPE, "comparison", "slice", "rater_a", "rater_b", "label_a", "label_b", "weight"],
        daily=True,
    ),
    "by_rater": CountTable(
        [*SCOPE, "comparison", "rater", "label", "pattern", "weight"], daily=True
    ),
    "judged": CountTable([*SCOPE, "slice", "model", "label", "pattern", "weight"]),
    "judged_by_rater": CountTable([*SCOPE, "model", "label", "rater", "rater_label", "pattern"]),
    "usage": CountTable([*SCOPE, "role", "rater", "label"]),
}

Part = tuple[str, pl.DataFrame]


def count(aligned: Aligned, crowded: set[tuple[int, int]]) -> Iterator[Part]:
    """Yields names from COUNT_TABLES with rows to add to them. `day` is null in some.

    `crowded` holds the questions and rubrics with too many raters to count each pair by slice.
    """
    for scope, units in aligned.units.partition_by(SCOPE, as_dict=True).items():
        ratings = aligned.ratings
        if units.height < aligned.units.height:
            ratings = ratings.join(units, on="unit", how="semi")
        question, rubric = scope
        for name, rows in _Counter(units, ratings, scope in crowded).everything():
            yield (
                name,
                rows.with_columns(
                    question=pl.lit(question, TERM), rubric_version=pl.lit(rubric, TERM)
                ),
            )


class _Counter:
    """Counts the units of one question and rubric version."""

    def __init__(self, units: pl.DataFrame, ratings: pl.DataFrame, crowded: bool) -> None:
        self.units, self.ratings, self.crowded = units, ratings, crowded
        self.slices = [name for name in units.columns if name.startswith("slice_")]

    def everything(self) -> Iterator[Part]:
        yield from self._compare(self.units, "first", Comparison.INDEPENDENT, 1)
        changed = self.units.filter(pl.col("current_n_labels").is_not_null())
        if not changed.is_empty():
            current = {name: f"current_{name}" for name in ["pattern", *TALLIES]}
            yield from self._compare(changed, "first", Comparison.CURRENT, -1)
            yield from self._compare(changed.with_columns(**current), "last", Comparison.CURRENT, 1)
        yield from self._usage()
        roles = set(self.ratings["role"].unique())
        if Role.REFERENCE in roles:
            yield from self._references()
        if Role.MODEL in roles:
            yield from self._models()

    def _compare(
        self, units: pl.DataFrame, end: str, comparison: Comparison, sign: int
    ) -> Iterator[Part]:
        labels = self._attach(self._labels(Role.INDEPENDENT, end), units)
        labelled = units.filter(pl.col("pattern").is_not_null())
        parts = [
            ("coverage", self._coverage(units, is_change=end == "last")),
            ("cases", _tally(labelled, ["day", "pattern", "weight"], self.slices)),
            ("by_rater", _tally(labels, ["day", "rater", "label", "pattern", "weight"])),
            *(("pairs", pairs) for pairs in self._pairs(labels)),
        ]
        for name, rows in parts:
            signed = pl.col(COUNT_TABLES[name].sums) * sign
            yield name, rows.with_columns(signed, comparison=pl.lit(comparison.value, pl.UInt8))

    def _labels(self, role: int, end: str) -> pl.DataFrame:
        given = self.ratings.filter(pl.col("role") == role, pl.col(end) > CONFLICT)
        return given.select("unit", "rater", "is_reference", label=end)

    def _attach(self, rows: pl.DataFrame, units: pl.DataFrame) -> pl.DataFrame:
        context = units.select("unit", "day", "weight", "pattern", "n_labels", *self.slices)
        return rows.join(context, on="unit", maintain_order="left")

    def _coverage(self, units: pl.DataFrame, is_change: bool) -> pl.DataFrame:
        rows = units.with_columns(
            n_cases=1,
            n_compared=pl.col("n_labels") >= 2,
            n_version_mismatch="version_mismatch",
            n_changed=is_change,
        )
        return _tally(rows, [], self.slices, pl.col(COVERAGE).cast(pl.Int64).sum())

    def _pairs(self, labels: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Each pair has the lower term number first; decoding puts it in the order of names."""
        labels = labels.filter(pl.col("n_labels") >= 2).sort("unit")
        # Pairs grow with the square of a panel, so large panels are taken a few cases at a time.
        load = pl.col("n_labels").cast(pl.Int64).cum_sum() // _PAIRS_AT_ONCE
        chunk = pl.when(pl.col("unit").is_first_distinct()).then(load).forward_fill()
        for part in labels.with_columns(chunk=chunk).partition_by("chunk"):
            kept = ["weight"] if self.crowded else ["weight", "day", *self.slices]
            left = part.lazy().select("unit", *kept, rater_a="rater", label_a="label")
            right = part.lazy().select("unit", rater_b="rater", label_b="label")
            pairs = left.join(right, on="unit").filter(pl.col("rater_a") < pl.col("rater_b"))
            yield self._tally_pairs(pairs.collect(), by_slice=not self.crowded)

    def _tally_pairs(self, pairs: pl.DataFrame, by_slice: bool) -> pl.DataFrame:
        keys = ["rater_a", "rater_b", "label_a", "label_b", "weight"]
        return _tally(pairs, [*keys, "day"], self.slices) if by_slice else _tally(pairs, keys, [])

    def _references(self) -> Iterator[Part]:
        references = self._labels(Role.REFERENCE, "last").select("unit", label_b="label")
        for role in (Role.INDEPENDENT, Role.MODEL):
            scored = self._labels(role, "first").filter(~pl.col("is_reference"))
            pairs = self._attach(scored.join(references, on="unit"), self.units).with_columns(
                rater_a="rater", label_a="label", rater_b=pl.lit(REFERENCE, TERM)
            )
            counted = self._tally_pairs(pairs, by_slice=role == Role.MODEL or not self.crowded)
            yield (
                "pairs",
                counted.with_columns(comparison=pl.lit(Comparison.REFERENCE.value, pl.UInt8)),
            )

    def _models(self) -> Iterator[Part]:
        models = self._labels(Role.MODEL, "first").rename({"rater": "model"})
        judged = self._attach(models, self.units).filter(pl.col("pattern").is_not_null())
        yield "judged", _tally(judged, ["model", "label", "pattern", "weight"], self.slices)
        people = self._labels(Role.INDEPENDENT, "first").select(
            "unit", "rater", rater_label="label"
        )
        keys = ["model", "label", "rater", "rater_label", "pattern"]
        yield "judged_by_rater", _tally(judged.join(people, on="unit"), keys)

    def _usage(self) -> Iterator[Part]:
        """Who gave which labels that count, first-pass or current, in any role."""
        role = pl.col("role")
        takes_first = role.is_in([Role.INDEPENDENT, Role.MODEL])
        revised = (role == Role.INDEPENDENT) & pl.col("last").ne_missing(pl.col("first"))
        counted = self.ratings.select(
            "role", "rater", label=pl.when(takes_first).then("first").otherwise("last")
        )
        current = self.ratings.filter(revised).select(
            pl.lit(Role.DISCUSSED, pl.UInt8).alias("role"), "rater", label="last"
        )
        labels = pl.concat([counted, current]).filter(pl.col("label") > CONFLICT)
        yield "usage", _tally(labels, ["role", "rater", "label"])


def _tally(
    rows: pl.DataFrame,
    keys: list[str],
    slices: list[str] | None = None,
    sums: pl.Expr | None = None,
) -> pl.DataFrame:
    """Counts rows by `keys`: once, or for the whole population and then each of `slices`."""
    sums = pl.len().cast(pl.Int64).alias("n") if sums is None else sums
    if slices is None:
        return rows.lazy().group_by(keys).agg(sums).collect()
    whole = rows.lazy().with_columns(everything=pl.lit(EVERYTHING, TERM))
    return pl.concat(
        whole.group_by(*keys, slice=column).agg(sums) for column in ["everything", *slices]
    ).collect()
