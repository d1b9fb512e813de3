"""doccano: a file for each rater, named after them, alone or in a zip."""

import json
from pathlib import PurePosixPath

import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.ingest.readers.header import encodable
from agreement_core.ingest.readers.tables import stacked
from agreement_core.ingest.readers.tools.names import as_attributes, others, renamed
from agreement_core.ingest.readers.tools.tasks import side_by_side, unscored
from agreement_core.model.records import ROW_NUMBER, Records

_EVERYONE = "all"  # the file of a project whose members share one set of labels
_LABEL_COLUMNS = ("label", "cats")
_COLUMNS = frozenset({ROW_NUMBER, "id", "text", "label", "Comments"})


def is_export(tables: dict[str, pl.DataFrame]) -> bool:
    if len(tables) == 1:
        return all(map(_is_one_raters_file, tables.values()))
    shapes = [set(table.columns) for table in tables.values() if not table.is_empty()]
    return bool(shapes) and all({"id", "label"} <= s and "rater" not in s for s in shapes)


def read(tables: dict[str, pl.DataFrame]) -> Records:
    by_rater = [(encodable(PurePosixPath(name).stem), table) for name, table in tables.items()]
    named = [(rater, table) for rater, table in by_rater if rater != _EVERYONE]
    if not named:
        raise RefusedFileError(
            "doccano's `all` file does not say who gave each label. Export from a project that "
            "does not share annotations, or name each rater's file after them."
        )
    frames = [_labels(table, rater) for rater, table in named if not table.is_empty()]
    if not frames:
        return Records(named[0][1].select(ROW_NUMBER), "doccano")
    frame = stacked(frames)
    is_spans = frame["label"].str.contains(r"^\[[\[{]").fill_null(False)
    notes = unscored(["label"] if is_spans.any() else [])
    return Records(frame.filter(~is_spans), "doccano", tuple(notes))


def _is_one_raters_file(table: pl.DataFrame) -> bool:
    """People give their own sheets these columns too, but then add one for the rater."""
    if not set(table.columns) >= _COLUMNS:
        return False
    comments_are_lists = table["Comments"].str.starts_with("[").fill_null(False).all()
    return table.width == len(_COLUMNS) or (comments_are_lists and "rater" not in table)


def _labels(table: pl.DataFrame, rater: str) -> pl.DataFrame:
    title = next((name for name in _LABEL_COLUMNS if name in table), None)
    if title is None:
        raise RefusedFileError(f"The file of '{rater}' has no `label`. Mend `format`.")
    cells = table[title].drop_nulls().unique().to_list()
    label = table[title].replace(cells, list(map(_as_list, cells))) if cells else table[title]
    rest = others(table.drop(title, "Comments", strict=False), "doccano")
    frame = side_by_side([*as_attributes(rest), *renamed(table, "doccano"), label.alias("label")])
    return frame.with_columns(rater=pl.lit(rater))


def _as_list(cell: str) -> str | None:
    if cell == "[]":  # every file lists every example, labelled or not
        return None
    if cell.startswith("[") or "#" not in cell.strip("#"):
        return cell
    return json.dumps(cell.split("#"), ensure_ascii=False)
