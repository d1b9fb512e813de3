"""The names that `ingest.infer` takes from `checks.likeness`."""

from agreement_core.checks.likeness import (
    FEW_VALUES,
    GRADES,
    are_grades,
    joined_labels,
    likely_typos,
    looks_like_prose,
)

__all__ = [
    "FEW_VALUES",
    "GRADES",
    "are_grades",
    "joined_labels",
    "likely_typos",
    "looks_like_prose",
]
