"""What one cell means, once a question's scale has parsed it."""

from typing import NamedTuple

FEW_ROWS = 2  # so few are more likely a mistake than a rater, a class or a kind of answer


class Answer(NamedTuple):
    state: str  # label, abstained or missing
    label: str | None = None
    fault: str | None = None  # why the label is not valid
    is_set: bool = False
    may_be_a_class: bool = False  # `NA`, where the config does not say what it means


class Stray(NamedTuple):
    """A label that is valid by itself, but that the rest of its question shows to be a mistake."""

    question: int  # this and the labels are dictionary numbers
    label: int
    n_rows: int
    meant: int | None = None  # the class that it is a typo of; None for a list among single labels


def are_stray_lists(n_lists: int, n_labels: int) -> bool:
    """Returns whether so few of a question's labels are lists that it does not take sets."""
    return n_lists <= max(FEW_ROWS, n_labels / 1000) and 10 * n_lists <= n_labels


MISSING = Answer("missing")
ABSTAINED = Answer("abstained")


def invalid(fault: str) -> Answer:
    """Returns an answer that gets its row rejected, with `fault` as the reason."""
    return Answer("label", fault=fault)
