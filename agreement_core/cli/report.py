"""`agreement report`."""

import re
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

    try:
        if out.exists() and not _is_a_report(out):
            raise UsageError(f"{out} exists and is no report of agreement. Choose another --out.")
        out.parent.mkdir(parents=True, exist_ok=True)
        write_report(options.store_folder(config, store), out, run)
    except OSError as error:
        raise UsageError(
            f"{out} cannot be written: {error.strerror}. Choose another --out."
        ) from error
    say(f"Wrote {out}")


def _is_a_report(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.search(rb"<title>.*: label agreement as of ", file.read(4096), re.DOTALL))
