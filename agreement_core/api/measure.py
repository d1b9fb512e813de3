"""Agreement for a frame in memory, by the same mapping, pairing and scoring as a run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from inspect import signature
from pathlib import PurePath
from typing import Any

import polars as pl

from agreement_core.config import Config
from agreement_core.config.loading import parse_config
from agreement_core.config.sources import LAYOUT_KEYS
from agreement_core.engine.align.scopes import check_questions
from agreement_core.engine.align.slices import check_attributes
from agreement_core.errors import NoInputError, RefusedFileError, UsageError, nearest
from agreement_core.ingest import readers
from agreement_core.ingest.mapping import Mapped, to_labels
from agreement_core.ingest.readers import Records
from agreement_core.model.labels import ATTRIBUTE_KEYS
from agreement_core.pipeline.in_memory import result_tables
from agreement_core.present import sentences
from agreement_core.present.judges import JUDGE_TABLES, judges_of
from agreement_core.present.weakest import against, whole
from agreement_core.support.normalize import fold
from agreement_core.support.text import counted, first_few

_MOST_RATERS = 10
_SHOWN = ["question", "slice_name", "slice_value", "class", "value", "ci_low", "ci_high", "n_cases"]


@dataclass(frozen=True, repr=False)
class Measurement:
    """Polars frames with the columns of the result tables of the same names."""

    summary: pl.DataFrame
    metrics: pl.DataFrame
    confusion: pl.DataFrame
    workings: pl.DataFrame
    coverage: pl.DataFrame
    marks: pl.DataFrame
    judges: pl.DataFrame
    judge_tests: pl.DataFrame
    judge_scores: pl.DataFrame
    judge_classes: pl.DataFrame
    judge_comparisons: pl.DataFrame
    corrected_rates: pl.DataFrame
    notes: pl.DataFrame
    rejected_rows: pl.DataFrame

    def _sentences(self) -> list[str]:
        scopes = self.summary.partition_by("question", "rubric_version", as_dict=True)
        notes = self.notes.unique("note", maintain_order=True)
        lines = [f"Blocker: {note}" for note in notes.filter(severity="blocker")["note"]]
        for (question, rubric), rows in scopes.items():
            scope, headline = {"question": question, "rubric_version": rubric}, whole(rows)
            title = " ".join(filter(None, [question, rubric]))
            lines.append(f"{title}: {sentences.headline_sentence(headline)}")
            lines += [f"  {line}" for line in self._on_standards(scope, headline)]
        if self.rejected_rows.height:
            lines.append(f"{counted(self.rejected_rows.height, 'row')} rejected.")
        return [*lines, *notes.filter(severity="note")["note"]]

    def _on_standards(self, scope: dict[str, str], headline: dict[str, Any]) -> Iterator[str]:
        metrics, models = self.metrics.filter(**scope), self.judges.filter(**scope)["model"]
        tables = {name: getattr(self, name).filter(**scope).to_dicts() for name in JUDGE_TABLES}
        for judge in judges_of(tables):
            yield f"{judge.name}: {'; '.join([*judge.phrases(), *judge.concerns])}"
        of_people = metrics.filter(~pl.col("rater_a").is_in(models.implode()))
        scored = against(of_people, "reference", headline).to_dicts()
        lines = [f"{row['rater_a']}: {sentences.standard_sentence(row)}" for row in scored]
        yield from first_few(lines, _MOST_RATERS, "metrics")

    def _overview(self) -> pl.DataFrame:
        is_broad = (pl.col("slice_name") == "all") | pl.col("class").is_null()
        return (
            self.summary.filter(is_broad).select(_SHOWN).with_columns(pl.col(pl.Float64).round(3))
        )

    def __repr__(self) -> str:
        with pl.Config(tbl_hide_dataframe_shape=True, tbl_hide_column_data_types=True, tbl_rows=20):
            return "\n".join([*self._sentences(), str(self._overview())])

    def _repr_html_(self) -> str:
        sentences = "".join(f"<p>{escape(line)}</p>" for line in self._sentences())
        return sentences + self._overview()._repr_html_()


def measure(
    frame: Any,
    *,
    slices: Sequence[str] = (),
    cluster: str | None = None,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    raters: Sequence[str] = (),
    scale: str | None = None,
    classes: Iterable[str | float] = (),
    questions: Mapping[str, Mapping[str, Any]] | Sequence[str] = (),
    roles: Mapping[str, Sequence[str]] | None = None,
    derive: Mapping[str, str] | None = None,
    aliases: Mapping[str, Sequence[str]] | None = None,
    recode: Mapping[str, str] | None = None,
    accept: Sequence[str] = (),
    **layout: Any,
) -> Measurement:
    """Measures agreement in a Polars, pandas or Arrow table, or a list of dicts. Stores nothing.

    The keywords mean what they do in `agreement.toml`. `questions` is a list of names, or each
    name with its settings; where the table has a column for each question, it names those columns.
    `scale`, `classes` and `recode` are defaults for those columns, or else for the question
    `label`. `aliases` gives each rater's other names, and `accept` confirms blockers by id.
    `layout` takes a source's keys that reshape a table, such as `label_columns` and `collect`.
    """
    for key in sorted(layout.keys() - LAYOUT_KEYS):
        known = [*signature(measure).parameters.keys() - {"layout"}, *LAYOUT_KEYS]
        raise TypeError(f"measure() has no keyword '{key}'. {nearest(key, known)}")
    records = readers.from_frame(_as_polars(frame))
    if not isinstance(questions, Mapping):
        asked = [questions] if isinstance(questions, str) else list(questions)
        questions = {name: {} for name in asked}
    else:
        asked = _question_columns(questions, records.frame.columns, [*(columns or {})], raters)
    given = {
        "scale": scale,
        "recode": recode,
        "classes": [classes] if isinstance(classes, str) else [*map(str, classes)],
    }
    shared = {key: value for key, value in given.items() if value}
    described = asked or ["label"] * bool(shared)
    declared = {**questions, **{name: {**shared, **questions.get(name, {})} for name in described}}
    source = {"path": "frame", "columns": columns or {}, "raters": raters, "questions": asked}
    source |= layout
    settings = {
        "slices": slices,
        "cluster": cluster,
        "roles": roles or {},
        "derive": derive or {},
        "raters": {name: {"aliases": others} for name, others in (aliases or {}).items()},
        "checks": {"accept": accept},
    }
    config = parse_config({**settings, "sources": [source], "questions": declared}, "measure()")
    mapped = _map(records, config)
    return Measurement(**result_tables(mapped, config), rejected_rows=mapped.rejected)


def _question_columns(
    questions: Iterable[str], header: list[str], mapped: list[str], raters: Sequence[str]
) -> list[str]:
    """The questions, if each has a column and nothing else holds the labels."""
    held, names = set(map(fold, header)), list(questions)
    is_long = "label" in {*mapped, *held - set(map(fold, names))} or "question" in {*mapped, *held}
    has_columns = all(fold(name) in held for name in names) and names != ["label"]
    return names if has_columns and not (is_long or raters) else []


def _map(records: Records, config: Config) -> Mapped:
    source = config.sources[0]
    mapped = to_labels(readers.reshape(records, source), source, config, PurePath("frame"))
    if mapped.refusal:
        raise RefusedFileError(mapped.refusal)
    if mapped.labels.is_empty():
        raise NoInputError("The frame holds no labels.")
    check_attributes(config, mapped.case_attributes.columns[len(ATTRIBUTE_KEYS) :])
    check_questions(config, mapped.labels["question"].unique().to_list())
    return mapped


def _as_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, list) and frame and all(isinstance(row, dict) for row in frame):
        return pl.from_dicts(frame, infer_schema_length=None, strict=False)
    if not hasattr(frame, "__arrow_c_stream__") and not isinstance(frame, pl.LazyFrame | dict):
        raise UsageError(
            "measure() takes one Polars, pandas or Arrow table, or a list of dicts, "
            f"not {type(frame)}."
        )
    if type(frame).__module__.partition(".")[0] == "pandas":
        # Arrow refuses a column that mixes numbers and words, which a spreadsheet often gives.
        mixed = {name: "string" for name in frame if _is_mixed(frame[name])}
        frame = frame.astype(mixed) if mixed else frame
        return pl.from_pandas(frame.reset_index() if any(frame.index.names) else frame)
    return frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame)


def _is_mixed(column: Any) -> bool:
    if column.dtype != object:
        return False
    kinds = set(map(type, column.dropna()))
    return len(kinds) > 1 and not kinds & {list, tuple}
