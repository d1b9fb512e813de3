"""The coefficient that only boxes have. Spans and boxes share the names of their others."""

from collections.abc import Iterator

from agreement_core.model.coefficients.base import Coefficient, Number, register
from agreement_core.model.coefficients.worked import PairTable, Step, figure
from agreement_core.stats.coefficients import Ratings, Statistic


@register
class MeanIou(Coefficient):
    name, title = "mean_iou", "Mean IoU"

    @staticmethod
    def formula(ratings: Ratings) -> Statistic:
        raise TypeError("Mean IoU comes from the sums of marks, and not from labels.")

    def steps(self, number: Number, table: PairTable | None) -> Iterator[Step]:
        words = "the sum of shared area / joint area over the agreed pairs / those pairs"
        yield Step(self.name, words, None, figure(number["value"]))

    def title_with(self, weights: str) -> str:
        return self.title
