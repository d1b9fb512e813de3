"""Coefficients: one class for each value of the column `metric`, found by that name.

Each holds its formula, its title, the rows that publish it, and the steps that `explain` prints.
"""

from collections.abc import Mapping
from typing import Any

# Importing a file registers its coefficients.
from agreement_core.model.coefficients import marks, overall, per_class, whole_panel  # noqa: F401
from agreement_core.model.coefficients.base import COEFFICIENTS, Coefficient, Rows

__all__ = ["COEFFICIENTS", "Coefficient", "Rows", "coefficient"]


def coefficient(row: Mapping[str, Any]) -> str:
    """Returns the title of a result row's `metric` and `weights`: "Cohen's kappa (linear)"."""
    found = COEFFICIENTS.get(row["metric"])  # reviews also report figures that are no coefficient
    return found.title_with(row["weights"]) if found else str(row["metric"])
