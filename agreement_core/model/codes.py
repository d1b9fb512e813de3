"""The small integers that stand for roles, states, comparisons and bases in stored rows."""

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


def names(codes: type[IntEnum]) -> list[str]:
    """The published names, each at the position of its code."""
    return [code.name.lower() for code in codes]
