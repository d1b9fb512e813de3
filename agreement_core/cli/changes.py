"""What the commands that change a store outside a run have in common."""

import typer


def finish(done: str, parquet_failure: str | None, left_in_parquet: str) -> None:
    """Says what was done. Parquet is written last, so the change stands even if that failed."""
    from agreement_core.cli.terminal import say

    say(done)
    if parquet_failure:
        say(f"Warning: {parquet_failure} {left_in_parquet}", "red", stderr=True)
        raise typer.Exit(1)
