"""Conger's kappa and the intraclass correlations (ICCs).

These need to know which rater gave each label. That is counted for the whole population only, so
slices and classes have none of them.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar

from agreement_core.model.coefficients.base import Coefficient, Number, Rows, register
from agreement_core.model.coefficients.overall import ChanceCorrected, chance_correction
from agreement_core.model.coefficients.worked import PairTable, Step, figure
from agreement_core.stats import icc
from agreement_core.stats.arrays import Floats
from agreement_core.stats.coefficients import Ratings, Statistic, SumCases, conger_kappa
from agreement_core.stats.counts import CountMatrix, GroupedCounts
from agreement_core.stats.distances import Distance
from agreement_core.stats.intervals import Numbers, evaluate


@dataclass(frozen=True)
class WholePanel:
    """The compared cases of the whole population as one group, and what each rater gave."""

    compared: GroupedCounts
    n_raters: int
    # Given r, returns a row for each rater: their labels on the cases with at least r raters.
    labels_by_rater: Callable[[int], CountMatrix]
    sum_cases: SumCases
    span: float  # the highest score minus the lowest, on a numeric scale

    @cached_property
    def anova(self) -> icc.Anova:
        return icc.anova(self.compared, self.sum_cases(self.compared.panel), self.span)

    @cached_property
    def complete(self) -> GroupedCounts:
        """The cases that every rater labelled."""
        return self.compared.where(self.compared.size == self.n_raters)

    @cached_property
    def complete_anova(self) -> tuple[icc.Anova, Floats]:
        """The analysis of variance of the `complete` cases, and each rater's mean on them."""
        by_rater = self.labels_by_rater(max(self.n_raters, 2))
        anova = icc.anova(self.complete, self.sum_cases(self.complete.panel), self.span)
        return anova, self.sum_cases(by_rater)["mean"]


class WholePanelCoefficient(Coefficient):
    """A coefficient that is computed by `estimate`, since `Ratings` does not say who gave what."""

    published = Rows.WHOLE_PANEL
    ci_method: ClassVar[str] = "beta"
    needs_names: ClassVar[bool] = True  # whether it follows each rater across cases

    @staticmethod
    def formula(ratings: Ratings) -> Statistic:
        raise TypeError("This coefficient needs a WholePanel. Call `estimate`.")

    @abstractmethod
    def estimate(
        self, panel: WholePanel, distances: list[Distance]
    ) -> tuple[GroupedCounts, list[Numbers]]:
        """Returns the cases that the coefficient rests on, and its value under each distance."""


@register
class CongerKappa(WholePanelCoefficient, ChanceCorrected):
    name, title = "conger_kappa", "Conger's kappa"

    def estimate(
        self, panel: WholePanel, distances: list[Distance]
    ) -> tuple[GroupedCounts, list[Numbers]]:
        formula = partial(conger_kappa, panel.labels_by_rater(2))
        return panel.compared, evaluate(panel.compared, [(formula, each) for each in distances])

    def expected(self, table: PairTable) -> tuple[str, None]:
        return "Cohen's, from each rater's own class shares, averaged over pairs of raters", None


class Icc(WholePanelCoefficient):
    """An intraclass correlation, in one of the forms of Shrout and Fleiss."""

    takes_weights, needs_numbers, ci_method = False, True, "f"
    of_mean: ClassVar[bool] = False  # whether it describes the raters' mean score, or one rater's
    error: ClassVar[str]  # what the form counts as error

    @abstractmethod
    def correlations(self, panel: WholePanel) -> tuple[GroupedCounts, tuple[Numbers, Numbers]]:
        """Returns the cases used, with the ICC of one rater and that of the raters' mean."""

    def estimate(
        self, panel: WholePanel, distances: list[Distance]
    ) -> tuple[GroupedCounts, list[Numbers]]:
        cases, (single, mean) = self.correlations(panel)
        return cases, [mean if self.of_mean else single]

    def steps(self, number: Number, table: PairTable | None) -> Iterator[Step]:
        error = self.error + (", over raters a case" if self.of_mean else "")
        observed, expected = figure(number["observed"]), figure(number["expected"])
        yield Step("observed", f"1 − 2 × error / range², where error is {error}", None, observed)
        yield Step("expected", "1 − 2 × (error + the variance of cases) / range²", None, expected)
        yield chance_correction(number)


@register
class Icc1(Icc):
    name, title = "icc_1", "ICC(1,1)"
    error = "the variance within cases"
    needs_names = False

    def correlations(self, panel: WholePanel) -> tuple[GroupedCounts, tuple[Numbers, Numbers]]:
        return panel.compared, icc.one_way(panel.anova)


@register
class Icc1Mean(Icc1):
    name, title, of_mean = "icc_1_k", "ICC(1,k)", True


@register
class Icc2(Icc):
    name, title = "icc_2", "ICC(2,1)"
    error = "the variance of raters' offsets plus the residual variance"

    def correlations(self, panel: WholePanel) -> tuple[GroupedCounts, tuple[Numbers, Numbers]]:
        return panel.complete, icc.two_way(*panel.complete_anova, absolute=True)


@register
class Icc2Mean(Icc2):
    name, title, of_mean = "icc_2_k", "ICC(2,k)", True


@register
class Icc3(Icc):
    name, title = "icc_3", "ICC(3,1)"
    error = "the residual variance, without raters' offsets"

    def correlations(self, panel: WholePanel) -> tuple[GroupedCounts, tuple[Numbers, Numbers]]:
        return panel.complete, icc.two_way(*panel.complete_anova, absolute=False)


@register
class Icc3Mean(Icc3):
    name, title, of_mean = "icc_3_k", "ICC(3,k)", True
