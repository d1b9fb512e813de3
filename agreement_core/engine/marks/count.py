"""Reduces the cases of one question on spans or boxes to rows of the count table `sums`."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from agreement_core.engine.dictionary import PATTERN, TERM
from agreement_core.engine.groups import Groups
from agreement_core.engine.marks.panels import Comparer, Panels
from agreement_core.engine.sums import Figures, sum_figures
from agreement_core.model.marks import BOXES, Share, View
from agreement_core.model.marks import Figure as F
from agreement_core.stats.arrays import Floats, Ints, distinct, matches, sums
from agreement_core.stats.characters import compare_characters
from agreement_core.stats.marks import Step, pair_marks

NAMES = ["rater", "model", "label_a", "label_b"]  # the keys that only some rows need; 0 in others
_OF_CALLS = ["day", "is_latest", "ends_week", "ends_month"]  # as in the count table `judged`

# The figures whose products some interval needs.
_F1 = [(F.MARKS, F.AGREED)]
_ALPHA = [(F.CHARACTERS, F.COVERED, F.DIFFERING)]
_RETRIEVAL = [(F.MARKS, F.AGREED, F.OWN)]
_DIFFERENCE = [(F.MARKS, F.AGREED, F.PEERS_MARKS, F.PEERS_AGREED)]


class MarksCounter:
    """Counts answers, given as rows of `unit, rater, label`. A `unit` is an index into `units`."""

    def __init__(self, comparer: Comparer, units: pl.DataFrame, crowded: bool) -> None:
        self.comparer, self.units, self.crowded = comparer, units, crowded
        self.slices = [name for name in units.columns if name.startswith("slice_")]

    def among(self, people: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Yields the sums of raters against each other."""
        for rows in self.comparer.in_batches(people):
            panels, unit = self.comparer.panels(rows), rows["unit"].to_numpy()
            if len(panels.one):
                yield from self._pooled(panels, unit)
                yield from self._confused(panels, unit)
                yield from self._characters(panels, unit)
                yield from self._by_rater(panels, unit, rows["rater"])

    def against(
        self, view: View, judged: pl.DataFrame, standard: pl.DataFrame, by_slice: bool = True
    ) -> Iterator[pl.DataFrame]:
        """Yields the sums of each `judged` answer against all those of the `standard` on its case.

        A model's answers are its calls. They have the columns _OF_CALLS, and a `share` of the case.
        """
        judged = judged if "share" in judged else judged.with_columns(share=1.0)
        standard = standard["unit", "rater", "label"].join(judged, "unit", "semi")
        both = pl.concat([judged.join(standard, "unit", "semi"), standard], how="diagonal")
        for rows in self.comparer.in_batches(both):
            sides, unit = _Sides(self.comparer, rows), rows["unit"].to_numpy()
            own, figures = sides.per_answer()
            yield self._sum(view, unit[own], figures, _RETRIEVAL, by_slice, **sides.named(own))
            (own, klass), figures = sides.per_class()
            named = {**sides.named(own), "label_a": sides.classes[klass]}
            yield self._sum(view, unit[own], figures, _RETRIEVAL, by_slice, Share.CLASS, **named)
            if view is View.PEOPLE:
                yield from self._beside_people(sides, rows)

    def _pooled(self, panels: Panels, unit: Ints) -> Iterator[pl.DataFrame]:
        marks, paired, n = panels.answers.marks, panels.paired, len(panels.answers.marks.klass)
        case, unit = panels.case[marks.answer], unit[np.cumsum(panels.sizes) - 1]

        def at_marks(values: Floats | Ints) -> Floats:
            return sums(paired.a, values, n) + sums(paired.b, values, n)

        of_marks = {
            F.MARKS: panels.sizes[case] - 1.0,
            F.AGREED: at_marks(paired.step == Step.AGREED),
            F.OVERLAPPING: at_marks(paired.step <= Step.BOUNDARY),
            F.OTHER_CLASS: at_marks(paired.step == Step.CLASS),
        }
        together = [*_F1, (F.MARKS, F.OVERLAPPING)]
        if panels.answers.kind == BOXES:
            of_marks[F.IOU] = at_marks(paired.iou * (paired.step == Step.AGREED))
            together = [*_F1, (F.AGREED, F.IOU)]

        def figures(row: Ints, size: int) -> dict[int, Floats]:
            found: dict[int, Floats] = {f: sums(row, x, size) for f, x in of_marks.items()}
            return found | {
                F.MARKED: np.sign(found[F.MARKS]),
                F.DISPUTED: np.sign(found[F.MARKS] - found[F.AGREED]),
            }

        whole = {**figures(case, len(unit)), F.CASES: panels.sizes > 1}
        yield self._sum(View.POOLED, unit, whole, together)
        (case, klass), cell = distinct(case, marks.klass)
        (givers, _), _ = distinct(cell, marks.answer)
        is_shared = (np.bincount(givers) == panels.sizes[case]) & (panels.sizes[case] > 1)
        by_class = {**figures(cell, len(case)), F.MARKED_BY_ALL: is_shared}
        names = panels.answers.classes[klass]
        yield self._sum(
            View.POOLED, unit[case], by_class, together, True, Share.CLASS, label_a=names
        )

    def _confused(self, panels: Panels, unit: Ints) -> Iterator[pl.DataFrame]:
        """Counts the cases on which two classes were given to one region."""
        paired = panels.paired.where(panels.paired.step == Step.CLASS)
        marks, classes = panels.answers.marks, panels.answers.classes
        ends = np.sort([marks.klass[paired.a], marks.klass[paired.b]], axis=0)
        (unit, a, b), _ = distinct(unit[marks.answer[paired.a]], *ends)
        names = {"label_a": classes[a], "label_b": classes[b]}
        yield self._total(
            View.POOLED, unit, {F.CASES: np.ones(len(a))}, (), Share.CONFUSED, **names
        )

    def _characters(self, panels: Panels, unit: Ints) -> Iterator[pl.DataFrame]:
        """Sums what alpha needs, on the cases whose answers all know the same length of text."""
        _, marks, classes, offsets, lengths = panels.answers
        cases, unit = Groups(panels.case, len(panels.sizes)), unit[np.cumsum(panels.sizes) - 1]
        least, most = (pick(pl.Series(lengths)).to_numpy() for pick in (cases.min, cases.max))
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
        yield self._sum(
            View.POOLED, unit[case], figures, _ALPHA, True, Share.CLASS, label_a=classes[klass]
        )
        terms, number = classes.to_list(), self.comparer.dictionary.number
        bags = [",".join(map(str, sorted(terms[member] for member in each))) for each in sets]
        patterns = pl.Series([number(PATTERN, bag) for bag in bags], dtype=TERM)[by_set.value]
        only = {F.COVERED: by_set.covered}
        yield self._sum(
            View.POOLED, unit[by_set.case], only, (), True, Share.CLASS_SET, label_a=patterns
        )

    def _by_rater(self, panels: Panels, unit: Ints, rater: pl.Series) -> Iterator[pl.DataFrame]:
        marks, agreed = panels.per_couple
        partners = panels.sizes[panels.case] - 1
        figures = {
            F.CASES: partners > 0,
            F.MARKS: (met := panels.per_answer(marks)),
            F.MARKED: met > 0,
            F.AGREED: panels.per_answer(agreed),
            F.OWN: panels.answers.marks.sizes * partners,
        }
        yield self._sum(View.RATER, unit, figures, _F1, False, rater=rater)
        low, high = np.sort([rater.to_numpy()[end] for end in (panels.one, panels.other)], axis=0)
        figures = {
            F.CASES: np.ones(len(marks)),
            F.MARKS: marks,
            F.MARKED: marks > 0,
            F.AGREED: agreed,
            F.DISPUTED: agreed < marks,
        }
        named = {"rater": pl.Series(low), "model": pl.Series(high)}
        yield self._total(View.PAIR, unit[panels.one], figures, _F1, **named)

    def _beside_people(self, sides: "_Sides", rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Sets each model beside the people, on the cases that several of them labelled."""
        is_person = rows["share"].is_null().to_numpy()
        panels = self.comparer.panels(rows.filter(is_person))
        unit, rater = rows["unit"].to_numpy(), rows["rater"]
        case = Groups.by([rows["unit"]]).index
        own, figures = sides.per_answer()
        peers = dict(zip((F.PEERS_MARKS, F.PEERS_AGREED), panels.per_case, strict=True))
        figures = {**figures, **{name: values[case[own]] for name, values in peers.items()}}
        figures = {name: x * (panels.sizes[case[own]] > 1) for name, x in figures.items()}
        yield self._sum(View.PANEL, unit[own], figures, _DIFFERENCE, **sides.named(own))

        # The alternative annotator test scores an answer by its F1 with each remaining person.
        model, person = sides.one, sides.other
        theirs = panels.per_answer(_f1(*panels.per_couple))[(np.cumsum(is_person) - 1)[person]]
        is_tested = (panels.sizes[case[person]] > 1) & rows["is_latest"][model].to_numpy()
        counted = is_tested * sides.share
        outcome = {F.CASES: counted}
        for (wins, losses), fit in {
            (F.WINS, F.LOSSES): _f1(*sides.per_couple()),
            (F.BLANK_WINS, F.BLANK_LOSSES): 1.0 * (sides.marks.sizes[person] == 0),
        }.items():
            lead = np.round(sums(model, fit, rows.height)[model] - fit - theirs, 9)
            outcome |= {wins: counted * (lead >= 0), losses: counted * (lead <= 0)}
        named = {"model": rater[model], "rater": rater[person]}
        yield self._total(View.HELD_OUT, unit[model], outcome, (), **named)

    def _sum(
        self,
        view: View,
        unit: Ints,
        figures: Figures,
        together: Sequence[Sequence[int]],
        by_slice: bool = True,
        share: Share = Share.ALL,
        **names: pl.Series,
    ) -> pl.DataFrame:
        """Adds up rows that each describe a `unit`, by day and by slice."""
        slices = self.slices if by_slice else []
        keys = self.units["day", "weight", "cluster", *slices][unit].with_columns(**names)
        return _keyed(sum_figures(keys, figures, together, slices), view, share)

    def _total(
        self,
        view: View,
        unit: Ints,
        figures: Figures,
        together: Sequence[Sequence[int]],
        share: Share = Share.ALL,
        **names: pl.Series,
    ) -> pl.DataFrame:
        """Adds up such rows for all days and slices together."""
        keys = self.units["weight", "cluster"][unit].with_columns(**names)
        return _keyed(sum_figures(keys, figures, together), view, share)


class _Sides:
    """Answers that are judged, each paired with every answer of a standard on its case."""

    def __init__(self, comparer: Comparer, rows: pl.DataFrame) -> None:
        _, self.marks, self.classes, _, _ = comparer.read(rows["label"])
        case, is_judged = Groups.by([rows["unit"]]).index, rows["share"].is_not_null().to_numpy()
        judged, standard = np.flatnonzero(is_judged), np.flatnonzero(~is_judged)
        one, other = matches(case[judged], case[standard])
        self.one, self.other = judged[one], standard[other]
        self.share = rows["share"][self.one].to_numpy()  # of each couple
        self._keys = rows.select(name for name in ("rater", *_OF_CALLS) if name in rows)
        # A model's calls of one day are one answer, which any one of them stands for.
        alike = Groups.by([rows["unit"][self.one], *self._keys[self.one]])
        self._own = self.one[alike.members().to_numpy()][alike.index]
        paired = pair_marks(self.marks, self.one, self.other, comparer.least_iou)
        self.agreed = paired.where(paired.step == Step.AGREED)

    def named(self, answers: Ints) -> dict[str, pl.Series]:
        """Returns the keys that tell whose some judged answers are."""
        return self._keys[answers].to_dict()

    def per_couple(self) -> tuple[Ints, Ints]:
        """Returns each couple's marks and agreed marks."""
        agreed = 2 * np.bincount(self.agreed.couple, minlength=len(self.one))
        return self.marks.sizes[self.one] + self.marks.sizes[self.other], agreed

    def per_answer(self) -> tuple[Ints, Figures]:
        """Returns the judged answers, and their figures."""
        (own,), row = distinct(self._own)
        of_couples = *self.per_couple(), self.marks.sizes[self.one]
        figures = _retrieval(*(sums(row, each * self.share, len(own)) for each in of_couples))
        return own, {**figures, F.CASES: np.ones(len(own))}

    def per_class(self) -> tuple[tuple[Ints, ...], Figures]:
        """Returns each judged answer with each class that either side used, and their figures."""
        ours, theirs = self.marks.of(self.one), self.marks.of(self.other)
        couple, mark = map(np.concatenate, zip(ours, theirs, self.agreed[:2], strict=True))
        keys, row = distinct(self._own[couple], self.marks.klass[mark])
        parts = np.split(np.arange(len(row)), np.cumsum([len(ours[0]), len(theirs[0])]))
        own, other, agreed = (sums(row[at], self.share[couple[at]], len(keys[0])) for at in parts)
        return keys, _retrieval(own + other, 2 * agreed, own)


def _retrieval(marks: Floats, agreed: Floats, own: Floats) -> Figures:
    return {F.MARKS: marks, F.AGREED: agreed, F.OWN: own, F.MARKED: marks > 0}


def _f1(marks: Ints, agreed: Ints) -> Floats:
    """Returns each couple's F1, which is 1 where neither marked anything."""
    return np.where(marks > 0, agreed / np.maximum(marks, 1), 1)


def _keyed(rows: pl.DataFrame, view: View, share: Share) -> pl.DataFrame:
    constants = {"view": view.value, "share": share.value}
    constants |= {name: 0 for name in NAMES if name not in rows}
    return rows.with_columns(
        *(pl.lit(value, TERM).alias(name) for name, value in constants.items()),
        **{name: True for name in _OF_CALLS[1:] if name not in rows},
    )
