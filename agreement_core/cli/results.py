"""The commands that only read results: `sql`, `explain`, `report` and `gate`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agreement_core.cli import options
from agreement_core.cli.options import ConfigOption, Format, FormatOption, StoreOption
from agreement_core.errors import UsageError

if TYPE_CHECKING:
    from agreement_core.present.explain import Explanation


def sql(
    query: Annotated[str, typer.Argument(help="One query, in DuckDB's SQL.")],
    format: FormatOption = Format.TABLE,
    config: ConfigOption = None,
    store: StoreOption = None,
) -> None:
    """Query the results, read-only.

    Example: agreement sql "FROM summary WHERE class IS NULL"
    """
    from agreement_core.api.results import open_results
    from agreement_core.cli.terminal import print_frame

    with open_results(options.store_folder(config, store)) as results:
        print_frame(results.sql(query), format)


def explain(
    question: Annotated[str | None, typer.Option(metavar="Q", help="Needed among several.")] = None,
    slice: Annotated[str | None, typer.Option(metavar="NAME=VALUE", help="One slice.")] = None,
    klass: Annotated[
        str | None, typer.Option("--class", metavar="C", help="One class against the rest.")
    ] = None,
    raters: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="A B", help="One pair. B may be `reference` or `humans`."),
    ] = None,
    run: Annotated[int | None, typer.Option(metavar="N", help="Default: the latest.")] = None,
    metric: Annotated[str | None, typer.Option(metavar="M", help="Default: the headline.")] = None,
    weights: Annotated[str | None, typer.Option(metavar="W", help="As in `metrics`.")] = None,
    comparison: Annotated[
        str | None, typer.Option(metavar="KIND", help="independent, current, reference or model.")
    ] = None,
    rubric: Annotated[str | None, typer.Option(metavar="V", help="Default: the newest.")] = None,
    config: ConfigOption = None,
    store: StoreOption = None,
) -> None:
    """Show one number with all that is needed to recompute it by hand.

    Example: agreement explain --slice locale=de --class refund
    """
    from agreement_core.api.results import open_results
    from agreement_core.present.explain import Wanted, explain

    name, equals, value = (slice or "all=all").partition("=")
    if not equals:
        raise typer.BadParameter("write it as NAME=VALUE, like locale=de.", param_hint="--slice")
    wanted = Wanted(run, question, rubric, name, value, klass, raters, comparison, metric, weights)
    with open_results(options.store_folder(config, store)) as results:
        _print(explain(results, wanted))


def _print(explanation: "Explanation") -> None:
    from agreement_core.cli.terminal import say

    say(explanation.title, "bold")
    width = max(map(len, explanation.facts))
    for name, fact in explanation.facts.items():
        say(f"  {name:{width}}  {fact}")
    for title, rows in explanation.grids:
        say(f"\n{title}", "bold")
        first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
        for name, *cells in rows:
            say("  ".join(["", name.ljust(first), *map(str.rjust, cells, others)]))
    if explanation.steps:
        say("\nFormula", "bold")
    for name, *forms in explanation.steps:
        for at, form in enumerate(filter(None, forms)):
            say(f"  {'' if at else name:{len(name)}} = {form}")
    for note in explanation.notes:
        say(f"\n{note}", "yellow")


def gate(
    question: Annotated[
        list[str] | None, typer.Option(metavar="Q", help="Only this question. May be repeated.")
    ] = None,
    slice: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Only this slice. If repeated, each must pass."),
    ] = None,
    max_age: Annotated[
        int | None,
        typer.Option(
            metavar="DAYS", min=0, help="Close if people's labels are older.", show_default=False
        ),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="Ask about this model's verdicts.")
    ] = None,
    config: ConfigOption = None,
    store: StoreOption = None,
) -> None:
    """Say whether a downstream job may use the labels: exit 0 if so, 1 if not.

    Example: agreement gate --slice locale=de --max-age 7
    """
    from agreement_core.api.results import open_results
    from agreement_core.cli.terminal import say

    with open_results(options.store_folder(config, store)) as results:
        verdict = results.gate(question, slice, max_age, model)
    say(verdict)
    raise typer.Exit(0 if verdict else 1)


def report(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write it.")] = Path(
        "report.html"
    ),
    run: Annotated[int | None, typer.Option(metavar="N", help="Default: the latest.")] = None,
    rater: Annotated[
        str | None, typer.Option(metavar="NAME", help="Write this rater's own page instead.")
    ] = None,
    config: ConfigOption = None,
    store: StoreOption = None,
) -> None:
    """Write the sign-off document: one HTML file that opens offline.

    Example: agreement report --out week-12.html
    """
    from agreement_core.cli.terminal import say
    from agreement_core.gate import closing_reasons
    from agreement_core.present.report import write_report
    from agreement_core.present.report.rater import write_rater_page

    if rater is not None and run is not None:
        raise UsageError("A rater's page shows the latest run. Leave out --run.")
    try:
        if out.exists() and not _is_a_report(out):
            raise UsageError(f"{out} exists and is no report of agreement. Choose another --out.")
        out.parent.mkdir(parents=True, exist_ok=True)
        if rater is None:
            write_report(options.store_folder(config, store), out, closing_reasons, run)
        else:
            write_rater_page(options.store_folder(config, store), out, rater)
    except OSError as error:
        raise UsageError(
            f"{out} cannot be written: {error.strerror}. Choose another --out."
        ) from error
    say(f"Wrote {out}")


def _is_a_report(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.search(rb"<title>.*: label agreement as of ", file.read(4096), re.DOTALL))
