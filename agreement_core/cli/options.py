"""Arguments that several commands share."""

import datetime as dt
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agreement_core.support.paths import (
    DEFAULT_CONFIG,
    DEFAULT_STORE,
    default_store,
    is_owner,
    owner_paths,
    refuse_other_owner,
)

if TYPE_CHECKING:
    from agreement_core.config import Project


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def day(text: str) -> dt.date:
    try:
        return dt.date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"'{text}' is not a day; write it as 2026-03-25.") from None


ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="The config.", show_default="./agreement.toml"),
]
StoreOption = Annotated[
    Path | None,
    typer.Option(
        "--store",
        metavar="DIR",
        help="The store.",
        show_default=f"{DEFAULT_STORE}, beside the config",
    ),
]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the rows.")]
FilesArgument = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[FILE]...", help="Label exports.", show_default=False),
]
NoPrefectOption = Annotated[
    bool, typer.Option("--no-prefect", help="Call the same steps directly, without Prefect.")
]


def project(config: Path | None, store: Path | None) -> "Project":
    from agreement_core.config.loading import load_project

    return load_project(config, store)


def project_with_store(config: Path | None, store: Path | None) -> "Project":
    """Loads the project for a command that works on an existing store."""
    return project(config, store_folder(config, store))


def store_folder(config: Path | None, store: Path | None) -> Path:
    """Finds the store without parsing the config, so that a mistake there stops no query."""
    if store:
        return store
    if config and not config.is_file():
        raise typer.BadParameter(f"there is no file {config}.", param_hint="--config")
    store = default_store(config)
    path = config or DEFAULT_CONFIG
    refuse_other_owner(store, path)
    if path.is_file() and owner_paths(store) and not is_owner(store, path):
        _refuse_stranger(path, store)
    return store


def _refuse_stranger(config: Path, store: Path) -> None:
    """Tells a renamed config from another project's, now that the store's own is gone."""
    from agreement_core.pipeline.ownership import refuse_stranger
    from agreement_core.store.results import ResultsFile, latest_config

    with ResultsFile(store) as results:
        refuse_stranger(project(config, store), latest_config(results))
