"""`agreement report`."""

from pathlib import Path
from typing import Annotated

import typer

from agreement_core.cli import options
from agreement_core.cli.options import ConfigOption, StoreOption
from agreement_core.errors import UsageError


def report(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write it.")] = Path(
        "report.html"
    ),
    run: Annotated[int | None, typer.Option(metavar="N", help="Default: the latest.")] = None,
    config: ConfigOption = None,
    store: StoreOption = None,
) -> None:
    """Write the sign-off document: one HTML file that opens offline.

    Example: agreement report --out week-12.html
    """
    from agreement_core.cli.terminal import say
    from agreement_core.present.report import write_report

    if out.exists() and out.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--out {out} exists and is not an HTML file. Name a FILE.html.")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_report(options.store_folder(config, store), out, run)
    except OSError as error:
        raise UsageError(
            f"{out} cannot be written: {error.strerror}. Choose another --out."
        ) from error
    say(f"Wrote {out}")
