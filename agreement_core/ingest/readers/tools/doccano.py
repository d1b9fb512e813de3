"""Reads doccano's export: a file for each rater, named after them, alone or in a zip."""

import json
from pathlib import PurePosixPath
from typing import ClassVar

import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.ingest.readers.header import encodable, field_named
from agreement_core.ingest.readers.reader import Content, Reader, as_attributes
from agreement_core.ingest.readers.tables import stacked
from agreement_core.ingest.readers.tools.tasks import side_by_side, unscored
from agreement_core.model.marks import SPANS
from agreement_core.model.records import MARKS, ROW_NUMBER, Records

_EVERYONE = "all"  # the file of a project whose members share one set of labels
_LABEL_COLUMNS = ("label", "cats")
_COLUMNS = frozenset({ROW_NUMBER, "id", "text", "Comments"})
_SPAN_COLUMN = "entities"  # beside `cats`, in an intent and slot project
_RELATIONS = "relations"  # beside `entities`, in a project that links spans
_SPANS = r'^\[(\[ *-?[0-9]+,|\{[^{}]*"start_offset")'
_JOINED = r"[^#\s]#[^#\s]"


class Doccano(Reader):
    name = format = "doccano"
    field_names: ClassVar = {"id": "case_id"}
    file_is_rater = True

    def recognises(self, content: Content) -> bool:
        tables = content.tables
        if content.is_one_file:
            return all(map(_is_one_raters_file, tables.values()))
        filled = [table for table in tables.values() if not table.is_empty()]
        return bool(filled) and all(
            "id" in table and "rater" not in table and _label_column(table) for table in filled
        )

    def accepts(self, content: Content) -> bool:
        return True

    def read(self, content: Content) -> Records:
        tables = content.tables
        by_rater = [(encodable(PurePosixPath(name).stem), table) for name, table in tables.items()]
        named = [(rater, table) for rater, table in by_rater if rater != _EVERYONE]
        if not named:
            raise RefusedFileError(
                "doccano's `all` file does not say who gave each label. Export from a project that "
                "does not share annotations, or name each rater's file after them."
            )
        frames = [self._labels(table, rater) for rater, table in named if not table.is_empty()]
        if not frames:
            return Records(named[0][1].select(ROW_NUMBER), self.name)
        frame = stacked(frames)
        is_spans = frame["label"].str.contains(_SPANS).fill_null(False)
        is_other = frame["label"].str.contains(r"^\[[\[{]").fill_null(False) & ~is_spans
        if is_spans.any():
            frame = frame.with_columns(pl.when(is_spans).then(pl.lit(SPANS)).alias(MARKS))
        others = ["label"] if is_other.any() else []
        others += [_RELATIONS] * any(_label_column(table) == _SPAN_COLUMN for _, table in named)
        return Records(frame.filter(~is_other), self.name, tuple(unscored(others)))

    def _labels(self, table: pl.DataFrame, rater: str) -> pl.DataFrame:
        """Returns the records of one rater's file."""
        if (title := _label_column(table)) is None:
            raise RefusedFileError(f"The file of '{rater}' has no `label`. Fix `format`.")
        cells = table[title].drop_nulls().unique().to_list()
        label = table[title].replace(cells, list(map(_as_list, cells))) if cells else table[title]
        slots = [_SPAN_COLUMN] if _has_slots(table) else []
        links = [_RELATIONS] if title == _SPAN_COLUMN else []
        rest = self.other_columns(table.drop(title, "Comments", *slots, *links, strict=False))
        frame = side_by_side(
            [*as_attributes(rest), *self.field_columns(table), label.alias("label")]
        )
        frame = frame.with_columns(rater=pl.lit(rater))
        if not slots:
            return frame
        spans = table[_SPAN_COLUMN].replace("[]", None).alias("label")
        asked = frame.with_columns(spans, question=pl.lit(_SPAN_COLUMN))
        return stacked([frame, asked.drop_nulls("label")])


READERS = [Doccano()]


def _label_column(table: pl.DataFrame) -> str | None:
    """Returns the column of labels. Beside `cats` and `entities`, a `label` is metadata."""
    if _SPAN_COLUMN in table and _RELATIONS in table and "cats" not in table:
        return _SPAN_COLUMN
    return "cats" if _has_slots(table) else next((n for n in _LABEL_COLUMNS if n in table), None)


def _has_slots(table: pl.DataFrame) -> bool:
    return "cats" in table and _SPAN_COLUMN in table


def _is_one_raters_file(table: pl.DataFrame) -> bool:
    """Tells doccano's file from a team's own sheet with the same columns and one for the rater."""
    if not set(table.columns) >= _COLUMNS or (title := _label_column(table)) is None:
        return False
    if table.width == len(_COLUMNS) + 1:
        return True
    if "rater" in table:
        return False
    if _has_slots(table) or table["Comments"].str.starts_with("[").fill_null(False).all():
        return True
    # A CSV with metadata gives itself away by joining labels with `#`, in one row for each id.
    is_joined = table[title].str.contains(_JOINED).any()
    return (
        is_joined
        and table["id"].is_unique().all()
        and not any(map(field_named, set(table.columns) - {"text", title}))
    )


def _as_list(cell: str) -> str | None:
    """Returns a cell's labels as a JSON list. A CSV joins them with `#`."""
    if cell == "[]":  # every file lists every example, labelled or not
        return None
    if cell.startswith("[") or "#" not in cell.strip("#"):
        return cell
    return json.dumps(cell.split("#"), ensure_ascii=False)
