"""`agreement init`."""

from pathlib import Path
from typing import Annotated

import typer

from agreement_core.cli.options import ConfigOption, StoreOption
from agreement_core.errors import UsageError, nearest

Names = list[str] | None


def init(
    files: Annotated[list[Path], typer.Argument(help="Exports or tables of labels.")],
    config: ConfigOption = None,
    store: StoreOption = None,
    encoding: Annotated[str, typer.Option(help="The files' encoding.")] = "utf-8",
    sheet: Annotated[str | None, typer.Option(help="A workbook's sheet, or * for all.")] = None,
    layout: Annotated[
        str | None, typer.Option(help="One of the layouts that init offers when it is unsure.")
    ] = None,
    case: Annotated[
        Names, typer.Option(help="The column of case ids. Repeat it if several make the id.")
    ] = None,
    rater: Annotated[
        Names, typer.Option(help="The column of raters' names. Repeat it for a column per rater.")
    ] = None,
    question: Annotated[
        str | None, typer.Option(help="The column that names each row's question.")
    ] = None,
    label: Annotated[
        Names, typer.Option(help="The column of labels. Repeat it for a column per question.")
    ] = None,
) -> None:
    """Write a commented config from what the files hold, or show the choices if it is unsure.

    Example: agreement init exports/*.csv
    """
    from agreement_core.cli.terminal import say
    from agreement_core.config.loading import parse_config
    from agreement_core.ingest.infer import Hints, Layout, guess_config
    from agreement_core.support.paths import DEFAULT_CONFIG
    from agreement_core.support.text import as_text

    config = config or DEFAULT_CONFIG
    if config.exists():
        raise UsageError(f"{config} exists already. Move it, or name another with --config.")
    if layout is not None and layout not in list(Layout):
        raise UsageError(f"There is no layout '{layout}'. {nearest(layout, Layout)}")
    keys = {"path": "", "encoding": encoding, "sheet": sheet}
    (source,) = parse_config({"sources": [keys]}, place="The command").sources
    reading = source.model_dump(include={"encoding", "sheet"}, exclude_defaults=True)
    hints = Hints(
        Layout(layout) if layout else None,
        case=tuple(case or ()),
        raters=tuple(rater or ()),
        labels=tuple(label or ()),
        question=question,
    )
    draft = guess_config(files, config.absolute().parent, reading, hints)
    content = draft.toml.encode()  # before the file exists, so that no failure leaves it empty
    try:
        with config.open("xb") as file:
            file.write(content)
    except OSError as error:
        raise UsageError(f"{config}: {error.strerror}. Name another with --config.") from None
    for line in (draft.toml, *draft.summary):  # these last, where they will not scroll away
        say(line)
    for warning in draft.warnings:
        say(warning, "yellow", stderr=True)
    say(f"Wrote {as_text(str(config))}. If the above is right, try `agreement check`.")
