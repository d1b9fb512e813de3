"""The `agreement` command. Commands import what is heavy only when they are called."""

import signal
import sys
from typing import Annotated, NoReturn

import typer

from agreement_core.cli import running, store
from agreement_core.cli.compare import compare
from agreement_core.cli.init import init
from agreement_core.cli.process import (
    leave_ascii_locale,
    name_that_is_not_text,
    prepare_streams,
    tune_process,
)
from agreement_core.cli.queue import consensus, queue
from agreement_core.cli.results import explain, gate, report, sql
from agreement_core.cli.reviews import reviews
from agreement_core.cli.serve import run_all, serve
from agreement_core.errors import AgreementError

app = typer.Typer(
    name="agreement",
    help="Tells a labelling or evaluation team whether its labels can be trusted.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    init,
    running.check,
    running.run,
    running.backfill,
    sql,
    explain,
    report,
    gate,
    compare,
    queue,
    consensus,
    store.verify,
    store.forget,
    serve,
    run_all,
):
    # Or the list of commands would cut it short at the edge of the terminal.
    app.command(short_help=(command.__doc__ or "").partition("\n")[0])(command)
app.add_typer(reviews)


def _print_version(wanted: bool) -> None:
    if wanted:
        from agreement_core.support.versions import tool_version

        print(f"agreement {tool_version()}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    leave_ascii_locale()
    # Stopping by exception lets transactions roll back and a temporary server shut down.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    prepare_streams()
    tune_process()
    invoke()


def invoke() -> None:
    """Runs the command, and turns a user's mistake into a message and an exit status."""
    try:
        app()
    except AgreementError as error:
        _fail(str(error))
    except (RuntimeError, UnicodeEncodeError) as error:
        if str(error) == "Query interrupted":  # what DuckDB makes of Ctrl-C
            sys.exit(130)
        # DuckDB, Prefect and TOML take only text, and say so in these ways.
        is_about_text = isinstance(error, UnicodeEncodeError) or str(error) == "std::bad_cast"
        if is_about_text and (name := name_that_is_not_text()):
            _fail(f"The name {name} is not UTF-8, which this command needs. Rename it.")
        raise


def _fail(message: str) -> NoReturn:
    from agreement_core.cli.terminal import say

    say(f"Error: {message}", "red", stderr=True)
    sys.exit(2)
