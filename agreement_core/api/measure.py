"""Agreement for a frame in memory, by the same mapping, pairing and scoring as a run."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import PurePath
from typing import Any

import polars as pl

from agreement_core.config import Config
from agreement_core.config.loading import parse_config
from agreement_core.engine.align.derive import frame_types
from agreement_core.engine.align.scopes import SCOPE, check_questions, survey_scopes
from agreement_core.engine.align.slices import CASE, Slicer, check_attributes
from agreement_core.engine.align.units import Aligned, align
from agreement_core.engine.count import COUNT_TABLES, count
from agreement_core.engine.decode import add_up, decode
from agreement_core.engine.dictionary import VERSION, Dictionary, declare_spellings, encode_labels
from agreement_core.errors import NoInputError, RefusedFileError, UsageError, nearest
from agreement_core.ingest import readers
from agreement_core.ingest.mapping import Mapped, to_labels
from agreement_core.ingest.readers import Records
from agreement_core.model.labels import ATTRIBUTE_KEYS
from agreement_core.model.notes import Note, note_rows
from agreement_core.pipeline.scope_tables import scope_tables
from agreement_core.present import sentences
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
    judges: pl.DataFrame
    judge_tests: pl.DataFrame
    notes: pl.DataFrame
    rejected_rows: pl.DataFrame

    def _sentences(self) -> list[str]:
        scopes = self.summary.partition_by("question", "rubric_version", as_dict=True)
        lines = []
        for (question, rubric), rows in scopes.items():
            scope, headline = {"question": question, "rubric_version": rubric}, whole(rows)
            title = " ".join(filter(None, [question, rubric]))
            lines.append(f"{title}: {sentences.headline_sentence(headline)}")
            lines += [f"  {line}" for line in self._on_standards(scope, headline)]
        if self.rejected_rows.height:
            lines.append(f"{counted(self.rejected_rows.height, 'row')} rejected.")
        return [*lines, *self.notes["note"].unique(maintain_order=True)]

    def _on_standards(self, scope: dict[str, str], headline: dict[str, Any]) -> Iterator[str]:
        metrics, judges = self.metrics.filter(**scope), self.judges.filter(**scope).to_dicts()
        with_people = against(metrics, "model", headline).to_dicts()
        for model, findings in sentences.judge_findings(judges, with_people):
            yield f"{model}: {'; '.join(findings)}"
        scored = against(metrics, "reference", headline).to_dicts()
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
    columns: Mapping[str, str | Sequence[str]] | None = None,
    raters: Sequence[str] = (),
    scale: str | None = None,
    classes: Iterable[str | float] = (),
    questions: Mapping[str, Mapping[str, Any]] | Sequence[str] = (),
    roles: Mapping[str, Sequence[str]] | None = None,
    derive: Mapping[str, str] | None = None,
) -> Measurement:
    """Measures agreement in a Polars, pandas or Arrow table, or a list of dicts. Stores nothing.

    The keywords mean what they do in `agreement.toml`. `questions` is a list of names, or each
    name with its settings; where the table has a column for each question, it names those columns.
    `scale` and `classes` are defaults for those columns, or else for the question `label`.
    """
    records = readers.from_frame(_as_polars(frame))
    if not isinstance(questions, Mapping):
        asked = [questions] if isinstance(questions, str) else list(questions)
        questions = {name: {} for name in asked}
    else:
        asked = _question_columns(questions, records.frame.columns, [*(columns or {})], raters)
    given = {
        "scale": scale,
        "classes": [classes] if isinstance(classes, str) else [*map(str, classes)],
    }
    shared = {key: value for key, value in given.items() if value}
    described = asked or ["label"] * bool(shared)
    declared = {**questions, **{name: {**shared, **questions.get(name, {})} for name in described}}
    source = {"path": "frame", "columns": columns or {}, "raters": raters, "questions": asked}
    settings = {"slices": slices, "roles": roles or {}, "derive": derive or {}}
    config = parse_config({**settings, "sources": [source], "questions": declared}, "measure()")
    mapped = _map(records, config)
    tables = defaultdict(list)
    for scope_rows in _score(mapped, config):
        for name, rows in scope_rows.items():
            tables[name.removesuffix("_history")].append(rows)
    doubts = [*(("file", note) for note in mapped.notes), *_on_roles(mapped, config)]
    general = note_rows((Note(*pair) for pair in doubts), config.checks.accept)
    tables["notes"].append(general.with_columns(run_id=pl.lit(1, pl.Int64)))
    frames = {name: pl.concat(parts, how="diagonal") for name, parts in tables.items()}
    return Measurement(**frames, rejected_rows=mapped.rejected)


def _question_columns(
    questions: Iterable[str], header: list[str], mapped: list[str], raters: Sequence[str]
) -> list[str]:
    """The questions, if each has a column and nothing else holds the labels."""
    held, names = set(map(fold, header)), list(questions)
    is_long = "label" in {*mapped, *held - set(map(fold, names))} or "question" in {*mapped, *held}
    has_columns = all(fold(name) in held for name in names) and names != ["label"]
    return names if has_columns and not (is_long or raters) else []


def _map(records: Records, config: Config) -> Mapped:
    mapped = to_labels(records, config.sources[0], config, PurePath("frame"))
    if mapped.refusal:
        raise RefusedFileError(mapped.refusal)
    if mapped.labels.is_empty():
        raise NoInputError("The frame holds no labels.")
    check_attributes(config, mapped.case_attributes.columns[len(ATTRIBUTE_KEYS) :])
    check_questions(config, mapped.labels["question"].unique().to_list())
    return mapped


def _on_roles(mapped: Mapped, config: Config) -> Iterator[tuple[str, str]]:
    """A mistyped name would leave a model or a lead among the independent raters."""
    named = [(role, name) for role, names in config.roles for name in names]
    raters = mapped.labels["rater"].drop_nulls().unique().to_list() if named else []
    for role, name in named:
        if fold(name) not in map(fold, raters):
            hint = nearest(name, raters)
            yield "config", f"roles.{role} names '{name}', who has no labels. {hint}"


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
        named_index = any(frame.index.names)
        return pl.from_pandas(frame.astype(mixed).reset_index(drop=not named_index))
    return frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame)


def _is_mixed(column: Any) -> bool:
    if column.dtype != object:
        return False
    kinds = set(map(type, column.dropna()))
    return len(kinds) > 1 and not kinds & {list, tuple}


def _score(mapped: Mapped, config: Config) -> Iterator[dict[str, pl.DataFrame]]:
    dictionary, today = Dictionary(), dt.datetime.now(dt.UTC).date()
    declare_spellings(dictionary, config)
    # One column, so that labels and facts get their numbers from one dictionary.
    ids = pl.concat(
        [
            mapped.labels["case_id"],
            mapped.case_attributes["case_id"][: None if config.slices else 0],
        ]
    )
    numbers = ids.cast(pl.Categorical(pl.Categories.random())).to_physical()
    case_no = numbers[: mapped.labels.height]
    labels = encode_labels(mapped.labels.with_columns(case_no=case_no).drop("case_id"), dictionary)
    labels = labels.with_columns(day=pl.lit(today), copies=1, first_run=1, last_run=1)
    rubrics, crowded = survey_scopes(labels, dictionary)
    aligned = align(labels, rubrics, dictionary)
    if config.slices:
        version = dictionary.encode(VERSION, mapped.case_attributes["case_version"])
        case_attributes = mapped.case_attributes.with_columns(
            version, numbers[mapped.labels.height :].alias(CASE)
        )
        slicer = Slicer(
            config, frame_types(case_attributes, config.derive), mapped.case_attributes.columns
        )
        aligned = Aligned(
            slicer.add_slices(aligned.units, case_attributes, dictionary), aligned.ratings
        )

    parts = defaultdict(list)
    for name, rows in count(aligned, crowded):
        if rows.height:
            parts[rows[SCOPE].row(0), name].append(rows)
    multilabel = set(map(fold, mapped.multilabel))
    for scope in rubrics:
        totals = {name: add_up(name, parts[scope, name]) for name in COUNT_TABLES}
        yield scope_tables(*decode(scope, totals, dictionary, config, multilabel), 1, today)
