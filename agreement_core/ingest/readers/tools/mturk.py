"""Reads the results of an Amazon Mechanical Turk batch."""

import json
from typing import Any, ClassVar

import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.ingest.readers.objects import Object, TextColumns
from agreement_core.ingest.readers.tools.crowd import CrowdReader
from agreement_core.ingest.readers.tools.tasks import unscored
from agreement_core.model.records import ROW_NUMBER
from agreement_core.support.normalize import fold

_FORM = "taskanswers"  # the one answer of a form made of Crowd HTML Elements
_CLASSIFIED = ("label", "labels")  # where a classifier element puts its answer


class MTurk(CrowdReader):
    name = format = "mturk"
    field_names: ClassVar = {"hitid": "case_id", "workerid": "rater", "submittime": "labelled_at"}
    prefixes = ("input.", "answer.")
    header_names = ("hitid", "workerid")
    worker = "workerid"
    status = "assignmentstatus"
    inputs, answers = prefixes
    changing = ("approv", "reject", "lifetime", "last", "requesterfeedback", "numberofsimilar")

    def answer_columns(self, table: pl.DataFrame) -> tuple[list[pl.Series], list[str]]:
        """Also unpacks `Answer.taskAnswers`, whose JSON has an answer for each form element."""
        columns, notes = super().answer_columns(table)
        cells = next((column for column in columns if fold(column.name) == _FORM), None)
        if cells is None:
            return columns, notes
        forms = list(map(_form, table[ROW_NUMBER], cells))
        elements = [(name, value) for form in forms for name, value in form.items()]
        drawn = {name for name, value in elements if _is_drawn(value)}
        several = {name for name, value in elements if len(_ticked(value) or ()) > 1}
        answers = TextColumns()
        answers.add(
            [
                {name: _label(v, name in several) for name, v in form.items() if name not in drawn}
                for form in forms
            ]
        )
        return [*(c for c in columns if c is not cells), *answers.columns()], unscored(drawn)


READERS = [MTurk()]


def _form(row: int, cell: str | None) -> Object:
    """Parses a cell of `Answer.taskAnswers`, which is a JSON list of one object."""
    try:
        return {name: value for form in json.loads(cell or "[]") for name, value in form.items()}
    except (AttributeError, TypeError, ValueError, RecursionError):
        raise RefusedFileError(
            f"Row {row}: 'Answer.taskAnswers' is not the JSON that MTurk writes. Download the "
            'results again, or read them with format = "table" and a `query`.'
        ) from None


def _ticked(value: Any) -> list[str] | None:
    """Returns the ticked options of a group of boxes or radio buttons; None for anything else."""
    if isinstance(value, dict) and value and all(isinstance(on, bool) for on in value.values()):
        return [option for option, on in value.items() if on]
    return None


def _is_drawn(value: Any) -> bool:
    """Tells whether an element's answer is boxes, spans or the like, and not a label."""
    if isinstance(value, dict):
        return bool(value) and _ticked(value) is None and value.keys().isdisjoint(_CLASSIFIED)
    return isinstance(value, list) and any(isinstance(member, dict | list) for member in value)


def _label(value: Any, takes_several: bool) -> Any:
    """Returns one element's answer as a label, a list of labels, or None."""
    if not isinstance(value, dict):
        return value
    if (ticked := _ticked(value)) is None:
        return next((value[key] for key in _CLASSIFIED if key in value), None)
    if len(value) == 1 and not takes_several:  # a lone checkbox answers yes or no
        return bool(ticked)
    return ticked if takes_several else next(iter(ticked), None)
