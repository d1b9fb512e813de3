"""Checks on one file's cells taken together, which no single row would fail."""

from collections.abc import Iterator

from agreement_core.checks.evidence import ENOUGH_CASES, Answers, FileEvidence
from agreement_core.checks.likeness import (
    FEW_VALUES,
    MOST_CLASSES_COMPARED,
    joined_labels,
    likely_typos,
    looks_like_prose,
)
from agreement_core.errors import nearest
from agreement_core.limits import MAX_QUESTIONS
from agreement_core.model.notes import Note
from agreement_core.support.cells import quoted

_TOPIC = "file"


def absent_questions(file: FileEvidence) -> Iterator[Note]:
    """Finds names in `questions` that no row has. If that is all of them, the file is refused."""
    say = Note.refusal if len(file.absent) == file.n_wanted else Note
    for name in file.absent:
        hint = nearest(name, file.questions)
        yield say(_TOPIC, f"It has no question '{name}'. {hint} Fix `questions` or `columns`.")


def texts_as_questions(file: FileEvidence) -> Iterator[Note]:
    if file.n_text_questions:
        yield Note.refusal(
            _TOPIC,
            f"Its column `question` has {file.n_text_questions:,} values, so it does not name what "
            f"the raters were asked (the limit is {MAX_QUESTIONS:,}). If it is the case's text, "
            'use columns = { text = "question" }. If those are questions, list them in '
            "`questions`.",
        )


def free_text(file: FileEvidence) -> Iterator[Note]:
    """Refuses a file of nothing but free text. A comment box beside real questions is usual."""
    prose = [answers for answers in file.answers if _is_free_text(answers)]
    for answers in prose if len(prose) == len(file.answers) else ():
        yield Note.refusal(
            _TOPIC,
            f"The labels of '{answers.question}' look like free text: {len(answers.labels):,} "
            f"different ones in {answers.uses().total():,}. Choose the labels with `columns` or "
            f"`questions`, or if these are classes list them in `classes` under {answers.section}.",
        )


def class_or_gap(file: FileEvidence) -> Iterator[Note]:
    for answers in file.answers:
        if (cell := answers.class_or_gap) and not _is_free_text(answers):
            yield Note.refusal(
                _TOPIC,
                f"Row {cell.row_number}: among words, '{cell.text}' could be a class or a gap. "
                f'Under {answers.section} set missing = ["{cell.text}"], or list it with the '
                "others in `classes`.",
            )


def empty_lists(file: FileEvidence) -> Iterator[Note]:
    for answers in file.answers:
        remedy = f'If it means unlabelled, set missing = ["[]"] under {answers.section}'
        if answers.n_empty_lists >= ENOUGH_CASES:
            yield Note.refusal(
                _TOPIC,
                f"No answer to '{answers.question}' has two labels, so `[]` could be an answer or "
                f'a gap. {remedy}; if it means that no class applies, set scale = "multilabel".',
            )
        elif answers.n_empty_lists:
            read = f"`[]` in '{answers.question}' is read as the answer that no class applies."
            yield Note(_TOPIC, f"{read} {remedy}.")


def thousands_or_decimals(file: FileEvidence) -> Iterator[Note]:
    cells = [*(answers.ambiguous_number for answers in file.answers), file.ambiguous_weight]
    for cell in filter(None, cells):
        yield Note.refusal(
            _TOPIC,
            f"Row {cell.row_number}: the mark in '{cell.text}' could set off thousands or "
            "decimals. Save the numbers without thousands marks and with a decimal point, or "
            "`replace` the mark in a `query`.",
        )


def typos(file: FileEvidence) -> Iterator[Note]:
    for answers in file.answers:
        if answers.takes_any_class and len(answers.labels) <= MOST_CLASSES_COMPARED:
            for typed, meant in likely_typos(answers.uses()).items():
                yield Note(
                    _TOPIC,
                    f"{quoted(typed)} counts as a class of its own, but may be a typo for "
                    f"{quoted(meant)}. Fix it, or list the real ones in `classes` under "
                    f"{answers.section}.",
                )


def _is_free_text(answers: Answers) -> bool:
    labels = answers.labels
    if not answers.takes_any_class or len(labels) < FEW_VALUES:
        return False
    # The count takes a pass over the rows, so first see whether any count would do.
    return (
        looks_like_prose(labels, len(labels))
        and looks_like_prose(labels, answers.uses().total())
        and not joined_labels(labels)
    )
