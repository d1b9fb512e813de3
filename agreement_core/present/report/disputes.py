"""Finds which labels are confused, in which direction, among any selection of disputed cases."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from agreement_core.present.report.cases import CaseKey
from agreement_core.present.report.selections import Selection, read_selections, sampling_steps
from agreement_core.present.report.snapshot import Snapshot

_MOST_LABELS_OF_A_CASE = 8
_MOST_SWAPPED = 6  # classes of one set that the other lacks
_MOST_CONFUSIONS = 5
_MOST_EXAMPLES = 5
_PIPE = "\x00"  # stands for a `|` in a class's own name, while a set is split at the others


class Confusion(NamedTuple):
    """Two labels that meet on cases. In a set, `''` is nothing in place of the other class."""

    one: str
    other: str
    n_cases: int
    n_one: int  # the cases whose side, a rater's label or the agreed one, is `one`
    n_other: int
    examples: list[CaseKey]

    @property
    def is_one_way(self) -> bool:
        """Whether one direction has twice the cases of the other, and not by chance."""
        is_sure = self.n_one - self.n_other >= 2 * math.sqrt(max(self.n_one + self.n_other, 1))
        return is_sure and self.n_one >= 2 * self.n_other


@dataclass
class DisputeSummary:
    side: str | None
    is_sample: bool
    n_cases: int = 0
    confusions: list[Confusion] = field(default_factory=list)
    examples: list[CaseKey] = field(default_factory=list)
    unresolved: list[CaseKey] = field(default_factory=list)
    median_gap: float | None = None  # between the highest and the lowest of continuous scores


def read_disputes(snapshot: Snapshot, selections: Sequence[Selection]) -> list[DisputeSummary]:
    """Returns what each selection's cases show."""
    if not selections or not snapshot.is_latest:
        return [DisputeSummary(selection.side, False) for selection in selections]
    steps = sampling_steps(snapshot, selections)
    found = [
        DisputeSummary(each.side, step > 1) for each, step in zip(selections, steps, strict=True)
    ]
    cases = _described(read_selections(snapshot, selections, steps), selections)
    piped = {name for each in selections for name in each.question.about["classes"] if "|" in name}
    pairs = _pairs(cases.lazy().filter("has_classes"), sorted(piped)).collect()
    cases = cases.filter(
        pl.col("class").is_null()
        | ~pl.col("has_classes")
        | pl.col("case").is_in(pairs["case"].implode())
    )
    confusions, overall = _confusions(pairs), _overall(cases)
    shown = pl.concat(
        [confusions["examples"], overall["examples"], overall["unresolved"]]
    ).explode()
    keys = {
        case: CaseKey(selections[number].question.scope, *key)
        for case, number, *key in cases.filter(pl.col("case").is_in(shown.implode()))
        .select("case", "number", "case_id", "case_version", "labelled_on")
        .iter_rows()
    }
    for number, one, other, n_cases, n_one, n_other, examples in confusions.iter_rows():
        if n_one < n_other:
            one, other, n_one, n_other = other, one, n_other, n_one
        named = [keys[case] for case in examples]
        found[number].confusions.append(Confusion(one, other, n_cases, n_one, n_other, named))
    for number, n_cases, median_gap, examples, unresolved in overall.iter_rows():
        each = found[number]
        each.n_cases, each.median_gap = n_cases, median_gap
        typical = each.confusions[0].examples[:2] if each.confusions else []
        each.examples = list(dict.fromkeys([*typical, *(keys[case] for case in examples)]))
        each.unresolved = [keys[case] for case in unresolved]
    return found


def _described(cases: pl.DataFrame, selections: Sequence[Selection]) -> pl.DataFrame:
    """Adds what each row's selection says, and numbers the rows in the order to read them."""
    about = pl.DataFrame(
        [
            {
                "class": each.klass,
                "side": each.side,
                "is_of_a_rater": each.rater is not None,
                "has_sets": each.question.scale.has_sets,
                "has_classes": each.question.headline["percent_agreement"] is not None,
                "is_continuous": each.question.is_continuous,
            }
            for each in selections
        ],
        infer_schema_length=None,
    ).cast({"class": pl.String, "side": pl.String})
    gap = pl.lit(None, pl.Float64)
    if about["is_continuous"].any():
        scores = pl.col("given").cast(pl.List(pl.Float64), strict=False)
        gap = pl.when("is_continuous").then(scores.list.max() - scores.list.min())
    order = {"gap": True, "labelled_on": True, "case_id": False, "case_version": False}
    return (
        cases.hstack(about[cases["number"]])
        .with_columns(gap=gap)
        .sort(list(order), descending=list(order.values()), nulls_last=True)
        .with_row_index("case")
    )


def _pairs(cases: pl.LazyFrame, piped: list[str]) -> pl.LazyFrame:
    """Returns each pair of classes that is confused on a case, and which of them is its `side`."""

    def members(column: str) -> pl.Expr:
        text = pl.col(column)
        if piped:
            text = text.str.replace_many(
                piped, [name.replace("|", _PIPE) for name in piped], leftmost=True
            )
        return text.str.split("|")

    def only_in(column: str, unlike: str) -> pl.Expr:
        own = members(column).list.set_difference(members(unlike)).list.filter(pl.element() != "")
        return (
            pl.when(own.list.len() > 0).then(own.list.head(_MOST_SWAPPED)).otherwise(pl.lit([""]))
        )

    labels = (
        cases.select("case", "side", "raters", "given")
        .explode("raters", "given")
        .filter(pl.col("given") != "(conflict)")
        .with_columns(is_side=(pl.col("raters") == pl.col("side")).fill_null(False))
        .group_by("case", "given")
        .agg(pl.any("is_side"), n=pl.len())
        .sort("case", "is_side", "n", "given", descending=[False, True, True, False])
        .filter(pl.int_range(pl.len()).over("case") < _MOST_LABELS_OF_A_CASE)
    )
    about = cases.select("case", "number", "class", "label", "side", "is_of_a_rater", "has_sets")
    met = (
        labels.join(labels, on="case", suffix="_b")
        .filter(pl.col("given") < pl.col("given_b"))
        .join(about, on="case")
        .filter(~pl.col("is_of_a_rater") | pl.col("is_side") | pl.col("is_side_b"))
    )
    a, b, label = pl.col("a"), pl.col("b"), pl.col("label")
    single = met.filter(~pl.col("has_sets")).with_columns(
        a="given", b="given_b", has_a=label == pl.col("given"), has_b=label == pl.col("given_b")
    )
    has_a, has_b = members("label").list.contains(a), members("label").list.contains(b)
    sets = (
        met.filter("has_sets")
        .with_columns(a=only_in("given", "given_b"), b=only_in("given_b", "given"))
        .explode("a")
        .explode("b")
        .with_columns(
            pl.col("a", "b").str.replace_all(_PIPE, "|", literal=True),
            has_a=pl.when(a == "").then(~has_b).otherwise(has_a),
            has_b=pl.when(b == "").then(~has_a).otherwise(has_b),
        )
    )
    by_rater = pl.when("is_side").then(a).when("is_side_b").then(b)
    # A case whose votes were withheld has no label, but its first pass may have a majority.
    for_a, for_b = (
        pl.when(label.is_null()).then(votes).otherwise(pl.col(has).cast(pl.UInt32))
        for has, votes in (("has_a", "n"), ("has_b", "n_b"))
    )
    by_label = pl.when(for_a > for_b).then(a).when(for_b > for_a).then(b)
    return (
        pl.concat([single, sets])
        .filter(pl.col("class").is_null() | (a == pl.col("class")) | (b == pl.col("class")))
        .select(
            "number",
            "case",
            one=pl.min_horizontal(a, b),
            other=pl.max_horizontal(a, b),
            side=pl.when(pl.col("side").is_null()).then(by_label).otherwise(by_rater),
        )
        .group_by("number", "case", "one", "other")
        .agg(pl.max("side"))
    )


def _confusions(pairs: pl.DataFrame) -> pl.DataFrame:
    return (
        pairs.group_by("number", "one", "other")
        .agg(
            n_cases=pl.len(),
            n_one=(pl.col("side") == pl.col("one")).sum(),
            n_other=(pl.col("side") == pl.col("other")).sum(),
            examples=pl.col("case").bottom_k(2).sort(),
        )
        .sort("n_cases", "one", "other", descending=[True, False, False])
        .group_by("number", maintain_order=True)
        .head(_MOST_CONFUSIONS)
    )


def _overall(cases: pl.DataFrame) -> pl.DataFrame:
    case = pl.col("case")
    return cases.group_by("number").agg(
        n_cases=pl.len(),
        median_gap=pl.median("gap"),
        examples=case.bottom_k(_MOST_EXAMPLES).sort(),
        unresolved=case.filter(basis="unresolved").bottom_k(_MOST_EXAMPLES).sort(),
    )
