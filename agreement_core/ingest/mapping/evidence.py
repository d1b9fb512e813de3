"""Gathers what the checks on one file need to know of its rows, and runs them."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache

import polars as pl

from agreement_core import checks
from agreement_core.checks.evidence import Answers, Cell, FileEvidence
from agreement_core.checks.likeness import FEW_VALUES
from agreement_core.config import Config
from agreement_core.ingest.mapping.answers import Rubric
from agreement_core.ingest.mapping.distinct import Distinct, distinct
from agreement_core.ingest.mapping.labels import Reading, question_keys, question_name
from agreement_core.ingest.mapping.text import doubtful_number
from agreement_core.limits import MAX_QUESTIONS
from agreement_core.model.notes import Note
from agreement_core.model.records import MULTILABEL, ROW_NUMBER
from agreement_core.support.cells import as_number
from agreement_core.support.normalize import fold


def check_file(
    kept_questions: tuple[str, ...],
    readings: Distinct[Reading],
    rows: pl.DataFrame,
    fields: pl.DataFrame,
    config: Config,
) -> list[Note]:
    """Returns the notes on one file's rows taken together, and any reasons to refuse it."""
    indices: dict[Rubric, list[int]] = defaultdict(list)
    for index, reading in enumerate(readings.values):
        indices[reading.rubric].append(index)
    are_texts = _questions_are_texts(len(indices), rows, are_named=bool(kept_questions))
    # One pass over the rows serves every question, and is made only if one of them asks.
    tally = cache(lambda: dict(readings.places.value_counts().iter_rows()))
    wanted = kept_questions if fields.height else ()
    held = distinct(fields, "question").map(question_name).values if wanted else []
    evidence = FileEvidence(
        answers=[]
        if are_texts
        else [_answers(at, readings, rows, tally) for at in indices.values()],
        questions=held,
        n_wanted=len(wanted),
        absent=[name for name in wanted if not question_keys([name]) & {*map(fold, held)}],
        n_text_questions=len(indices) * are_texts,
        ambiguous_weight=_ambiguous_weight(fields),
    )
    return checks.check_file(evidence)


def _answers(
    indices: list[int],
    readings: Distinct[Reading],
    rows: pl.DataFrame,
    tally: Callable[[], dict[int, int]],
) -> Answers:
    """`indices` are those of one question's distinct cells among `readings`."""
    own = {index: readings.values[index] for index in indices}
    rubric, answers = own[indices[0]].rubric, [reading.answer for reading in own.values()]
    labels = {i: r.answer.label for i, r in own.items() if r.answer.label and not r.answer.is_set}

    def uses() -> Counter[str]:
        spellings: dict[str, str] = {}
        counts: Counter[str] = Counter()
        for index, label in labels.items():
            counts[spellings.setdefault(fold(label), label)] += tally().get(index, 0)
        return counts

    def first_cell(text: str | None) -> Cell | None:
        if text is None:
            return None
        same = [index for index, reading in own.items() if _text(reading) == text]
        return Cell(rows[ROW_NUMBER].filter(readings.places.is_in(same)).sort()[0], text)

    gap = next((_text(reading) for reading in own.values() if reading.answer.may_be_a_class), None)
    is_among_words = gap and not all(as_number(each.label) for each in answers if each.label)
    numbers = [_text(reading) for reading in own.values()] if rubric.takes_numbers else []
    sets = {index: r.answer.label for index, r in own.items() if r.answer.is_set}
    are_gaps = set(sets.values()) == {""} and rubric.scale is None and MULTILABEL not in rows
    # Beside lists that were rejected, such as spans with no `scale`, the fault is in those.
    if are_gaps and any(r.answer.fault and _text(r).startswith("[") for r in own.values()):
        are_gaps = False
    return Answers(
        question=rubric.name,
        takes_any_class=rubric.takes_any_class,
        labels=list(labels.values()),
        uses=uses,
        class_or_gap=first_cell(gap if is_among_words else None),
        ambiguous_number=first_cell(doubtful_number(numbers)),
        n_empty_lists=sum(tally().get(index, 0) for index in sets) if are_gaps else 0,
    )


def _text(reading: Reading) -> str:
    return (reading.cell or "").strip()


def _ambiguous_weight(fields: pl.DataFrame) -> Cell | None:
    if "sample_weight" not in fields:
        return None
    weights = fields["sample_weight"].str.strip_chars()
    text = doubtful_number(weights.drop_nulls().unique(maintain_order=True).to_list())
    return Cell(fields[ROW_NUMBER].filter(weights == text)[0], text) if text else None


def _questions_are_texts(questions: int, rows: pl.DataFrame, are_named: bool) -> bool:
    if questions > MAX_QUESTIONS:
        return True
    if questions < FEW_VALUES or are_named:
        return False
    cases = rows["case_id"].n_unique()
    return 2 * questions > cases and rows.select("case_id", "question").n_unique() == cases
