"""Tells the people in `notify` of a refused file, or of a run that failed wholly or in part."""

import hashlib
import json
import sys
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from agreement_core.config.loading import DEFAULT_CONFIG
from agreement_core.config.reviews import Reviews
from agreement_core.errors import UsageError
from agreement_core.pipeline.run import Run
from agreement_core.support.notify import send
from agreement_core.support.text import counted

_TOLD = "refusals_told"
_MOST_FILES = 10
_MOST_CHARACTERS = 1500


def alert_refusals(run: Run) -> None:
    """Once for each refusal, as for a review. A message that did not get out is tried again."""
    urls = run.config.reviews.notify
    if not (urls and run.request.notify and run.is_latest):
        return
    files = "SELECT path, sha256, reason FROM published.files WHERE status = 'refused' ORDER BY 1"
    refused = {
        hashlib.sha256(f"{path} {sha256}".encode()).hexdigest(): f"{path}: {reason}"
        for path, sha256, reason in run.ledger.rows(files)
    }
    told = set(json.loads(run.ledger.meta(_TOLD) or "[]"))
    if new := [line for key, line in refused.items() if key not in told]:
        title = f"{run.config.project}: {counted(len(new), 'file')} refused"
        advice = (
            f"Run {run.run_id} is partial, as every run will be until each is mended or excluded."
        )
        if not _send(urls, title, "\n".join([advice, *new[:_MOST_FILES]])):
            return
    run.ledger.set_meta(_TOLD, json.dumps(list(refused)))


def alert_parquet_failure(run: Run) -> None:
    """Each time, as for a failed run: those who read the tables are a night further behind."""
    if run.request.notify and run.parquet_failure:
        title = f"{run.config.project}: the Parquet tables were not written"
        _send(run.config.reviews.notify, title, run.parquet_failure)


def alert_failure(config: Path | None, cause: str) -> None:
    """Reads only `notify` and the project's name, since the rest of the config may be at fault."""
    path = config or DEFAULT_CONFIG
    with suppress(OSError, ValueError, AttributeError):
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if urls := Reviews(notify=settings.get("reviews", {}).get("notify", ())).notify:
            title = f"{settings.get('project', 'agreement')}: the run failed"
            _send(urls, title, f"{path.absolute()}\n{cause}")


@contextmanager
def failure_alerted(config: Path | None) -> Iterator[None]:
    try:
        yield
    except UsageError:  # whoever typed it has been told
        raise
    except Exception as error:
        alert_failure(config, str(error) or repr(error))
        raise


def _send(urls: Sequence[str], title: str, body: str) -> bool:
    """Whether anyone was reached."""
    failures = send(urls, title, body[:_MOST_CHARACTERS])
    for failure in failures:
        print(f"Warning: {failure}", file=sys.stderr)  # a log could be silenced, and this must not
    return len(failures) < len(urls)
