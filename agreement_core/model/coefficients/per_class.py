"""The coefficients that describe one class against the rest, and exist for nothing else."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from agreement_core.model.coefficients.base import (
    Coefficient,
    Number,
    Rows,
    each_label_once,
    register,
)
from agreement_core.model.coefficients.worked import PairTable, Step, figure
from agreement_core.stats import one_vs_rest
from agreement_core.stats.arrays import Ints


class ClassRatio(Coefficient):
    """A ratio of counts in the two-by-two table of one class."""

    words: ClassVar[str]
    figures: ClassVar[str]  # a template over `both`, `row`, `column` and `total`

    def steps(self, number: Number, table: PairTable | None) -> Iterator[Step]:
        filled_in = None
        if table:
            row, column = table.a == 0, table.b == 0
            parts = {"both": row & column, "row": row, "column": column}
            totals = {name: figure(table.counts_for[cells].sum()) for name, cells in parts.items()}
            filled_in = self.figures.format(**totals, total=figure(table.total))
        yield Step(self.name, self.words, filled_in, figure(number["value"]))


@register
class SpecificAgreement(ClassRatio):
    name, title = "specific_agreement", "Specific agreement"
    published = Rows.POOLED_BY_CLASS
    formula = staticmethod(one_vs_rest.specific_agreement)
    words, figures = "pairs in which both gave the class / its row total", "{both} / {row}"

    def pair_divisor(self, r: Ints) -> tuple[Ints, str]:
        return np.ones_like(r), ""


@register
class Prevalence(ClassRatio):
    name, title = "prevalence", "Prevalence"
    published = Rows.POOLED_BY_CLASS
    formula = staticmethod(one_vs_rest.prevalence)
    words, figures = "the class's row total / the grand total", "{row} / {total}"

    def pair_divisor(self, r: Ints) -> tuple[Ints, str]:
        return each_label_once(r)


@register
class Precision(ClassRatio):
    name, title = "precision", "Precision"
    published = Rows.STANDARD_BY_CLASS
    formula = staticmethod(one_vs_rest.precision)
    words, figures = "both gave the class / its row total", "{both} / {row}"


@register
class Recall(ClassRatio):
    name, title = "recall", "Recall"
    published = Rows.STANDARD_BY_CLASS
    formula = staticmethod(one_vs_rest.recall)
    words, figures = "both gave the class / its column total", "{both} / {column}"


@register
class F1(ClassRatio):
    name, title = "f1", "F1"
    published = Rows.STANDARD_BY_CLASS
    formula = staticmethod(one_vs_rest.f1)
    words = "2 × both gave the class / (its row total + its column total)"
    figures = "2 × {both} / ({row} + {column})"
