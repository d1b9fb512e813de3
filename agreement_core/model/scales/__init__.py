"""Scales: the kinds of answer that a question can take, one in each file.

Code elsewhere never tests a scale's name. It asks the scale how to parse a cell, when two labels
are the same, how far apart they are, and which numbers to publish.
"""

from collections.abc import Sequence

from agreement_core.model.scales.base import SCALES, Measure, Scale, Settings

# The registry: importing a file registers its scale. Messages list the names in this order.
# isort: off
from agreement_core.model.scales import nominal
from agreement_core.model.scales import ordinal  # noqa: F401
from agreement_core.model.scales import interval  # noqa: F401
from agreement_core.model.scales import ratio  # noqa: F401
from agreement_core.model.scales import multilabel
from agreement_core.model.scales import marks  # noqa: F401

# isort: on
from agreement_core.model.scales.undeclared import Undeclared

__all__ = ["SCALES", "Measure", "Scale", "Settings", "default_name", "implies_order", "scale_for"]


def scale_for(question: str, settings: Settings, seen: Sequence[str] = ()) -> Scale:
    """Returns the scale of a question. `seen` holds the distinct labels given, once known."""
    if settings.scale is None and not settings.separator:
        return Undeclared(question, settings, seen)
    return SCALES[settings.scale or default_name(has_sets=True)].create(question, settings, seen)


def default_name(has_sets: bool) -> str:
    """Returns the name of the scale that a question gets when the config names none."""
    return multilabel.Multilabel.name if has_sets else nominal.Nominal.name


def implies_order(weights: str) -> bool:
    """Returns whether only ordered scales have the weights of this name."""
    return all(scale.is_ordered for scale in SCALES.values() if weights in scale.weightings)
