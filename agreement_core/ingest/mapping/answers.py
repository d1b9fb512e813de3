"""Turns one cell into an answer to one question: a label, an abstention, a gap or a fault."""

from agreement_core.config import Question
from agreement_core.ingest.readers.cells import value_as_text
from agreement_core.model.answers import MISSING, Answer
from agreement_core.model.scales import scale_for
from agreement_core.model.scales.undeclared import Undeclared
from agreement_core.support.cells import BLANKS, NOT_APPLICABLE, as_literal
from agreement_core.support.normalize import MEMBER_SEPARATOR, fold

_NO_ANSWER = frozenset(map(fold, BLANKS))


class Rubric:
    """Reads the cells of one question.

    Declared labels, blanks and lists are written alike on every scale, so they are recognised
    here. The question's scale parses the rest.
    """

    def __init__(self, name: str, question: Question) -> None:
        self.name, self.classes = name, question.classes
        self._scale = scale = scale_for(name, question)
        self.scale = None if isinstance(scale, Undeclared) else scale.name
        self.takes_numbers = scale.takes_numbers
        # Whether any text becomes a class, so that many different labels suggest a mistake.
        self.takes_any_class = scale.has_classes and not (self.classes or self.takes_numbers)
        self._declared, self._ready = scale.declared, scale.ready_labels

    def read_class(self, name: str) -> Answer:
        """Reads the class of a span or a box, which is never a list or a blank."""
        return self._scale.parse(name.replace(MEMBER_SEPARATOR, " ").strip())

    def read_gap(self, cell: str) -> Answer | None:
        """Returns the gap or the abstention in a cell, or None if it holds a list or a word."""
        answer = None if cell.lstrip().startswith("[") else self.read(cell)
        return answer if answer and answer.state != "label" else None

    def read(self, cell: str | None) -> Answer:
        if cell and self._ready and self._ready.fullmatch(cell):
            return self._declared.get(cell) or Answer("label", cell)
        text = (cell or "").replace(MEMBER_SEPARATOR, " ").strip()
        if self._declared and (declared := self._declared.get(self._scale.identity(text))):
            return declared
        key = fold(text)
        if key in _NO_ANSWER:
            return MISSING
        if key in NOT_APPLICABLE:
            return Answer("missing", may_be_a_class=self.takes_any_class)
        if (members := _listed(text)) is None:
            return self._scale.parse(text)
        if len(members) == 1 and not self._scale.has_sets:
            return self.read(members[0])
        return self._scale.parse_list(members)


def _listed(text: str) -> list[str] | None:
    """Returns the members of a flat list in JSON's or Python's syntax, or None for other text."""
    members = as_literal(text) if text.startswith("[") and text.endswith("]") else None
    if isinstance(members, list) and all(isinstance(m, str | int | float) for m in members):
        return [value_as_text(member) or "" for member in members]
    return None
