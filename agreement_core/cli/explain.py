"""`agreement explain`."""

from typing import TYPE_CHECKING, Annotated

import typer

from agreement_core.cli import options
from agreement_core.cli.options import ConfigOption, StoreOption

if TYPE_CHECKING:
    from agreement_core.present.explain import Explanation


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
