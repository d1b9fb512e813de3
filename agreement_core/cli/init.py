"""`agreement init`."""

from pathlib import Path
from typing import Annotated

import typer

from agreement_core.cli.options import ConfigOption, StoreOption
from agreement_core.errors import UsageError


def init(
    files: Annotated[list[Path], typer.Argument(help="Exports or tables of labels.")],
    config: ConfigOption = None,
    store: StoreOption = None,
    encoding: Annotated[str, typer.Option(help="The files' encoding.")] = "utf-8",
    sheet: Annotated[str | None, typer.Option(help="A workbook's sheet, or * for all.")] = None,
) -> None:
    """Write a commented config from what the files hold.

    Example: agreement init exports/*.csv
    """
    from agreement_core.cli.terminal import say
    from agreement_core.config.loading import parse_config
    from agreement_core.ingest.infer import guess_config
    from agreement_core.support.paths import DEFAULT_CONFIG

    config = config or DEFAULT_CONFIG
    if config.exists():
        raise UsageError(f"{config} exists already. Move it, or name another with --config.")
    reading = {"path": "", "encoding": encoding, "sheet": sheet}
    (source,) = parse_config({"sources": [reading]}, place="The command").sources
    draft = guess_config(files, config.absolute().parent, source)
    try:
        with config.open("x", encoding="utf-8") as file:
            file.write(draft.toml)
    except OSError as error:
        raise UsageError(f"{config}: {error.strerror}. Name another with --config.") from None
    typer.echo(draft.toml)
    for warning in draft.warnings:  # after the config, where they will not scroll away
        say(warning, "yellow", stderr=True)
    typer.echo(f"Wrote {config}. Check its guesses, then try `agreement check`.")
