"""The nominal scale: one of some classes that have no order."""

from agreement_core import limits
from agreement_core.model.scales.base import Measure, Scale, register


@register
class Nominal(Scale):
    name = "nominal"
    max_labels = limits.MAX_CLASSES

    def headline(self, n_raters: int) -> Measure:
        return Measure("cohen_kappa") if n_raters == 2 else super().headline(n_raters)
