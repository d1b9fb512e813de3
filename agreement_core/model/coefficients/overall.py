"""Raw agreement, and the coefficients that correct it for chance."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from agreement_core.model.coefficients.base import (
    Coefficient,
    Number,
    Rows,
    each_label_once,
    register,
)
from agreement_core.model.coefficients.worked import PairTable, Step, figure, written_sum
from agreement_core.stats import coefficients as formulas
from agreement_core.stats.arrays import Ints

_POOLED = Rows.POOLED | Rows.POOLED_BY_CLASS
_OBSERVED_WITHOUT_TABLE = "1 − the mean distance between two labels on the same case"
_EXPECTED_WITHOUT_TABLE = "1 − the mean distance between two labels from any cases"


class Uncorrected(Coefficient):
    """A coefficient that is the observed agreement itself."""

    def steps(self, number: Number, table: PairTable | None) -> Iterator[Step]:
        yield Step(self.name, *_observed(table), figure(number["value"]))


class ChanceCorrected(Coefficient):
    """A coefficient of the form (observed − expected) / (1 − expected)."""

    @abstractmethod
    def expected(self, table: PairTable) -> tuple[str, str | None]:
        """Returns the formula of the agreement expected by chance, in words and in figures."""

    def steps(self, number: Number, table: PairTable | None) -> Iterator[Step]:
        if table and number["expected"] is None:
            yield Step(self.name, *_observed(table), figure(number["value"]))
            return
        expected = self.expected(table) if table else (_EXPECTED_WITHOUT_TABLE, None)
        yield Step("observed", *_observed(table), figure(number["observed"]))
        yield Step("expected", *expected, figure(number["expected"]))
        yield chance_correction(number)


@register
class PercentAgreement(Uncorrected):
    name, title, weighted_title = "percent_agreement", "Raw agreement", "Weighted agreement"
    published = _POOLED
    formula = staticmethod(formulas.percent_agreement)


@register
class KrippendorffAlpha(ChanceCorrected):
    name, title = "krippendorff_alpha", "Krippendorff's alpha"
    published = _POOLED
    formula = staticmethod(formulas.krippendorff_alpha)

    def pair_divisor(self, r: Ints) -> tuple[Ints, str]:
        return each_label_once(r)

    def expected(self, table: PairTable) -> tuple[str, str]:
        words, figures = _product_of_margins(table)
        n = round((table.n / (table.panel_size - 1)).sum())
        return f"1 − (1 − {words}) × labels / (labels − 1)", f"1 − (1 − {figures}) × {n} / {n - 1}"


@register
class FleissKappa(ChanceCorrected):
    name, title = "fleiss_kappa", "Fleiss' kappa"
    published = _POOLED
    formula = staticmethod(formulas.fleiss_kappa)

    def expected(self, table: PairTable) -> tuple[str, str]:
        return _product_of_margins(table)


@register
class GwetAc(ChanceCorrected):
    name, title, weighted_title = "gwet_ac", "Gwet's AC1", "Gwet's AC2"
    published = _POOLED
    formula = staticmethod(formulas.gwet_ac)

    def expected(self, table: PairTable) -> tuple[str, str]:
        if (q := table.n_classes) < 2:
            return BrennanPrediger().expected(table)
        shares = table.margin(table.a).amount[table.used]
        diversity = f"1 − {written_sum(shares, shares)} / {figure(table.total)}²"
        return (
            "Σ weights / (classes × (classes − 1)) × (1 − Σ row total² / the grand total²)",
            f"{_summed_weights(table)} / ({q} × {q - 1}) × ({diversity})",
        )


@register
class BrennanPrediger(ChanceCorrected):
    name, title = "brennan_prediger", "Brennan-Prediger coefficient"
    published = _POOLED
    formula = staticmethod(formulas.brennan_prediger)

    def expected(self, table: PairTable) -> tuple[str, str]:
        return "Σ weights / classes²", f"{_summed_weights(table)} / {table.n_classes}²"


@register
class Accuracy(Uncorrected):
    name, title = "accuracy", "Accuracy"
    published, takes_weights = Rows.STANDARD, False
    formula = staticmethod(formulas.accuracy)


@register
class CohenKappa(ChanceCorrected):
    name, title = "cohen_kappa", "Cohen's kappa"
    published = Rows.PAIRS | Rows.PAIRS_BY_CLASS | Rows.STANDARD
    formula = staticmethod(formulas.cohen_kappa)

    def expected(self, table: PairTable) -> tuple[str, str]:
        return _product_of_margins(table)


def chance_correction(number: Number) -> Step:
    """Returns the last step of a coefficient, which combines `observed` and `expected`."""
    observed, expected = figure(number["observed"]), figure(number["expected"])
    return Step(
        number["metric"],
        "(observed − expected) / (1 − expected)",
        f"({observed} − {expected}) / (1 − {expected})",
        figure(number["value"]),
    )


def _observed(table: PairTable | None) -> tuple[str, str | None]:
    """Returns the formula of the observed agreement, in words and in figures."""
    if table is None:
        return _OBSERVED_WITHOUT_TABLE, None
    credit, total = table.credit(table.a, table.b), figure(table.total)
    if table.is_nominal:
        diagonal = np.bincount(table.a, table.counts_for * credit, len(table.labels))[table.used]
        return "the diagonal / the grand total", f"{written_sum(diagonal)} / {total}"
    weights, cell = np.unique(credit.round(12), return_inverse=True)
    earned = written_sum(weights[::-1], np.bincount(cell, table.counts_for)[::-1])
    return "Σ weight × cell / the grand total", f"{earned} / {total}"


def _product_of_margins(table: PairTable) -> tuple[str, str]:
    """Returns the chance that a label from the rows agrees with one from the columns, as text."""
    rows = table.margin(table.a).amount
    credited = table.total - table.distance.to_row(table.margin(table.b))
    column = "column total" if table.is_nominal else "(Σ weight × column total)"
    return (
        f"Σ row total × {column} / the grand total²",
        f"{written_sum(rows[table.used], credited[table.used])} / {figure(table.total)}²",
    )


def _summed_weights(table: PairTable) -> str:
    """Returns the sum of the agreement weights over all pairs of classes."""
    q = table.n_classes
    return figure(q if table.is_nominal else q * q * (1 - table.distance.mean))
