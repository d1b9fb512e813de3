"""Sets answers of spans or boxes against a standard: the reference, or the people on the case."""

import numpy as np
import polars as pl

from agreement_core.engine.groups import Groups
from agreement_core.engine.marks.panels import Comparer
from agreement_core.engine.sums import Figures
from agreement_core.model.marks import Figure as F
from agreement_core.stats.arrays import Floats, Ints, distinct, matches, sums
from agreement_core.stats.marks import Step, count_agreed, pair_marks

OF_CALLS = ["day", "is_latest", "ends_week", "ends_month"]  # as in the count table `judged`


class Sides:
    """A batch of answers, in which each with a `share` is paired with all of those without."""

    def __init__(self, comparer: Comparer, rows: pl.DataFrame) -> None:
        _, self.marks, self.classes, _, _ = comparer.read(rows["label"])
        case, is_judged = Groups.by([rows["unit"]]).index, rows["share"].is_not_null().to_numpy()
        judged, standard = np.flatnonzero(is_judged), np.flatnonzero(~is_judged)
        one, other = matches(case[judged], case[standard])
        self.one, self.other = judged[one], standard[other]  # the answers of each couple
        self.share = rows["share"][self.one].to_numpy()
        self._keys = rows.select(name for name in ("rater", *OF_CALLS) if name in rows)
        # A model's calls of one day are one answer, which any one of them stands for.
        days = self._keys.select(pl.col("^(rater|day)$"))[self.one]
        alike = Groups.by([rows["unit"][self.one], *days])
        self._own = self.one[alike.members().to_numpy()][alike.index]
        paired = pair_marks(self.marks, self.one, self.other, comparer.least_iou)
        self._agreed = paired.where(paired.step == Step.AGREED)

    def named(self, answers: Ints) -> dict[str, pl.Series]:
        """Returns the keys that tell whose some judged answers are."""
        return self._keys[answers].to_dict()

    def per_couple(self) -> tuple[Ints, Ints]:
        """Returns each couple's marks and agreed marks."""
        return count_agreed(self.marks, self.one, self.other, self._agreed)

    def per_answer(self) -> tuple[Ints, Figures]:
        """Returns the judged answers, and their figures."""
        (own,), row = distinct(self._own)
        of_couples = *self.per_couple(), self.marks.sizes[self.one]
        figures = _retrieval(*(sums(row, each * self.share, len(own)) for each in of_couples))
        return own, {**figures, F.CASES: np.ones(len(own))}

    def per_class(self) -> tuple[tuple[Ints, ...], Figures]:
        """Returns each judged answer with each class that either side used, and their figures."""
        ours, theirs = self.marks.of(self.one), self.marks.of(self.other)
        couple, mark = map(np.concatenate, zip(ours, theirs, self._agreed[:2], strict=True))
        keys, row = distinct(self._own[couple], self.marks.klass[mark])
        parts = np.split(np.arange(len(row)), np.cumsum([len(ours[0]), len(theirs[0])]))
        own, other, agreed = (sums(row[at], self.share[couple[at]], len(keys[0])) for at in parts)
        return keys, _retrieval(own + other, 2 * agreed, own)


def _retrieval(marks: Floats, agreed: Floats, own: Floats) -> Figures:
    return {F.MARKS: marks, F.AGREED: agreed, F.OWN: own, F.MARKED: marks > 0}
