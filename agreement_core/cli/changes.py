"""How a command that changes a store outside a run ends."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer


@contextmanager
def reported(done: str, left_in_parquet: str) -> Iterator[None]:
    """Parquet is written last, so when it fails the change itself has been made."""
    from agreement_core.cli.terminal import say
    from agreement_core.publish.parquet import ParquetError

    try:
        yield
    except ParquetError as error:
        say(done)
        say(f"Warning: {error} {left_in_parquet}", "red", stderr=True)
        raise typer.Exit(1) from error
    say(done)
