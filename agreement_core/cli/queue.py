"""`agreement consensus` and `agreement queue`, which say what to do with the labels next."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agreement_core.cli import options
from agreement_core.cli.options import ConfigOption, Format, FormatOption, StoreOption
from agreement_core.errors import UsageError

if TYPE_CHECKING:
    import polars as pl


class Purpose(StrEnum):
    ADJUDICATION = "adjudication"
    SECOND_LABEL = "second-label"
    REDO = "redo"


class QueueFormat(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    LABEL_STUDIO = "label_studio"


QuestionOption = Annotated[str | None, typer.Option(metavar="Q", help="Only this question.")]


def consensus(
    question: QuestionOption = None,
    format: FormatOption = Format.TABLE,
    config: ConfigOption = None,
    store: StoreOption = None,
) -> None:
    """Give each case its likeliest label, weighing raters by skill.

    Example: agreement consensus --format csv
    """
    from agreement_core.api.results import open_results
    from agreement_core.cli.terminal import print_frame

    with open_results(options.store_folder(config, store)) as results:
        print_frame(results.consensus(question), format)


def queue(
    purpose: Annotated[Purpose, typer.Option("--for", help="The kind of work.")],
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Only the first N.", show_default="all")
    ] = None,
    question: QuestionOption = None,
    random: Annotated[
        bool, typer.Option("--random", help="Draw second labels fairly, to measure agreement.")
    ] = False,
    blind: Annotated[
        bool, typer.Option("--blind", help="Keep raters' names and votes from the adjudicator.")
    ] = False,
    format: Annotated[
        QueueFormat | None,
        typer.Option("--format", help="How to write the rows.", show_default="table, or as FILE"),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A new file. For adjudication, a .csv is a sheet to fill in.",
            show_default="stdout",
        ),
    ] = None,
    config: ConfigOption = None,
    store: StoreOption = None,
) -> None:
    """List tomorrow's work, most useful first.

    Example: agreement queue --for adjudication --limit 200 --out disputes.csv
    """
    from agreement_core.api.results import open_results
    from agreement_core.cli.terminal import print_data, printing_to, say
    from agreement_core.work.adjudication import of_queue
    from agreement_core.work.export import as_sheet, as_tasks
    from agreement_core.work.queue import headline, queue

    format = _format(format, out)
    is_adjudication, is_tasks = purpose is Purpose.ADJUDICATION, format is QueueFormat.LABEL_STUDIO
    if (blind or is_tasks) and not is_adjudication:
        option = "--blind" if blind else "--format label_studio"
        raise UsageError(f"{option} goes only with --for adjudication. Leave it out.")

    with open_results(options.store_folder(config, store)) as results:
        work = queue(results, purpose, limit, question, random)
        advice = work.advice
        if is_tasks or (is_adjudication and out and format is QueueFormat.CSV):
            export = (as_tasks if is_tasks else as_sheet)(of_queue(work, blind))
            with printing_to(out):
                print_data(export.content)
            advice = export.instructions
        else:
            rows = work.rows.drop("reason", "not_raters") if blind else work.rows
            _write_rows(rows, Format(format), out)
    say(f"{headline(work)} {advice}" if work.rows.height else headline(work), stderr=True)


def _format(format: QueueFormat | None, out: Path | None) -> QueueFormat:
    if out is None:
        return format or QueueFormat.TABLE
    by_name = {".csv": QueueFormat.CSV, ".json": QueueFormat.JSON}.get(out.suffix.lower())
    if format is QueueFormat.TABLE or not (format := format or by_name):
        raise UsageError(f"{out}: a queue is saved as CSV or JSON. Name a .csv or a .json.")
    return format


def _write_rows(rows: "pl.DataFrame", format: Format, out: Path | None) -> None:
    import polars as pl

    from agreement_core.cli.terminal import print_frame, printing_to

    if format is not Format.JSON:
        rows = rows.with_columns(pl.col(pl.List(pl.String)).list.join("|"))
    if format is Format.TABLE:
        versions = rows["case_version", "rubric_version"]
        rows = rows.drop(column.name for column in versions if (column == "").all())
    with printing_to(out):
        print_frame(rows, format)
