"""What the commands that change a store outside a run have in common."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from agreement_core.cli import options
from agreement_core.errors import StoreError

if TYPE_CHECKING:
    from agreement_core.config import Project


def owner(config: Path | None, store: Path | None) -> "Project":
    """With only --store named, the config here may be another project's, with other tables."""
    from agreement_core.api.results import open_results

    project = options.project(config, store)
    if store and not config:
        with suppress(StoreError), open_results(store) as results:
            if results.latest_run["project"].item() != project.config.project:
                return project.model_copy(update={"has_config": False})
    return project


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
