"""Mistakes that only a file as a whole shows, and that would give a believable wrong number."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import polars as pl

from agreement_core.config import Config
from agreement_core.errors import nearest
from agreement_core.ingest.mapping.answers import Rubric
from agreement_core.ingest.mapping.distinct import Distinct, distinct
from agreement_core.ingest.mapping.labels import Reading, question_keys, question_name
from agreement_core.ingest.mapping.layout import Layout
from agreement_core.ingest.mapping.likeness import (
    FEW_VALUES,
    MOST_CLASSES_COMPARED,
    are_grades,
    are_measurements,
    joined_labels,
    likely_typos,
    looks_like_prose,
)
from agreement_core.ingest.mapping.text import (
    doubtful_number,
    toml_key,
    toml_string,
)
from agreement_core.limits import MAX_QUESTIONS
from agreement_core.model.notes import Note, Severity
from agreement_core.model.records import MULTILABEL, ROW_NUMBER
from agreement_core.support.cells import as_number, quoted
from agreement_core.support.normalize import fold

_ROWS_SAMPLED = 5_000


class Doubt(NamedTuple):
    message: str
    refuses: bool


class _Cells:
    """The distinct cells of one question."""

    def __init__(self, rubric: Rubric, at: list[int], of: Distinct[Reading], rows: pl.DataFrame):
        self.rubric = rubric
        self.readings = [of.values[index] for index in at]
        answers = zip(at, (reading.answer for reading in self.readings), strict=True)
        self.labels = {index: a.label for index, a in answers if a.label and not a.is_set}
        self._indices = at
        self._places = of.places
        self._rows = rows

    def count(self) -> int:
        """How many rows hold one of its single labels."""
        return int(self._places.is_in(list(self.labels)).sum())

    def uses(self, tally: dict[int, int]) -> Counter[str]:
        """How many rows hold each of its single labels, under its first spelling."""
        spellings: dict[str, str] = {}
        uses: Counter[str] = Counter()
        for index, label in self.labels.items():
            uses[spellings.setdefault(fold(label), label)] += tally.get(index, 0)
        return uses

    def has_only_empty_sets(self) -> bool:
        """Whether nothing but empty lists says that the question is multi-label."""
        sets = {reading.answer.label for reading in self.readings if reading.answer.is_set}
        return sets == {""} and self.rubric.scale is None and MULTILABEL not in self._rows

    def place(self, cell: str | None) -> str:
        """The first row that has a cell."""
        pairs = zip(self._indices, self.readings, strict=True)
        same = [index for index, reading in pairs if (reading.cell or "").strip() == cell]
        return f"Row {self._rows[ROW_NUMBER].filter(self._places.is_in(same)).min()!s}"

    @property
    def section(self) -> str:
        return f"[questions.{toml_key(self.rubric.name)}]"


def check_file(
    layout: Layout,
    readings: Distinct[Reading],
    rows: pl.DataFrame,
    fields: pl.DataFrame,
    labels: pl.DataFrame,
    config: Config,
) -> list[Note]:
    """Returns the notes on one file's rows taken together, and any reasons to refuse it."""
    found = [
        *doubts_of_questions(layout),
        *doubts_of_labels(readings, rows),
        *doubts_of_weights(fields),
        *doubts_of_rows(labels),
    ]
    return [
        Note("file", d.message, Severity.REFUSAL if d.refuses else Severity.NOTE) for d in found
    ]


def doubts_of_questions(layout: Layout) -> Iterator[Doubt]:
    """A name in `questions` that no row has. With none left, it is surely mistyped."""
    if not layout.kept_questions or layout.fields.is_empty():
        return
    held = [question_name(name) for name in distinct(layout.fields, "question").values]
    absent = [
        name for name in layout.kept_questions if not question_keys([name]) & {*map(fold, held)}
    ]
    for name in absent:
        yield Doubt(
            f"It has no question '{name}'. {nearest(name, held)} Mend `questions` or `columns`.",
            refuses=len(absent) == len(layout.kept_questions),
        )


def doubts_of_labels(readings: Distinct[Reading], rows: pl.DataFrame) -> Iterator[Doubt]:
    indices: dict[Rubric, list[int]] = defaultdict(list)
    for index, reading in enumerate(readings.values):
        indices[reading.rubric].append(index)
    if _questions_are_texts(len(indices), rows):
        yield Doubt(
            f"Its column `question` has {len(indices):,} values, so it does not name what the "
            f"raters were asked (the limit is {MAX_QUESTIONS:,}). If it is the case's text, use "
            'columns = { text = "question" }.',
            refuses=True,
        )
        return
    questions = [_Cells(rubric, at, readings, rows) for rubric, at in indices.items()]
    # One pass over the rows serves every question, and is made only if one of them asks.
    tally = cache(lambda: dict(readings.places.value_counts().iter_rows()))
    prose = [cells for cells in questions if _is_free_text(cells)]
    for cells in prose:
        yield Doubt(
            f"The labels of '{cells.rubric.name}' look like free text: {len(cells.labels):,} "
            f"different ones in {cells.count():,}. Choose the labels with `columns` or "
            f"`questions`, or if these are classes list them in `classes` under {cells.section}.",
            refuses=len(prose) == len(questions),  # a comment box beside real questions is usual
        )
    for cells in questions:
        if cells not in prose:
            yield from _of_question(cells)
            yield from _of_spelling(cells, tally)


def doubts_of_weights(rows: pl.DataFrame) -> Iterator[Doubt]:
    if "sample_weight" not in rows:
        return
    weights = rows["sample_weight"].str.strip_chars()
    if cell := doubtful_number(weights.drop_nulls().unique(maintain_order=True).to_list()):
        yield _doubtful_mark(f"Row {rows[ROW_NUMBER].filter(weights == cell)[0]}", cell)


def doubts_of_rows(labels: pl.DataFrame) -> Iterator[Doubt]:
    """A row for each ticked box is read as a conflict, which leaves only the easy cases."""
    sample = labels.head(_ROWS_SAMPLED)
    answers = sample.drop("label", "state").hash_rows()
    if answers.n_unique() == sample.height:
        return
    ticks = sample.select(answer=answers, label="label").drop_nulls().unique()["answer"]
    several = ticks.filter(ticks.is_duplicated()).n_unique()
    if several >= max(3, 0.1 * ticks.n_unique()):
        yield Doubt(
            "Raters often give one case different labels in separate rows, which conflict. If "
            'a case takes several labels, put them in one cell and set scale = "multilabel". If '
            "the rows answer different questions or have times, name those in `columns`.",
            refuses=False,
        )


def _of_question(cells: _Cells) -> Iterator[Doubt]:
    rubric, labels = cells.rubric, cells.labels.values()
    unsettled = next((r.cell for r in cells.readings if r.answer.may_be_a_class), None)
    members = [r.answer.label for r in cells.readings if r.answer.label]
    if unsettled and not all(map(as_number, members)):
        text = unsettled.strip()
        yield Doubt(
            f"{cells.place(text)}: among words, '{text}' could be a class or a gap. Under "
            f'{cells.section} set missing = ["{text}"], or list it with the others in `classes`.',
            refuses=True,
        )
    if cells.has_only_empty_sets():
        yield Doubt(
            f"`[]` in '{rubric.name}' is read as the answer that no class applies. If it means "
            f'unlabelled, set missing = ["[]"] under {cells.section}.',
            refuses=False,
        )
    if rubric.takes_numbers:
        if cell := doubtful_number([(r.cell or "").strip() for r in cells.readings]):
            yield _doubtful_mark(cells.place(cell), cell)
    elif rubric.scale is None and not rubric.classes and are_measurements(labels):
        yield Doubt(
            f"The {len(labels):,} different numbers of '{rubric.name}' are compared as unordered "
            f'classes. If they are scores, set scale = "interval" under {cells.section}.',
            refuses=False,
        )
    elif rubric.scale is None and are_grades(labels):
        yield Doubt(
            f"The numbers of '{rubric.name}' are compared as unordered classes, so a near miss "
            f'gets no credit. Under {cells.section} set scale = "ordinal" if they are grades, or '
            '"nominal" if they are codes.',
            refuses=False,
        )
    elif not rubric.classes and (joined := joined_labels(members)):
        label, separator = joined
        yield Doubt(
            f"{quoted(label)} is read as one class of '{rubric.name}'. If it is several labels, "
            f'set scale = "multilabel" and separator = {toml_string(separator)} '
            f"under {cells.section}.",
            refuses=False,
        )


def _of_spelling(cells: _Cells, tally: Callable[[], dict[int, int]]) -> Iterator[Doubt]:
    if not cells.rubric.takes_any_class or len(cells.labels) > MOST_CLASSES_COMPARED:
        return
    for typed, meant in likely_typos(cells.uses(tally())).items():
        yield Doubt(
            f"{quoted(typed)} counts as a class of its own, but may be a slip for {quoted(meant)}. "
            f"Mend it, or list the real ones in `classes` under {cells.section}.",
            refuses=False,
        )


def _doubtful_mark(place: str, cell: str) -> Doubt:
    return Doubt(
        f"{place}: the mark in '{cell}' could set off thousands or decimals. Save the numbers "
        "without thousands marks and with a decimal point, or `replace` the mark in a `query`.",
        refuses=True,
    )


def _is_free_text(cells: _Cells) -> bool:
    labels = cells.labels.values()
    if not cells.rubric.takes_any_class or len(labels) < FEW_VALUES:
        return False
    # The count takes a pass over the rows, so first see whether any count would do.
    return (
        looks_like_prose(labels, len(labels))
        and looks_like_prose(labels, cells.count())
        and not joined_labels(labels)
    )


def _questions_are_texts(questions: int, rows: pl.DataFrame) -> bool:
    if questions > MAX_QUESTIONS:
        return True
    if questions < FEW_VALUES:
        return False
    cases = rows["case_id"].n_unique()
    return 2 * questions > cases and rows.select("case_id", "question").n_unique() == cases
