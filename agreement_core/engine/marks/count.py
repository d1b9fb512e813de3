"""Reduces the cases of one question on spans or boxes to rows of the count table `sums`."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, Literal

import numpy as np
import polars as pl

from agreement_core.engine.dictionary import PATTERN, TERM
from agreement_core.engine.groups import Groups
from agreement_core.engine.marks.panels import Comparer, Panels
from agreement_core.engine.marks.sides import OF_CALLS, Sides
from agreement_core.engine.sums import Figures, sum_figures
from agreement_core.model.marks import BOXES, Share, View
from agreement_core.model.marks import Figure as F
from agreement_core.stats.arrays import Flags, Floats, Ints, distinct, matches, sums
from agreement_core.stats.characters import compare_characters
from agreement_core.stats.marks import Step
from agreement_core.support.threads import two_at_a_time

NAMES = ["rater", "model", "label_a", "label_b"]  # the keys that only some rows need; 0 in others

# The figures whose products some interval needs.
_F1 = [(F.MARKS, F.AGREED)]
_ALPHA = [(F.CHARACTERS, F.COVERED, F.DIFFERING)]
_RETRIEVAL = [(F.MARKS, F.AGREED, F.OWN)]
_DIFFERENCE = [(F.MARKS, F.AGREED, F.PEERS_MARKS, F.PEERS_AGREED)]
_MOST_PAIRED = 100  # raters on a case; a larger panel would have more rows of pairs than marks

Detail = Literal["slice", "day", "total"]  # by slice is by day too


class MarksCounter:
    """Counts answers, given as rows of `unit, rater, label`. A `unit` is an index into `units`.

    People's answers also have `given_on`, their own day, and may have a `rater_group`.
    """

    def __init__(self, comparer: Comparer, units: pl.DataFrame) -> None:
        self.comparer, self.units = comparer, units
        self.slices = [name for name in units.columns if name.startswith("slice_")]

    def among(self, people: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Yields the sums of raters against each other."""
        for rows in self.comparer.in_batches(people):
            panels = self.comparer.panels(rows)
            unit = rows["unit"].to_numpy()[np.cumsum(panels.sizes) - 1]  # of each case
            work = [self._usage(panels, unit, rows["rater"])]
            if len(panels.one):
                work += [self._pooled(panels, unit), self._characters(panels, unit)]
                work += [self._by_rater(panels, unit, rows), self._by_pair(panels, unit, rows)]
            yield from chain.from_iterable(two_at_a_time(list, work))

    def against(
        self, view: View, judged: pl.DataFrame, standard: pl.DataFrame, by: Detail
    ) -> Iterator[pl.DataFrame]:
        """Yields the sums of each `judged` answer against those of the `standard` on its case.

        A model's answers are its calls. They have the columns OF_CALLS, and a `share` of the case.
        """
        judged = judged if "share" in judged else judged.with_columns(share=1.0)
        standard = standard["unit", "rater", "label"].join(judged, "unit", "semi")
        both = pl.concat([judged.join(standard, "unit", "semi"), standard], how="diagonal")
        for rows in self.comparer.in_batches(both):
            sides, unit = Sides(self.comparer, rows), rows["unit"].to_numpy()
            own, figures = sides.per_answer()
            yield self._sum(view, unit[own], figures, _RETRIEVAL, by, sides.named(own))
            if "given_on" in rows:
                yield _by_own_day(View.REFERENCE_DAYS, rows[own], figures)
            else:
                yield self._two_models(view, rows[own], figures)
            if view is View.PEOPLE:
                yield from self._beside_people(sides, rows, own, figures)
            (own, klass), figures = sides.per_class()
            named = {**sides.named(own), "label_a": sides.classes[klass]}
            yield self._sum(view, unit[own], figures, _RETRIEVAL, by, named, Share.CLASS)

    def _usage(self, panels: Panels, unit: Ints, rater: pl.Series) -> Iterator[pl.DataFrame]:
        """Counts each rater's answers and each class's marks, on uncompared cases too."""
        marks, unit = panels.answers.marks, unit[panels.case]
        answers, made = {F.CASES: np.ones(len(unit))}, {F.OWN: np.ones(len(marks.klass))}
        yield self._sum(View.USAGE, unit, answers, (), "day", {"rater": rater})
        named = {"label_a": panels.answers.classes[marks.klass]}
        yield self._sum(View.USAGE, unit[marks.answer], made, (), "total", named, Share.CLASS)

    def _pooled(self, panels: Panels, unit: Ints) -> Iterator[pl.DataFrame]:
        kind, marks, classes = panels.answers[:3]
        paired, case = panels.paired, panels.case[marks.answer]

        def at_marks(values: Floats | Flags) -> Floats:
            return sums(paired.a, values, len(case)) + sums(paired.b, values, len(case))

        of_marks: dict[F, Any] = {
            F.MARKS: panels.sizes[case] - 1,
            F.AGREED: at_marks(paired.step == Step.AGREED),
            F.OVERLAPPING: at_marks(paired.step <= Step.BOUNDARY),
            F.OTHER_CLASS: at_marks(paired.step == Step.CLASS),
        }
        together = [*_F1, (F.AGREED, F.IOU) if kind == BOXES else (F.MARKS, F.OVERLAPPING)]
        if kind == BOXES:
            of_marks[F.IOU] = at_marks(paired.iou * (paired.step == Step.AGREED))

        def figures(row: Ints, size: int) -> Figures:
            found = {name: sums(row, values, size) for name, values in of_marks.items()}
            is_disputed = found[F.MARKS] > found[F.AGREED]
            return {**found, F.MARKED: found[F.MARKS] > 0, F.DISPUTED: is_disputed}

        whole = {**figures(case, len(unit)), F.CASES: panels.sizes > 1}
        yield self._sum(View.POOLED, unit, whole, together)

        ends = [end[paired.step == Step.CLASS] for end in (paired.a, paired.b)]
        (at, a, b), _ = distinct(case[ends[0]], *np.sort(marks.klass[ends], axis=0))
        named, once = {"label_a": classes[a], "label_b": classes[b]}, {F.CASES: np.ones(len(at))}
        yield self._sum(View.POOLED, unit[at], once, (), "total", named, Share.CONFUSED)

        (at, klass), cell = distinct(case, marks.klass)
        (givers, _), _ = distinct(cell, marks.answer)
        is_shared = (np.bincount(givers) == panels.sizes[at]) & (panels.sizes[at] > 1)
        by_class = {**figures(cell, len(at)), F.MARKED_BY_ALL: is_shared}
        named = {"label_a": classes[klass]}
        yield self._sum(View.POOLED, unit[at], by_class, together, "slice", named, Share.CLASS)

    def _characters(self, panels: Panels, unit: Ints) -> Iterator[pl.DataFrame]:
        """Sums what alpha needs, on the cases whose answers all know the same length of text."""
        _, marks, classes, offsets, lengths = panels.answers
        starts = np.cumsum(panels.sizes) - panels.sizes
        least, most = (pick.reduceat(lengths, starts) for pick in (np.minimum, np.maximum))
        is_known = (least == most) & (least >= 0) & (panels.sizes > 1)
        if not is_known.any():
            return
        span = np.flatnonzero(is_known[panels.case[marks.answer]])
        answer, size = marks.answer[span], is_known * least * panels.sizes
        differing, by_class, by_set, sets = compare_characters(
            panels.sizes, panels.case[answer], answer, offsets[span], marks.klass[span]
        )
        covered = sums(by_set.case, by_set.covered, len(unit))
        whole = {F.TEXTS: is_known, F.CHARACTERS: size, F.COVERED: covered, F.DIFFERING: differing}
        yield self._sum(View.POOLED, unit, whole, _ALPHA)

        case, klass, covered, differing = by_class
        figures = {F.CHARACTERS: size[case], F.COVERED: covered, F.DIFFERING: differing}
        named = {"label_a": classes[klass]}
        yield self._sum(View.POOLED, unit[case], figures, _ALPHA, "slice", named, Share.CLASS)

        terms, number = classes.to_list(), self.comparer.dictionary.number
        bags = (",".join(map(str, sorted(terms[member] for member in each))) for each in sets)
        patterns = pl.Series([number(PATTERN, bag) for bag in bags], dtype=TERM)
        named, figures = {"label_a": patterns[by_set.value]}, {F.COVERED: by_set.covered}
        yield self._sum(
            View.POOLED, unit[by_set.case], figures, (), "slice", named, Share.CLASS_SET
        )

    def _by_rater(self, panels: Panels, unit: Ints, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
        marks, agreed = map(panels.per_answer, panels.per_couple)
        partners = panels.sizes[panels.case] - 1
        figures: Figures = {
            F.CASES: partners > 0,
            F.MARKS: marks,
            F.MARKED: marks > 0,
            F.AGREED: agreed,
            F.OWN: panels.answers.marks.sizes * partners,
        }
        named = {"rater": rows["rater"]}
        yield self._sum(View.RATER, unit[panels.case], figures, _F1, "day", named)
        yield _by_own_day(View.RATER_DAYS, rows, figures)

    def _by_pair(self, panels: Panels, unit: Ints, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Sums each two raters, and each two groups. The lower term is in `rater`."""
        for view, column in {View.PAIR: "rater", View.GROUPS: "rater_group"}.items():
            if column not in rows:
                continue
            names = rows[column].fill_null(0).to_numpy()
            if view is View.PAIR:
                names = names * (panels.sizes[panels.case] <= _MOST_PAIRED)
            one, other = names[panels.one], names[panels.other]
            low, high, known = (
                np.minimum(one, other),
                np.maximum(one, other),
                (one > 0) & (other > 0),
            )
            (case, low, high), row = distinct(
                panels.case[panels.one[known]], low[known], high[known]
            )
            marks, agreed = (sums(row, each[known], len(case)) for each in panels.per_couple)
            figures: Figures = {
                F.CASES: np.ones(len(case)),
                F.MARKS: marks,
                F.MARKED: marks > 0,
                F.AGREED: agreed,
                F.DISPUTED: agreed < marks,
            }
            named = {"rater": pl.Series(low, dtype=TERM), "model": pl.Series(high, dtype=TERM)}
            yield self._sum(view, unit[case], figures, _F1, "total", named)

    def _two_models(self, view: View, calls: pl.DataFrame, figures: Figures) -> pl.DataFrame:
        """Sets the latest calls of each two models on a case side by side, in both orders."""
        latest, unit = np.flatnonzero(calls["is_latest"]), calls["unit"].to_numpy()
        one, other = (latest[at] for at in matches(unit[latest], unit[latest]))
        one, other = one[one != other], other[one != other]
        marks, agreed = figures[F.MARKS], figures[F.AGREED]
        is_right = np.isclose(marks, agreed)
        both: Figures = {
            F.CASES: np.ones(len(one)),
            F.MARKED: marks[one] + marks[other] > 0,
            F.MARKS: marks[one],
            F.AGREED: agreed[one],
            F.PEERS_MARKS: marks[other],
            F.PEERS_AGREED: agreed[other],
            F.FIXED: is_right[one] & ~is_right[other],
            F.BROKEN: is_right[other] & ~is_right[one],
        }
        view = View.BOTH_ON_PEOPLE if view is View.PEOPLE else View.BOTH_ON_REFERENCE
        named = {"rater": calls["rater"][one], "model": calls["rater"][other]}
        return self._sum(view, unit[one], both, _DIFFERENCE, "total", named)

    def _beside_people(
        self, sides: Sides, rows: pl.DataFrame, own: Ints, figures: Figures
    ) -> Iterator[pl.DataFrame]:
        """Sets the models' answers `own` beside the people, where several labelled a case."""
        is_person = rows["share"].is_null().to_numpy()
        panels = self.comparer.panels(rows.filter(is_person))
        unit, rater, case = rows["unit"].to_numpy(), rows["rater"], Groups.by([rows["unit"]]).index
        marks, agreed = (each[case[own]] for each in panels.per_case)
        figures = {**figures, F.PEERS_MARKS: marks, F.PEERS_AGREED: agreed}
        figures = {name: each * (panels.sizes[case[own]] > 1) for name, each in figures.items()}
        yield self._sum(View.PANEL, unit[own], figures, _DIFFERENCE, "slice", sides.named(own))

        # The alternative annotator test scores an answer by its F1 with each remaining person.
        model, person = sides.one, sides.other
        theirs = panels.per_answer(_f1(*panels.per_couple))[(np.cumsum(is_person) - 1)[person]]
        is_tested = (panels.sizes[case[person]] > 1) & rows["is_latest"][model].to_numpy()
        outcome = {F.CASES: is_tested * sides.share}
        for (wins, losses), fit in {
            (F.WINS, F.LOSSES): _f1(*sides.per_couple()),
            (F.BLANK_WINS, F.BLANK_LOSSES): 1.0 * (sides.marks.sizes[person] == 0),
        }.items():
            lead = np.round(sums(model, fit, rows.height)[model] - fit - theirs, 9)
            outcome[wins], outcome[losses] = outcome[F.CASES] * [lead >= 0, lead <= 0]
        named = {"model": rater[model], "rater": rater[person]}
        yield self._sum(View.HELD_OUT, unit[model], outcome, (), "total", named)

    def _sum(
        self,
        view: View,
        unit: Ints,
        figures: Figures,
        together: Sequence[Sequence[int]],
        by: Detail = "slice",
        named: dict[str, pl.Series] | None = None,
        share: Share = Share.ALL,
    ) -> pl.DataFrame:
        """Adds up rows that each describe a `unit`, and may have `named` keys of their own."""
        slices, days = self.slices * (by == "slice"), ["day"] * (by != "total")
        keys = self.units["weight", "cluster", *days, *slices][unit].with_columns(**named or {})
        return _keyed(sum_figures(keys, figures, together, slices), view, share)


def _by_own_day(view: View, rows: pl.DataFrame, figures: Figures) -> pl.DataFrame:
    keys = rows.select("rater", day="given_on", weight=1.0, cluster=pl.lit(0, pl.Int64))
    return _keyed(sum_figures(keys, {name: figures[name] for name in _F1[0]}), view, Share.ALL)


def _f1(marks: Ints, agreed: Ints) -> Floats:
    """Returns each couple's F1, which is 1 where neither marked anything."""
    return np.where(marks > 0, agreed / np.maximum(marks, 1), 1)


def _keyed(rows: pl.DataFrame, view: View, share: Share) -> pl.DataFrame:
    constants = {"view": view.value, "share": share.value}
    constants |= {name: 0 for name in NAMES if name not in rows}
    return rows.with_columns(
        *(pl.lit(value, TERM).alias(name) for name, value in constants.items()),
        **{name: True for name in OF_CALLS[1:] if name not in rows},
    )
