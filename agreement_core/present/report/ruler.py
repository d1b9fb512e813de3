"""The one axis that a question's interval plots share."""

from collections.abc import Iterable

import leather


class Ruler:
    """From 0 to 1, or from below 0 if a value is. Intervals that reach further are cut off."""

    def __init__(self, values: Iterable[float]) -> None:
        lowest = min(values, default=0)
        self._low = 0 if lowest > -0.005 else -0.5 if lowest >= -0.5 else -1
        self._scale = leather.Linear(self._low, 1)
        self.ticks = [tick for tick in (-1, -0.5, 0, 0.5, 1) if tick >= self._low]

    def at(self, value: float) -> str:
        """As a share of the width, so that a plot fits any screen."""
        return f"{self._scale.project(max(value, self._low), 0, 100):.1f}%"
