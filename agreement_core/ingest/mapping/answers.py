"""What one cell answers to one question."""

import ast
import json
from typing import NamedTuple

from agreement_core.config import Question
from agreement_core.ingest.mapping.text import BLANKS, NOT_APPLICABLE, as_number, quoted
from agreement_core.ingest.readers.cells import value_as_text
from agreement_core.support.normalize import FOLDED_NUMBER, MEMBER_SEPARATOR, fold

_NO_ANSWER = frozenset(map(fold, BLANKS))
_SPREADSHEET_ERRORS = frozenset({"#value!", "#ref!", "#div/0!", "#name?", "#num!", "#null!"})


class Answer(NamedTuple):
    state: str
    label: str | None = None
    fault: str | None = None  # why the label is not valid
    is_set: bool = False
    may_be_a_class: bool = False  # `NA`, where the config does not say what it means


MISSING = Answer("missing")
ABSTAINED = Answer("abstained")


class Rubric:
    """Reads the cells of one question by what the config declares of it."""

    def __init__(self, name: str, question: Question) -> None:
        self.name = name
        self.scale = question.scale or ("multilabel" if question.separator else None)
        self.separator = question.separator or "|"
        self.classes = {fold(label): label for label in question.classes}
        self.takes_numbers = self.scale in ("interval", "ratio") or (
            self.scale == "ordinal" and not self.classes
        )
        self._takes_any_number = self.takes_numbers and not self.classes
        self._declared = {
            **{key: self._of_class(label) for key, label in self.classes.items()},
            **dict.fromkeys(map(fold, question.missing), MISSING),
            **dict.fromkeys(map(fold, question.abstain), ABSTAINED),
        }

    def read(self, cell: str | None) -> Answer:
        is_plain = self._takes_any_number and cell and FOLDED_NUMBER.fullmatch(cell)
        if cell and is_plain and (cell[0] != "-" or self.scale != "ratio"):
            return self._declared.get(cell) or Answer("label", cell)
        text = (cell or "").replace(MEMBER_SEPARATOR, " ").strip()
        key = fold(text)
        if key in self._declared:
            return self._declared[key]
        if key in _NO_ANSWER:
            return MISSING
        if key in NOT_APPLICABLE:
            return Answer("missing", may_be_a_class=not (self.classes or self.takes_numbers))
        if (listed := _listed(text)) is not None:
            return self._of_list(listed)
        if self.scale == "multilabel":
            return self._of_members(text.split(self.separator))
        return self._of_one(text)

    def _of_class(self, label: str) -> Answer:
        return Answer("label", label, is_set=self.scale == "multilabel")

    def _of_list(self, members: list[str]) -> Answer:
        if len(members) == 1 and self.scale != "multilabel":
            return self.read(members[0])
        if self.scale in (None, "multilabel"):
            return self._of_members(members)
        if not members:
            return MISSING
        return _invalid(f'several labels, but the scale is {self.scale}; set scale = "multilabel"')

    def _of_members(self, cells: list[str]) -> Answer:
        members: dict[str, str] = {}
        for text in filter(None, (cell.replace(MEMBER_SEPARATOR, " ").strip() for cell in cells)):
            answer = self._declared.get(fold(text)) or self._of_one(text)
            if answer.label is not None:
                members.setdefault(fold(answer.label), answer.label)
            elif answer.fault or answer is ABSTAINED or len(cells) == 1:
                return answer
        label = MEMBER_SEPARATOR.join(members[key] for key in sorted(members))
        return Answer("label", label, is_set=True)

    def _of_one(self, text: str) -> Answer:
        if self.classes:
            if declared := self._declared.get(as_number(text) or fold(text)):
                return declared
            return _invalid(
                f"label {quoted(text)} is not in `classes` of '{self.name}'; mend it, or list it "
                "in `classes`, `missing` or `abstain`"
            )
        if self.takes_numbers:
            return self._of_number(text)
        if text.startswith(('{"', '[{"', "[[")):
            return _invalid(f"label {quoted(text)} is nested JSON; pick the label with `query`")
        if text.casefold() in _SPREADSHEET_ERRORS:
            return _invalid(f"label {quoted(text)} is a spreadsheet's error; mend its formula")
        return Answer("label", text)

    def _of_number(self, text: str) -> Answer:
        number = as_number(text)
        if number is None:
            remedy = (
                "list the grades in order in `classes`"
                if self.scale == "ordinal"
                else "list it in `missing` or `abstain` if it is no answer"
            )
            return _invalid(
                f"label {quoted(text)} is not a number, and '{self.name}' is {self.scale}; {remedy}"
            )
        if self.scale == "ratio" and number.startswith("-"):
            return _invalid(f'label {quoted(text)} is below zero; that needs scale = "interval"')
        return self._declared.get(number) or Answer("label", number)


def _invalid(fault: str) -> Answer:
    return Answer("label", fault=fault)


def _listed(text: str) -> list[str] | None:
    """The members of a flat list, as JSON or Python writes one."""
    if not (text.startswith("[") and text.endswith("]")):
        return None
    for parse in (json.loads, ast.literal_eval):
        try:
            members = parse(text)
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            continue
        if isinstance(members, list) and all(isinstance(m, str | int | float) for m in members):
            return [value_as_text(member) or "" for member in members]
    return None
