"""The small integers that stand for roles, states, bases and the like in stored rows."""

from enum import IntEnum

from agreement_core.model.labels import ROLE, STATE


class Role:
    INDEPENDENT, DISCUSSED, TIEBREAK, MODEL, REFERENCE, GROUND_TRUTH = range(len(ROLE.categories))


class LabelState:
    LABEL, ABSTAINED, MISSING, UNLABELLED = range(len(STATE.categories))


class Comparison(IntEnum):
    INDEPENDENT = 0
    CURRENT = 1
    REFERENCE = 2


class Basis(IntEnum):
    REFERENCE = 0
    UNANIMOUS = 1
    MAJORITY = 2
    SINGLE = 3
    UNRESOLVED = 4
    UNLABELLED = 5
    MEAN = 6
    WITHHELD = 7


class Status(IntEnum):
    """What became of a label."""

    COUNTED = 0
    REVISED = 1
    CONFLICT = 2
    MISSING = 3
    ABSTAINED = 4
    OUTRANKED = 5
    EXCLUDED = 6


class WithheldBy(IntEnum):
    """Why a label has no vote."""

    EXCLUSION = 0
    REVIEW = 1
    COPY = 2


def names(codes: type[IntEnum]) -> list[str]:
    """The published names, each at the position of its code."""
    return [code.name.lower() for code in codes]
