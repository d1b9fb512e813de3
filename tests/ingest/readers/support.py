"""Made-up files, and the way from their bytes to labels."""

import io
import json
import zipfile
from pathlib import PurePath

import polars as pl
import xlsxwriter

from agreement_core.config import Config, Source
from agreement_core.errors import RefusedFileError
from agreement_core.ingest.mapping import Mapped, to_labels
from agreement_core.ingest.readers import read
from agreement_core.support.normalize import displayed


def mapped(content, name="labels.csv", *, config=None, **settings) -> Mapped:
    data = content.encode() if isinstance(content, str) else content
    source = Source(path=name, **settings)
    records = read(data, PurePath(name).name, source)
    return to_labels(records, source, Config(**(config or {})), PurePath(name))


def refusal(*args, **kwargs) -> str:
    """Why the file is refused, whether that is raised or returned; '' if it is not."""
    try:
        return mapped(*args, **kwargs).refusal or ""
    except RefusedFileError as error:
        return str(error)


def notes(content: str | bytes, name: str) -> str:
    """What the reader says of the file."""
    data = content.encode() if isinstance(content, str) else content
    return " ".join(read(data, name, Source(path=name)).notes)


def rows(result: Mapped, *columns: str) -> list[tuple]:
    """Sorted. A label that is absent shows as its state, in brackets."""
    label = pl.coalesce(pl.col("label").cast(str), pl.format("({})", pl.col("state").cast(str)))
    chosen = result.labels.with_columns(label=label).select(
        columns or ["case_id", "rater", "label"]
    )
    shown = [tuple(displayed(v) if isinstance(v, str) else v for v in r) for r in chosen.rows()]
    return sorted(shown, key=repr)


def json_lines(*objects) -> str:
    return "".join(json.dumps(item) + "\n" for item in objects)


def workbook(**sheets: list[list]) -> bytes:
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"default_date_format": "dd/mm/yyyy hh:mm"}) as book:
        for name, grid in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(grid):
                sheet.write_row(at, 0, row)
    return data.getvalue()


def parquet(**columns) -> bytes:
    data = io.BytesIO()
    pl.DataFrame(columns).write_parquet(data)
    return data.getvalue()


def zipped(members: dict[str, str | bytes]) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def ods(grid: list[list], repeat: int = 1) -> bytes:
    """Each row stands for `repeat` equal ones."""

    def cell(value):
        if value is None:
            return "<table:table-cell/>"
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        text = f"<text:p>{value}</text:p>"
        return f"<table:table-cell office:value-type={kind}>{text}</table:table-cell>"

    body = "".join(
        f'<table:table-row table:number-rows-repeated="{repeat}">'
        f"{''.join(map(cell, row or [None]))}</table:table-row>"
        for row in grid
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="one">{body}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped(
        {"mimetype": kind, "content.xml": content, "META-INF/manifest.xml": "<manifest/>"}
    )
