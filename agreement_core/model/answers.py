"""What one cell means, once a question's scale has parsed it."""

from typing import NamedTuple


class Answer(NamedTuple):
    state: str  # label, abstained or missing
    label: str | None = None
    fault: str | None = None  # why the label is not valid
    is_set: bool = False
    may_be_a_class: bool = False  # `NA`, where the config does not say what it means


MISSING = Answer("missing")
ABSTAINED = Answer("abstained")


def invalid(fault: str) -> Answer:
    """Returns an answer that gets its row rejected, with `fault` as the reason."""
    return Answer("label", fault=fault)
