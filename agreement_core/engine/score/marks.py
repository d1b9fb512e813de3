"""Computes the agreement among raters on spans or boxes, from the count table `sums`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from agreement_core.engine.score.grouping import WHOLE_POPULATION, group_of, keys_of
from agreement_core.engine.score.rows import status_of
from agreement_core.engine.score.tables import SLICE
from agreement_core.engine.sums import read_moments
from agreement_core.model.marks import Figure as F
from agreement_core.model.marks import Share, View
from agreement_core.model.scales import Measure, Scale
from agreement_core.stats.arrays import Floats, Ints, sums
from agreement_core.stats.intervals import Numbers
from agreement_core.stats.moments import Form, Moments, combined, ratio

ALPHA = Measure("krippendorff_alpha", "characters")

# Each ratio's part and whole, by its weights where they matter, and else by its metric.
_RATIOS: dict[str, tuple[Form, Form]] = {
    "overlap": ({F.OVERLAPPING: 1}, {F.MARKS: 1}),
    "f1": ({F.AGREED: 1}, {F.MARKS: 1}),
    "mean_iou": ({F.IOU: 1}, {F.AGREED: 1}),
    "precision": ({F.AGREED: 0.5}, {F.OWN: 1}),
    "recall": ({F.AGREED: 0.5}, {F.MARKS: 1, F.OWN: -1}),
}


@dataclass(frozen=True)
class Summed:
    """The sums of some groups of cases: row i of `keys` is group i."""

    keys: pl.DataFrame
    sums: Moments
    n_cases: Floats  # compared; for a class, those of its whole slice

    @classmethod
    def of(cls, rows: pl.DataFrame, keys: pl.DataFrame) -> "Summed":
        """Adds up the rows on all classes together. `keys` must list their groups."""
        found = _moments(rows.filter(share=Share.ALL), keys)
        return cls(keys, found, found.count(F.CASES))

    def by_class(self, rows: pl.DataFrame) -> tuple["Summed", Ints]:
        """Returns a group for each class used in each group here, and the index of the latter."""
        rows = rows.filter(share=Share.CLASS).rename({"label_a": "class"})
        keys = keys_of(rows, *self.keys.columns, "class")
        parent = group_of(keys, self.keys)
        return Summed(keys, _moments(rows, keys), self.n_cases[parent]), parent

    @np.errstate(divide="ignore", invalid="ignore")
    def numbers(self, measure: Measure, floor: float = 0) -> Numbers:
        part, whole = _RATIOS.get(measure.weights) or _RATIOS[measure.metric]
        return ratio(self.sums, part, whole, self.sums.units(F.MARKED), self.pseudo_size, floor)

    @property
    def pseudo_size(self) -> Floats:
        """The size of the intervals' pseudo-cases, as a share of the usual case's.

        The marks of a case go wrong together more than at random, but seldom all at once. So it
        lies halfway, on a log scale, between one pair of marks and a whole case.
        """
        return np.minimum(2 * self.sums.units(F.MARKED) / self.sums.count(F.MARKS), 1) ** 0.5

    def rows(self, measure: Measure, numbers: Numbers | None = None) -> pl.DataFrame:
        """Returns each group's row of `metrics`."""
        numbers = numbers or self.numbers(measure)
        columns = dict(
            zip(("value", "ci_low", "ci_high", "observed", "expected"), numbers, strict=True)
        )
        return self.keys.with_columns(
            *(pl.Series(name, each, nan_to_null=True) for name, each in columns.items()),
            status_of(self.n_cases, numbers.value),
            metric=pl.lit(measure.metric),
            weights=pl.lit(measure.weights),
            n_cases=np.rint(self.n_cases).astype(np.int64),
            weighted=self.sums.is_weighted,
        ).with_columns(ci_method=pl.when(status="ok").then(pl.lit("beta")))

    def counts(self, **figures: Form) -> pl.DataFrame:
        """Returns whole numbers, without sample weights, under the given names."""
        found = {
            name: sum(factor * self.sums.count(figure) for figure, factor in form.items())
            for name, form in figures.items()
        }
        return pl.DataFrame({name: np.rint(each).astype(np.int64) for name, each in found.items()})


def _moments(rows: pl.DataFrame, keys: pl.DataFrame) -> Moments:
    return read_moments(rows, group_of(rows, keys), keys.height)


class Pooled:
    """Every two raters on each case, in the groups that `keys` lists and by class within them."""

    def __init__(self, scale: Scale, rows: pl.DataFrame, keys: pl.DataFrame) -> None:
        self.scale, self._rows = scale, rows.filter(view=View.POOLED)
        self.whole = Summed.of(self._rows, keys)
        self.classes, self._parent = self.whole.by_class(self._rows)

    def headlines(self) -> pl.DataFrame:
        """Returns the rows of `summary` or `trend`."""
        measure = self.scale.headline(0)
        beside = self.classes.counts(n_any={F.MARKED: 1}, n_all={F.MARKED_BY_ALL: 1})
        parts = [self.whole.rows(measure), self.classes.rows(measure).hstack(beside)]
        return pl.concat(parts, how="diagonal")

    def metrics(self, measures: list[Measure]) -> list[pl.DataFrame]:
        """Returns the rows of `metrics`. Alpha has none if no case's text is known."""
        ratios = [each for each in measures if each != ALPHA]
        floors = {"mean_iou": min(self.scale.settings.iou, 0.99)}  # which agreed boxes reach
        found = [
            groups.rows(each, groups.numbers(each, floors.get(each.metric, 0)))
            for groups in (self.whole, self.classes)
            for each in ratios
        ]
        return found + (self._alphas() if self.whole.sums.count(F.TEXTS).any() else [])

    def splits(self) -> pl.DataFrame:
        """Returns the rows of `marks`."""
        figures: dict[str, Form] = {
            "n_marks": {F.MARKS: 1},
            "n_agreed": {F.AGREED: 1},
            "n_boundary": {F.OVERLAPPING: 1, F.AGREED: -1},
            "n_class": {F.OTHER_CLASS: 1},
            "n_missed": {F.MARKS: 1, F.OVERLAPPING: -1, F.OTHER_CLASS: -1},
        }
        parts = (each.keys.hstack(each.counts(**figures)) for each in (self.whole, self.classes))
        return pl.concat(parts, how="diagonal")

    @np.errstate(divide="ignore", invalid="ignore")
    def _alphas(self) -> list[pl.DataFrame]:
        whole, parent = self.whole.sums, self._parent
        rows = self._rows.filter(share=Share.CLASS_SET)
        keys = keys_of(rows, *self.whole.keys.columns, "label_a")
        covered = _moments(rows, keys).total(F.COVERED)
        order = np.argsort(covered)  # the sets' names are arbitrary, and must not order a sum
        squares = sums(group_of(keys, self.whole.keys)[order], covered[order] ** 2, whole.n_groups)
        alike = np.nan_to_num(squares / whole.total(F.COVERED) ** 2)

        # The characters of the cases on which nobody used a class count for it too.
        size, own = F.CHARACTERS, self.classes.sums
        of_classes = replace(
            own,
            plain={**own.plain, size: whole.count(size)[parent]},
            weighted={**own.weighted, size: whole.total(size)[parent]},
            products={**own.products, (size, size): whole.product({size: 1}, {size: 1})[parent]},
        )
        n_texts = whole.count(F.TEXTS)
        return [
            _alpha_rows(replace(self.whole, n_cases=n_texts), alike),
            _alpha_rows(Summed(self.classes.keys, of_classes, n_texts[parent]), 1),
        ]


def _alpha_rows(groups: Summed, alike: Floats | float) -> pl.DataFrame:
    """Returns alpha over characters. `alike` is the chance that two covered ones have one value.

    The interval takes `alike` as known, and the expected disagreement as linear in the two sums.
    """
    found = groups.sums
    share = found.total(F.COVERED) / found.total(F.CHARACTERS)
    fair = 1 / (1 - 1 / found.count(F.CHARACTERS))  # pairs are drawn without replacement
    by_chance: Mapping[int, Floats] = {
        F.COVERED: fair * 2 * (1 - (1 + alike) * share),
        F.CHARACTERS: fair * (1 + alike) * share**2,
    }
    expected = 1 - found.total(by_chance) / found.total(F.CHARACTERS)
    by_chance = {
        key: np.where(expected < 1 - 1e-12, each, np.nan) for key, each in by_chance.items()
    }
    beyond = combined(by_chance, -1, {F.DIFFERING: 1})
    numbers = ratio(found, beyond, by_chance, found.units(F.MARKED), groups.pseudo_size, floor=-1)
    observed = 1 - found.total(F.DIFFERING) / found.total(F.CHARACTERS)
    return groups.rows(ALPHA, Numbers.around(*numbers[:3], observed, expected))


def f1_of_pairs(scale: Scale, rows: pl.DataFrame, names: tuple[str, str]) -> pl.DataFrame:
    """Returns the F1 of each two raters or groups, which go by name into the columns `names`."""
    ends = pl.min_horizontal("rater", "model"), pl.max_horizontal("rater", "model")
    rows = rows.with_columns(**dict(zip(names, ends, strict=True)))
    return Summed.of(rows, keys_of(rows, *SLICE, *names)).rows(scale.headline(2))


def trend_rows(scale: Scale, cases: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Returns the headline of each slice and period, and of each class over all cases by period."""
    keys = keys_of(cases, *SLICE, "period_start")
    return Pooled(
        scale, rows.filter(WHOLE_POPULATION | (pl.col("share") == Share.ALL)), keys
    ).headlines()
