"""The commands that open the ledger outside a run: `verify` and `forget`."""

from pathlib import Path
from typing import Annotated

import typer

from agreement_core.cli import options
from agreement_core.cli.options import ConfigOption, StoreOption
from agreement_core.errors import UsageError


def verify(config: ConfigOption = None, store: StoreOption = None) -> None:
    """Recompute the latest run from the ledger and compare it with what is published.

    Example: agreement verify
    """
    from agreement_core.cli.terminal import Bars, print_frame, say
    from agreement_core.pipeline.verify import verify

    verdict = verify(options.project_with_store(config, store), Bars())
    if verdict.skips_models:
        say("Models' numbers are left out: that run scored their first labels, not their latest.")
    if verdict.is_renamed:
        say("Intervals of kappas between raters are left out: a rater was renamed since that run.")
    if not verdict.differences:
        rows, tables = sum(verdict.rows.values()), len(verdict.rows)
        say(f"Run {verdict.run_id} matches the ledger: {rows:,} rows in {tables} tables.")
        return
    for table, examples in verdict.differences.items():
        say(f"{table} differs from what the ledger gives for run {verdict.run_id}:", "bold red")
        print_frame(examples)
    if verdict.is_upgraded:
        say("Another version of agreement made that run, and may have read some rows otherwise.")
    if verdict.has_forgotten:
        say("Labels that were forgotten since that run would explain it: published numbers stay.")
    say("`agreement run --full` publishes a new run, with every table made again from the ledger.")
    raise typer.Exit(1)


def forget(
    file: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="A file to erase.")
    ] = None,
    case: Annotated[list[str] | None, typer.Option(metavar="ID", help="A case to erase.")] = None,
    rater: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A name to erase. The labels stay, under a pseudonym."),
    ] = None,
    config: ConfigOption = None,
    store: StoreOption = None,
) -> None:
    """Erase files, cases or raters' names from the store, for good.

    Published numbers stay. Example: agreement forget --case T-1042 --case T-1043
    """
    from agreement_core.cli.terminal import Bars, finish, say
    from agreement_core.pipeline.forget import forget
    from agreement_core.support.text import counted, listed

    files, cases, raters = file or [], case or [], [name.strip() for name in rater or ()]
    if not (files or cases or raters):
        raise UsageError("Say what to forget, with --file PATH, --case ID or --rater NAME.")
    done = forget(options.project_with_store(config, store), files, cases, raters, Bars())
    for warning in done.warnings:
        say(warning.strip(), "yellow", stderr=True)
    told = ""
    if files or cases:
        erased = f"{counted(done.n_files, 'file')} and {counted(done.n_cases, 'case')}"
        told += f"Forgot {erased}. Later runs leave them out. "
    if raters:
        told += f"Forgot {counted(len(done.pseudonyms), 'rater')}. "
    if done.pseudonyms:
        told += (
            f"Their labels stay under {listed(done.pseudonyms, most=20)}, in later deliveries too. "
            "If the config names them, write that instead. "
        )
    told += "Your exports and backups were not touched."
    finish(told, done.parquet_failure, "Until then they may still hold what was forgotten.")
