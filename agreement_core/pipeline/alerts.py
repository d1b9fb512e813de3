"""Tells the people in `notify` of a refused file, a blocker, or a run that failed.

An error can quote a header, an id or any other cell, so a message says where to read it instead.
"""

import hashlib
import json
import re
import shlex
import sys
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from agreement_core.config import Config
from agreement_core.config.loading import read_config
from agreement_core.config.reviews import Reviews
from agreement_core.errors import ConfigError, UsageError
from agreement_core.pipeline.run import Run
from agreement_core.store.published import read_rows
from agreement_core.support.notify import Message, Notifier
from agreement_core.support.paths import DEFAULT_CONFIG
from agreement_core.support.text import counted

_TOLD = "refusals_told"
_MOST_FILES = 10
_MOST_LINES = 12
# How the errors begin whose first line quotes nothing from a file. Any other error is withheld.
_SAFE_TO_SEND = re.compile(
    r"(?:Flow run encountered an exception\W+\w+: )?"  # Prefect puts this before an error
    r"((?:It is empty|It cannot be opened|It has no sheet|It unpacks to"
    r"|No file matches|No file could be read|There is nothing to read|The store .* is busy"
    r"|Prefect cannot keep|Prefect's server did not start|The Dask cluster"
    r"|Its process died|Flow run process exited|The run of all projects was cut short).*"
    r"|`\w+` names '.*?', which is no attribute of the cases)"  # its hint quotes a header
)


def alert_partial(run: Run) -> str:
    """Tells of each refused file and each blocker once, or again if it reached nobody."""
    if not (urls := run.config.reviews.notify):
        return "There is nobody to tell."
    files = read_rows(run.ledger, "files", status="refused").sort("path")
    refused = {
        hashlib.sha256(f"{path} {sha256}".encode()).hexdigest(): (path, reason)
        for path, sha256, reason in files["path", "sha256", "reason"].iter_rows()
    }
    notes = read_rows(run.ledger, "notes", run_id=run.run_id, severity="blocker")
    blockers = {row[0]: row[1:] for row in notes["blocker_id", "topic", "question"].iter_rows()}
    told = set(json.loads(run.ledger.meta(_TOLD) or "[]")) & {*refused, *blockers}
    n_before = len(told)
    for found, message in ((refused, _refusals), (blockers, _blockers)):
        new = {key: finding for key, finding in found.items() if key not in told}
        if new and _send(urls, message(run, list(new.values()))):
            told |= new.keys()
    run.ledger.set_meta(_TOLD, json.dumps(sorted(told)))
    return f"Told of {counted(len(told) - n_before, 'new refusal or blocker')}."


def alert_parquet_failure(config: Config, cause: str) -> None:
    """Tells of every such failure, since the tables' readers are a night further behind."""
    title = f"{config.project}: the Parquet tables were not written"
    # This error is about the target, and not about any file's content.
    _send(config.reviews.notify, Message(title, cause.splitlines()))


def alert_failure(config: Path | None, cause: str) -> None:
    """Tells of a failed run. Only `notify` need be valid, since the config may be at fault."""
    path = config or DEFAULT_CONFIG
    with suppress(OSError, ValueError, AttributeError):
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if urls := Reviews(notify=settings.get("reviews", {}).get("notify", ())).notify:
            _send(urls, _failure(settings.get("project", "agreement"), path, cause))


@contextmanager
def failure_alerted(config: Path | None) -> Iterator[None]:
    """Tells of an error that escapes the block, and raises it again."""
    try:
        yield
    except UsageError:  # whoever typed it has been told
        raise
    except Exception as error:
        alert_failure(config, str(error))
        raise


def _refusals(run: Run, files: Sequence[tuple[str, str]]) -> Message:
    """Builds the message for refused files, each given as its path and the reason."""
    query = "SELECT path, reason FROM files WHERE reason IS NOT NULL"
    lines = [
        f"Run {run.run_id} is partial, as every run will be until each is fixed or excluded.",
        "To read why, run:",
        shlex.join(["agreement", "sql", query, "--store", str(run.project.store)]),
    ]
    for path, reason in files[:_MOST_FILES]:
        safe = _SAFE_TO_SEND.match(reason)
        lines.append(f"Refused {path}: {safe[1]}" if safe else f"Refused {path}")
    return Message(f"{run.config.project}: {counted(len(files), 'file')} refused", lines)


def _blockers(run: Run, blockers: Sequence[tuple[str, str | None]]) -> Message:
    """Builds the message for blockers, each given as its topic and question. They quote cells."""
    lines = [
        f"Run {run.run_id} is partial, and the gate is closed until each is fixed or accepted.",
        "To read them, run:",
        shlex.join(["agreement", "gate", "--store", str(run.project.store)]),
    ]
    for topic, question in blockers[:_MOST_FILES]:
        lines.append(f"Blocker: {topic}" + (f", in question '{question}'" if question else ""))
    return Message(f"{run.config.project}: {counted(len(blockers), 'blocker')}", lines)


def _failure(project: str, config: Path, cause: str) -> Message:
    safe = _SAFE_TO_SEND.match(cause)
    lines = [safe[1]] if safe else []
    try:
        read_config(config)
    except ConfigError as error:  # found without opening any file of labels
        lines = str(error).splitlines()[:_MOST_LINES]
    advice = "The whole cause is in the run's log: in Prefect, or in the output of the command."
    return Message(f"{project}: the run failed", [str(config.absolute()), *lines, advice])


def _send(urls: Sequence[str], message: Message) -> bool:
    """Sends the message, warns of each address that failed, and returns whether any had it."""
    notifier = Notifier(urls)
    reached = notifier.send(message)
    for failure in notifier.failures:
        print(f"Warning: {failure}", file=sys.stderr)  # a log could be silenced, and this must not
    return bool(reached)
