"""Decides which columns of a file hold its fields, its labels and its case attributes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import NamedTuple

import polars as pl

from agreement_core.config import FileSet, Source
from agreement_core.config.sources import FIELDS, POSITION
from agreement_core.errors import RefusedFileError
from agreement_core.ingest.mapping.text import trimmed
from agreement_core.ingest.readers import Reader, reader_of
from agreement_core.ingest.readers.columns import Columns
from agreement_core.ingest.readers.reshape import check_layout
from agreement_core.ingest.readers.tables import with_fault
from agreement_core.model.labels import ATTRIBUTE_KEYS, DEFAULT_QUESTION
from agreement_core.model.records import BOOKKEEPING, FILE, HAS_SUBMITTED, RESERVED, Records
from agreement_core.support.normalize import fold

# A file's path, or for records that are stacked, the path of each FILE.
Paths = PurePath | Sequence[PurePath]

_REMEDIES = {
    "case_id": 'Name the column of ids with columns = { case_id = "…" }. If there is none and '
    f'rows never move, "{POSITION}" stands for the row\'s number.',
    "rater": 'Name it with columns = { rater = "…" }; or, with a file per rater, use '
    'set = { rater = "{stem}" }; or, with a column per rater, raters = ["…", "…"]. '
    "If the votes have no names, set anonymous = true.",
    "label": 'Name it with columns = { label = "…" }, or with questions = ["…"].',
}

SUBMITTED = "#submitted"  # not null where an empty label means that no box was ticked
FOOTER = "a line of text with no other cell filled, not a case"

_NAME_OF_IDS = re.compile(
    r"(?i:(\b|_)(id|no|nr|num|number|key|ref|row|case|ticket)(\b|_))|I[Dd]\b|#"
)
_PHRASE = r"\S\s+\S+\s+\S|:\s"


class LabelColumn(NamedTuple):
    """A column of labels. In a wide table its title names a rater or a question."""

    cells: pl.Series
    field: str | None = None  # the field that the column's title gives: rater or question
    title: str | None = None


@dataclass(frozen=True)
class Layout:
    """A file's columns, sorted by what they hold. Every value is still text."""

    fields: pl.DataFrame  # a row per record: the reserved columns, and the fields that it has
    labels: list[LabelColumn]
    attributes: dict[str, pl.Series]  # untrimmed, under folded names
    kept_questions: tuple[str, ...] = ()  # where rows name their question; empty keeps all


def lay_out(records: Records, source: FileSet, paths: Paths) -> Layout:
    """Applies a source's `columns`, `raters`, `questions` and `set` to its records."""
    check_layout(records, source)
    reader = reader_of(records)
    by_file = [
        _constants(source, path) for path in ([paths] if isinstance(paths, PurePath) else paths)
    ]
    constants = by_file[0]
    values = {name: _of_each_file([each[name] for each in by_file]) for name in constants}
    extra = {name: value for name, value in values.items() if name not in FIELDS}
    columns = Columns(_with_constants(records, extra))
    labels, kept = _label_columns(columns, source, reader)
    fields = _fields(columns, source, labels, kept, constants)

    used = {column.name for column in fields.values()} | {label.cells.name for label in labels}
    id_column = fields["case_id"].name if "case_id" in fields else None
    if "case_id" in fields:
        fields["case_id"] = trimmed(fields["case_id"])
    if len(ids := source.columns.get("case_id", ())) > 1:
        fields["case_id"] = _compound([columns.require(name, "Fix `columns`.") for name in ids])
    if reader.is_export:
        used |= {"rater", "question", "label", "role"}
    attributes = {
        key: columns.frame[name]
        for name in columns.names
        if name not in used
        and (key := fold(name)) not in ATTRIBUTE_KEYS
        and not name.startswith((BOOKKEEPING, POSITION))
    }
    if "text" in fields:
        attributes["text"] = fields.pop("text")
    if "label" in fields:
        labels = [LabelColumn(fields.pop("label"))]

    reserved = {name: columns.frame[name] for name in RESERVED if name in columns.frame}
    if reader.omits_empty_sets and source.query is None and "rater" in columns.frame:
        # From the tool's own column, since `set` gives a rater even to tasks that nobody opened.
        sign = columns.frame[HAS_SUBMITTED if HAS_SUBMITTED in columns.frame else "rater"]
        reserved[SUBMITTED] = sign.is_not_null().cast(pl.String).replace("false", None)
    frame = pl.DataFrame({**reserved, **fields})
    if not reader.is_export and id_column and id_column in records.frame.columns:
        frame = _mark_footers(frame, Columns(records) if extra else columns, id_column)
    given = {name: value for name, value in values.items() if name in FIELDS}
    if given:
        frame = frame.with_columns(_constant(frame, name, value) for name, value in given.items())
    return Layout(frame, labels, attributes, kept)


def _constants(source: FileSet, path: PurePath) -> dict[str, str]:
    """Returns the source's `set`, with `{stem}` and `{folder}` filled in from the path."""
    if not isinstance(source, Source):
        return {}
    stem = PurePath(path.stem).stem if path.suffix.lower() == ".gz" else path.stem
    return {
        fold(name): value.replace("{stem}", stem).replace("{folder}", path.parent.name)
        for name, value in source.set.items()
    }


def _of_each_file(values: list[str]) -> pl.Expr:
    if len(set(values)) == 1:
        return pl.lit(values[0])
    return pl.lit(pl.Series(values)).gather(pl.col(FILE))


def _with_constants(records: Records, constants: dict[str, pl.Expr]) -> Records:
    if not constants:
        return records
    replaced = [name for name in records.frame.columns if fold(name) in constants]
    added = (value.alias(name) for name, value in constants.items())
    return Records(records.frame.drop(replaced).with_columns(added), records.format)


def _constant(frame: pl.DataFrame, field: str, value: pl.Expr) -> pl.Expr:
    if field == "rater" and "role" in frame and "rater" in frame:
        # A file may be one person's, but the predictions and references in it are not theirs.
        not_theirs = pl.col("role").is_in(["model", "reference"])
        return pl.when(not_theirs).then("rater").otherwise(value).alias(field)
    return value.alias(field)


def _label_columns(
    columns: Columns, source: FileSet, reader: Reader
) -> tuple[list[LabelColumn], tuple[str, ...]]:
    """Returns a wide table's label columns, and the questions to keep where rows name theirs."""
    if not isinstance(source, Source):
        return [], ()
    questions = source.questions
    if source.raters:
        return _titled(columns, "rater", source.raters), questions
    in_rows = reader.questions_in_rows and source.query is None
    if in_rows and (label := source.columns.get("label")) and "question" in columns.names:
        # `label = "Answer.tone"` names a column of the export, which is a question of its records.
        return [LabelColumn(columns.frame["label"], "question", DEFAULT_QUESTION)], label
    is_long = "question" in source.columns or columns.named("question") is not None
    if in_rows or (is_long and all(columns.find(name) is None for name in questions)):
        return [], questions
    return _titled(columns, "question", questions), ()


def _titled(columns: Columns, field: str, titles: tuple[str, ...]) -> list[LabelColumn]:
    once = {fold(title): title for title in titles}.values()
    return [LabelColumn(columns.require(name, f"Fix `{field}s`."), field, name) for name in once]


def _fields(
    columns: Columns,
    source: FileSet,
    labels: list[LabelColumn],
    kept: tuple[str, ...],
    constants: dict[str, str],
) -> dict[str, pl.Series]:
    """Finds each field's column: the one that `columns` names, else the one of its own name."""
    wanted = set(FIELDS if isinstance(source, Source) else ("case_id", "case_version", "text"))
    if labels:
        wanted -= {"label", labels[0].field}
    if kept:
        wanted.add("question")
    found: dict[str, pl.Series] = {
        field: columns.require(names[0], "Fix `columns`.")
        for field, names in source.columns.items()
        if field in wanted and len(names) == 1
    }
    taken = {column.name for column in found.values()} | {label.cells.name for label in labels}
    optional = ["rater"] if fold(constants.get("role", "")) == "reference" else []
    for field in FIELDS:
        if field not in wanted or field in source.columns:
            continue
        column = None if field in constants and field != "rater" else columns.named(field)
        if column is not None and column.name not in taken:
            found[field] = column
        elif field in _REMEDIES and field not in (*constants, *optional):
            raise columns.missing(field, _REMEDIES[field])
    if labels and kept and "question" not in {*found, *constants}:
        raise RefusedFileError(
            "`raters` and `questions` cannot both name columns. Use a pattern such as "
            'label_columns = "{rater}_{question}", or write one source per question.'
        )
    return found


def _compound(parts: list[pl.Series]) -> pl.Series:
    """Joins the parts of a compound id with `|`, escaped within a part so no two ids collide."""
    frame = pl.DataFrame({str(at): trimmed(part) for at, part in enumerate(parts)})
    escaped = pl.all().str.replace_all(r"[|\\]", r"\$0")
    return frame.select(pl.concat_str(escaped, separator="|")).to_series()


def _mark_footers(fields: pl.DataFrame, columns: Columns, id_column: str) -> pl.DataFrame:
    """Gives a FAULT to each footer, such as "Coded by Ann": a phrase alone in the id column.

    The row must tell by itself, since stored rows are mapped again without their neighbours.
    So a column such as `sentence`, whose ids may well be phrases, is left alone.
    """
    others = [n for n in columns.names if n != id_column and not n.startswith(BOOKKEEPING)]
    if not others or not _NAME_OF_IDS.search(id_column):
        return fields
    at = _is_blank(columns.frame[others[0]]).arg_true()
    for name in others[1:]:
        at = at.filter(_is_blank(columns.frame[name][at]))
    at = at.filter(fields["case_id"][at].str.contains(_PHRASE))
    if at.is_empty():
        return fields
    footers = pl.repeat(None, fields.height, dtype=pl.String, eager=True).scatter(at, FOOTER)
    return with_fault(fields, footers)


def _is_blank(cells: pl.Series) -> pl.Series:
    return cells.is_null() | (cells == "")
