"""`agreement gate`."""

from typing import Annotated

import typer

from agreement_core.cli import options
from agreement_core.cli.options import ConfigOption, StoreOption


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
