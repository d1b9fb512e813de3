"""`agreement reviews`: the queue. Only a decision needs the store's lock."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from agreement_core.cli import options
from agreement_core.cli.options import ConfigOption, Format, FormatOption, StoreOption
from agreement_core.errors import UsageError

reviews = typer.Typer(
    name="reviews",
    help="Read, decide and export reviews.\n\nExample: agreement reviews show 3",
    no_args_is_help=True,
    rich_markup_mode=None,
)


class Destination(StrEnum):
    CSV = "csv"
    LABEL_STUDIO = "label_studio"


ReviewId = Annotated[int, typer.Argument(metavar="ID", help="The review's number.")]
NoteOption = Annotated[
    str | None, typer.Option("--note", metavar="TEXT", help="Why, for the review's history.")
]
ByOption = Annotated[
    str | None, typer.Option("--by", metavar="NAME", help="Who decides.", show_default="your login")
]


@reviews.command("list")
def list_reviews(
    all: Annotated[bool, typer.Option("--all", help="Closed reviews too.")] = False,
    format: FormatOption = Format.TABLE,
    config: ConfigOption = None,
    store: StoreOption = None,
) -> None:
    """List the open and acknowledged reviews.

    Example: agreement reviews list --all --format json
    """
    from agreement_core.api.results import open_results
    from agreement_core.cli.terminal import print_frame, say
    from agreement_core.reviews.review import LIVE

    with open_results(options.store_folder(config, store)) as results:
        rows = results.sql("FROM reviews ORDER BY review_id")
    listed = rows if all else rows.filter(rows["state"].is_in(LIVE))
    if format is not Format.TABLE:
        print_frame(listed, format)
    elif listed.height:
        print_frame(listed["review_id", "state", "opened_on", "cause", "question", "description"])
    else:
        say("No review is open." + " --all lists the closed ones." * bool(rows.height))


@reviews.command()
def show(review_id: ReviewId, config: ConfigOption = None, store: StoreOption = None) -> None:
    """Say what fell, and which cases to read.

    Example: agreement reviews show 3
    """
    from agreement_core.api.results import open_results
    from agreement_core.cli.terminal import print_sections
    from agreement_core.present.review_sheet import review_sheet
    from agreement_core.reviews.disputed import ReviewedCases

    named = {"--config": config, "--store": store}
    where = "".join(f" {name} {shlex.quote(str(path))}" for name, path in named.items() if path)
    with open_results(options.store_folder(config, store)) as results:
        print_sections([review_sheet(ReviewedCases.of(results, review_id), where)])


def _add_decision(name: str, state: str, summary: str, example: str) -> None:
    @reviews.command(name, help=f"{summary}\n\nExample: agreement reviews {name} {example}")
    def command(
        review_ids: Annotated[list[int], typer.Argument(metavar="ID...", help="Their numbers.")],
        note: NoteOption = None,
        by: ByOption = None,
        config: ConfigOption = None,
        store: StoreOption = None,
    ) -> None:
        from agreement_core.cli.terminal import finish
        from agreement_core.pipeline.review_decisions import decide
        from agreement_core.reviews.describe import describe
        from agreement_core.reviews.review import State
        from agreement_core.store.folder import user

        project = options.project_with_store(config, store)
        opened, failure = decide(project, review_ids, State(state), by or user(), note)
        lines = [f"Review {number} is {state}." for number in review_ids]
        lines += [f"This opens review {each.review_id}: {describe(each)}" for each in opened]
        finish("\n".join(lines), failure, "Until then they may show its old state.")


_add_decision("ack", "acknowledged", "Say that someone is on it. The gate stays closed.", "3")
_add_decision(
    "resolve",
    "resolved",
    "Close it as fixed, with a note. New labels are held to the old baseline.",
    '3 --note "Added an example to the guidelines"',
)
_add_decision(
    "dismiss",
    "dismissed",
    "Close it as acceptable, with a note. The new level becomes the baseline.",
    '3 --note "These tickets are harder"',
)


@reviews.command()
def export(
    review_id: ReviewId,
    format: Annotated[
        Destination | None,
        typer.Option(
            "--format", help="A sheet, or tasks.", show_default="csv, unless FILE is .json"
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new file.", show_default="stdout")
    ] = None,
    config: ConfigOption = None,
    store: StoreOption = None,
) -> None:
    """Write its disputed cases, for adjudication.

    Those that have a reference label already are left out.

    Example: agreement reviews export 3 --out review-3.csv
    """
    from agreement_core.api.results import open_results
    from agreement_core.cli.terminal import print_data, printing_to, say
    from agreement_core.reviews.disputed import ReviewedCases
    from agreement_core.support.text import counted
    from agreement_core.work.adjudication import of_review
    from agreement_core.work.export import as_sheet, as_tasks

    format = format or _destination(out)
    with open_results(options.store_folder(config, store)) as results:
        cases = of_review(ReviewedCases.of(results, review_id))
        made = as_sheet(cases) if format is Destination.CSV else as_tasks(cases)
    with printing_to(out):
        print_data(made.content)
    advice = made.instructions if made.n_cases else "No disputed case lacks a reference label."
    say(f"Exported {counted(made.n_cases, 'case')}. {advice}", stderr=True)


def _destination(out: Path | None) -> Destination:
    match out.suffix.lower() if out else "":
        case ".json":
            return Destination.LABEL_STUDIO
        case ".xlsx" | ".xls" | ".parquet" | ".tsv" | ".jsonl":
            raise UsageError(f"{out}: name a .csv for a sheet, or a .json for Label Studio.")
    return Destination.CSV
