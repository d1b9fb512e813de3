"""Reshapes laid-out records to one row per label, and parses their text into typed columns."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import polars as pl

from agreement_core.config import Config
from agreement_core.config.raters import published_names
from agreement_core.ingest.mapping.answers import Rubric
from agreement_core.ingest.mapping.distinct import Distinct, distinct
from agreement_core.ingest.mapping.layout import SUBMITTED, Layout
from agreement_core.ingest.mapping.text import trim
from agreement_core.ingest.readers import without_prefix
from agreement_core.model import records
from agreement_core.model.answers import ABSTAINED, Answer, are_stray_lists
from agreement_core.model.labels import DEFAULT_QUESTION, ROLE, STATE
from agreement_core.support.cells import NOT_APPLICABLE, as_number
from agreement_core.support.normalize import fold

RECORD = "#record"  # the index of the record that a row came from

_NAME = pl.Categorical()
_ROLES = frozenset(ROLE.categories)


class Reading(NamedTuple):
    """One distinct cell of one question, and the answer that it was parsed as."""

    rubric: Rubric
    cell: str | None
    answer: Answer


def one_row_per_label(layout: Layout, fields: pl.DataFrame) -> pl.DataFrame:
    """Unpivots a wide table's label columns, and drops the questions that are not kept."""
    rows = fields.with_row_index(RECORD)
    cells = [column.cells for column in layout.labels]
    if layout.kept_questions:
        kept = question_keys(layout.kept_questions)
        is_kept = distinct(rows, "question").map(lambda name: fold(question_name(name)) in kept)
        keep = is_kept.spread(pl.Boolean())
        rows, cells = rows.filter(keep), [column.filter(keep) for column in cells]
    if not cells:
        return rows
    label = pl.concat(cells, rechunk=True).alias("label")
    if (field := layout.labels[0].field) is None:
        return rows.with_columns(label)
    index, height = pl.int_range(len(label), eager=True), max(rows.height, 1)
    titles = pl.Series(field, [column.title for column in layout.labels])
    return rows[index % height].with_columns(label, titles[index // height])


def read_answers(rows: pl.DataFrame, config: Config) -> Distinct[Reading]:
    """Parses each distinct pair of question and label cell, by that question's settings."""
    declared = {fold(name): name for name in config.questions}

    @cache
    def rubric_of(key: str, version: str | None) -> Rubric:
        if version is not None and version not in map(fold, config.question(key).rubrics):
            return rubric_of(key, None)
        return Rubric(declared.get(key) or spellings[key], config.question(key, version))

    questions = distinct(rows, "question").map(question_name)
    spellings = {fold(name): name for name in reversed(questions.values)}
    rubrics = questions.map(lambda name: rubric_of(fold(name), None))
    if any(question.rubrics for question in config.questions.values()):
        asked = questions.map(fold).paired(distinct(rows, "rubric_version").map(_version_key))
        rubrics = asked.map(lambda pair: rubric_of(*pair))
    cells = rubrics.paired(distinct(rows, "label"))
    if SUBMITTED in rows:
        cells = cells.paired(distinct(rows, SUBMITTED)).map(lambda found: _unticked(*found))
    return cells.paired(distinct(rows, records.ABSTAINED)).map(lambda found: _read(*found))


def typed_labels(rows: pl.DataFrame, readings: Distinct[Reading], config: Config) -> pl.DataFrame:
    """Returns LABEL_COLUMNS and `is_timed`, with null for a value that is absent or invalid."""
    people = _people(rows, config)
    rater = people.map(lambda person: person[0]).spread(_NAME)
    state = readings.map(lambda reading: reading.answer.state).spread(STATE)
    if rater.has_nulls():
        state = state.scatter((rater.is_null() & (state == "missing")).arg_true(), "unlabelled")
    return pl.DataFrame(
        {
            "case_id": rows["case_id"],
            "question": readings.map(lambda reading: reading.rubric.name).spread(_NAME),
            "case_version": versions(rows, "case_version", absent=""),
            "rubric_version": versions(rows, "rubric_version", absent=""),
            "rater": rater,
            "role": people.map(lambda person: person[1]).spread(ROLE),
            "state": state,
            "label": readings.map(lambda reading: reading.answer.label).spread(_NAME),
            "labelled_at": rows["#time"],
            "sample_weight": distinct(rows, "sample_weight").map(_weight).spread(pl.Float64()),
            "is_timed": rows["#is_timed"],
        }
    )


def multilabel_questions(readings: Distinct[Reading], rows: pl.DataFrame) -> frozenset[str]:
    """Returns the questions that take sets, as the config, the tool or enough of the cells show."""
    marked = readings.paired(distinct(rows, records.MULTILABEL)).values
    found = {
        reading.rubric.name
        for reading, tool_says_so in marked
        if (tool_says_so if reading.rubric.scale is None else reading.answer.is_set)
    }
    if doubtful := {each.rubric.name for each in readings.values if each.answer.is_set} - found:
        lists, labels = Counter[str](), Counter[str]()
        for index, n in readings.places.value_counts().iter_rows():
            rubric, cell, answer = readings.values[index]
            if answer.label is not None:
                labels[rubric.name] += n
                lists[rubric.name] += n * (cell or "").lstrip().startswith("[")
        found |= {name for name in doubtful if not are_stray_lists(lists[name], labels[name])}
    return frozenset(found)


def versions(rows: pl.DataFrame, name: str, absent: str | None) -> pl.Series:
    return distinct(rows, name).map(lambda version: trim(version) or absent).spread(_NAME)


def question_name(cell: str | None) -> str:
    return trim(cell) or DEFAULT_QUESTION


def question_keys(names: Iterable[str]) -> set[str]:
    """Returns the folded questions that these names match: `Answer.tone` also matches `tone`."""
    return {fold(form) for name in names for form in (name, without_prefix(name))}


def _version_key(cell: str | None) -> str:
    return fold(trim(cell) or "")


def _unticked(asked: tuple[Rubric, str | None], submitted: str | None) -> tuple[Rubric, str | None]:
    """Replaces a submitted form's empty cell with the empty set, on a multi-label question."""
    rubric, cell = asked
    return (rubric, "[]") if submitted and cell is None and rubric.scale == "multilabel" else asked


def _read(asked: tuple[Rubric, str | None], abstained: str | None) -> Reading:
    rubric, cell = asked
    return Reading(rubric, cell, ABSTAINED if abstained else rubric.read(cell))


def _people(rows: pl.DataFrame, config: Config) -> Distinct[tuple[str | None, str | None]]:
    """Returns each row's rater and role, by `[raters]` and `[roles]`. An unknown role is None."""
    published = published_names(config.raters)
    declared = {
        fold(name): (name, "reference" if role == "gold" else role)
        for role, names in config.roles
        for name in names
    }

    def identify(cells: tuple[str | None, str | None]) -> tuple[str | None, str | None]:
        rater, role = trim(cells[0]), fold(trim(cells[1]) or "independent")
        if rater is None and role == "reference":
            return "reference", role
        rater = rater and published.get(fold(rater), rater)
        if rater is not None and fold(rater) in declared:
            rater, standing = declared[fold(rater)]
            return rater, role if role in ("reference", "ground_truth") else standing
        return rater, role if role in _ROLES else None

    return distinct(rows, "rater").paired(distinct(rows, "role")).map(identify)


def _weight(cell: str | None) -> float | None:
    """Returns a sample weight: None for an empty cell, and NaN for one that is no number."""
    text = trim(cell)
    return None if text is None or fold(text) in NOT_APPLICABLE else float(as_number(text) or "nan")
