"""Labelling tools' exports, each turned into the same columns as a table of labels."""

import polars as pl

from agreement_core.config.sources import Format
from agreement_core.errors import RefusedFileError
from agreement_core.ingest.readers.batches import objects_as_frame
from agreement_core.ingest.readers.objects import Objects
from agreement_core.ingest.readers.tools import argilla, crowd, doccano, label_studio, prodigy
from agreement_core.model.records import Records

_OF_OBJECTS = {
    "label_studio": (label_studio.KEYS, label_studio.is_full, label_studio.read_full),
    "prodigy": (prodigy.KEYS, prodigy.is_prodigy, prodigy.read),
    "argilla": (argilla.KEYS, argilla.is_nested, argilla.read_nested),
}
_OF_TABLES = {
    "label_studio": (label_studio.is_flat, label_studio.read_flat),
    "argilla": (argilla.is_flat, argilla.read_flat),
    "mturk": (crowd.MTURK.is_export, crowd.MTURK.read),
    "toloka": (crowd.TOLOKA.is_export, crowd.TOLOKA.read),
}


def as_records(files: dict[str, pl.DataFrame | Objects], declared: Format | None) -> Records:
    """Reads the declared format, or else the one whose shape the content has."""
    content = next(iter(files.values())) if len(files) == 1 else None
    if isinstance(content, Objects):
        for name, (keys, has_shape, read_objects) in _OF_OBJECTS.items():
            is_possible = declared in (None, name) and content.may_have(keys)
            if is_possible and any(has_shape(item) for _, item in content):
                return read_objects(content)

    tables = {
        name: held if isinstance(held, pl.DataFrame) else objects_as_frame(held)
        for name, held in files.items()
    }
    if declared == "doccano" or (declared is None and doccano.is_export(tables)):
        return doccano.read(tables)
    if len(tables) != 1:
        raise RefusedFileError(
            f"It is a zip of {len(tables)} files, and not doccano's. Unpack it, and name the files."
        )
    (table,) = tables.values()
    return _of_table(table, declared)


def _of_table(table: pl.DataFrame, declared: Format | None) -> Records:
    for name, (has_shape, read_table) in _OF_TABLES.items():
        if declared in (None, name) and has_shape(table.columns):
            return read_table(table)
    if declared == "label_studio" and "id" in table:  # no task has been labelled yet
        return label_studio.read_flat(table)
    if declared in (None, "table") or table.is_empty():
        return Records(table, "table")
    raise RefusedFileError(
        f"It does not have the fields of a {declared} export. Mend `format`, or leave it out."
    )
