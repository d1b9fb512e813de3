"""Terminal output. Users' text is printed as text: never as markup, nor as control codes."""

import json
import logging
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer
from rich.console import Console
from rich.padding import Padding
from rich.progress import track
from rich.table import Table
from rich.text import Text

from agreement_core.cli.options import Format
from agreement_core.errors import UsageError
from agreement_core.support.progress import Item, Progress
from agreement_core.support.text import CONTROL

if TYPE_CHECKING:
    import polars as pl

    from agreement_core.present.sections import Block, Section

_SHORT_LINE = 96
_JSON_ROWS_AT_ONCE, _CSV_ROWS_AT_ONCE = 1_000, 100_000
_MOST_TABLE_ROWS = 2_000  # laying out more takes seconds, for a table that nobody reads


def console(*, stderr: bool = False) -> Console:
    """Returns a console that prints no markup, and folds lines only on a terminal."""
    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(
        stderr=stderr,
        highlight=False,
        markup=False,
        emoji=False,
        width=None if is_terminal else 100_000,
    )


def plain(value: object, style: str = "") -> Text:
    return Text(_without_controls(str(value)), style)


def print_data(text: str) -> None:
    """Prints CSV or JSON: exactly into a file or a pipe, with control codes spelled on a screen."""
    is_terminal = sys.stdout.isatty()
    sys.stdout.write(_without_controls(text.replace("\r\n", "\n")) if is_terminal else text)


@contextmanager
def printing_to(path: Path | None) -> Iterator[None]:
    """Sends stdout to a new file, if one is named. An old one may hold answers, so is refused."""
    if path is None:
        yield
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", newline="") as file, redirect_stdout(file):
            yield
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Name another file with --out.") from error


def _without_controls(text: str) -> str:
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def say(text: object, style: str = "", *, stderr: bool = False) -> None:
    console(stderr=stderr).print(plain(text, style))


class Bars(Progress):
    def track(self, title: str, items: Sequence[Item]) -> Iterator[Item]:
        if len(items) < 2 or not sys.stderr.isatty():
            return iter(items)
        return iter(track(items, title, console=console(stderr=True), transient=True))


def print_sections(sections: "Sequence[Section]") -> None:
    from agreement_core.present.sentences import RIGHT_TO_LEFT

    out = console()
    with out.capture() as captured:
        for section in sections:
            out.print(plain(section.title, "bold red" if section.is_alarm else "bold"))
            if section.lead:
                out.print(Padding.indent(plain(section.lead, "cyan"), 2))
            for block in section.blocks:
                _print_block(out, block)
            out.print()
    text = re.sub(r" +$", "", captured.get(), flags=re.MULTILINE)
    if sys.stdout.isatty():  # keeps a figure on its own side of a right-to-left name
        text = RIGHT_TO_LEFT.sub("\\g<0>\N{LEFT-TO-RIGHT MARK}", text)
    sys.stdout.write(text)


def _print_block(out: Console, block: "Block") -> None:
    style = "bold red" if block.is_alarm else "bold" if block.command else "dim"
    title, (first, *others) = plain(block.title, style), block.rows
    if not (others or first[1:] or block.command) and len(block.title + first[0]) < _SHORT_LINE:
        out.print(Padding.indent(Text.assemble(title, ": ", plain(first[0])), 2))
        return
    out.print(Padding.indent(title, 2))
    grid = Table.grid(padding=(0, 2))
    for _ in first:
        grid.add_column(overflow="fold")
    for row in block.rows:
        grid.add_row(*map(plain, row))
    out.print(Padding.indent(grid, 4))
    if block.command:  # never folded, so that it can be copied
        out.print(plain(f"    $ {block.command}", "cyan"), soft_wrap=True)


def print_frame(
    frame: "pl.DataFrame", format: Format = Format.TABLE, *, stderr: bool = False
) -> None:
    if format is Format.JSON:
        _print_json(frame)
    elif format is Format.CSV:
        _print_csv(frame)
    else:
        console(stderr=stderr).print(_table(frame.head(_MOST_TABLE_ROWS)))
        if frame.height > _MOST_TABLE_ROWS:
            say(f"{_MOST_TABLE_ROWS:,} of {frame.height:,} rows. --format csv prints them all.")


def _table(frame: "pl.DataFrame") -> Table:
    table = Table(box=None, pad_edge=False)
    for name, dtype in frame.schema.items():
        table.add_column(
            plain(name), justify="right" if dtype.is_numeric() else "left", overflow="fold"
        )
    for row in frame.iter_rows():
        table.add_row(*map(_cell, row))
    return table


def _cell(value: object) -> Text:
    if value is None:
        return Text("NULL", "dim")
    return plain(f"{value:.6g}" if isinstance(value, float) and abs(value) < 1e5 else value)


def _print_csv(frame: "pl.DataFrame") -> None:
    """Prints rows in parts, so that the text of millions is never held at once."""
    from agreement_core.support.spreadsheet import inert_csv

    header = inert_csv(_flattened(frame.clear()))
    print_data(header)
    for part in frame.iter_slices(_CSV_ROWS_AT_ONCE):
        print_data(inert_csv(_flattened(part), for_programs=True).removeprefix(header))


def _flattened(frame: "pl.DataFrame") -> "pl.DataFrame":
    """Turns lists, maps and durations, which CSV lacks, into JSON or text."""
    import polars as pl

    def text(value: object) -> str | None:
        if isinstance(value, list | dict):
            return json.dumps(value, default=_as_json)
        return None if value is None else str(value)

    return frame.with_columns(
        pl.Series(column.name, map(text, column.to_list()), pl.String)
        for column in frame
        if column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary)
    )


def _print_json(frame: "pl.DataFrame") -> None:
    """Prints rows in parts, because they take ten times the memory as Python objects."""
    finite = frame.with_columns(  # JSON has no NaN
        column.set(~column.is_finite().fill_null(True), None)
        for column in frame
        if column.dtype.is_float()
    )
    sys.stdout.write("[")
    for place, part in enumerate(finite.iter_slices(_JSON_ROWS_AT_ONCE)):
        sys.stdout.write(", " * bool(place) + json.dumps(part.to_dicts(), default=_as_json)[1:-1])
    sys.stdout.write("]\n")


def _as_json(value: Any) -> object:
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def show_log(name: str) -> None:
    """Prints a logger's messages on stderr from here on."""

    class Printer(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            say(record.getMessage(), "dim", stderr=True)

    logger = logging.getLogger(name)
    logger.handlers, logger.propagate = [Printer()], False
    logger.setLevel(logging.INFO)


def finish(done: str, parquet_failure: str | None, left_in_parquet: str) -> None:
    """Says what was done. Parquet is written last, so the change stands even if that failed."""
    say(done)
    if parquet_failure:
        say(f"Warning: {parquet_failure} {left_in_parquet}", "red", stderr=True)
        raise typer.Exit(1)
