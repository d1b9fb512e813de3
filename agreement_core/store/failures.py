"""Whether the last run failed, kept in two small files that the gate reads without the lock.

`running` exists while a run is under way, so it outlives one that is killed. `failure.json` says
why a run failed, until one succeeds.
"""

import datetime as dt
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import filelock

from agreement_core.errors import AgreementError, UsageError
from agreement_core.support.atomic import replacing
from agreement_core.support.paths import FAILURE, LOCK, RESULTS, RUNNING

_KILLED = "It did not finish. Its process was killed, or its disk was full."


class Failure(NamedTuple):
    at: str  # in UTC
    cause: str


@contextmanager
def recording_failure(store: Path) -> Iterator[None]:
    """Records how the block ends. The caller holds the store's lock."""
    if killed := _unfinished(store):
        _write(store, killed)
    (store / RUNNING).touch()
    try:
        yield
    except BaseException as error:
        if _is_a_failure(error):
            cause = str(error) if isinstance(error, AgreementError) else repr(error)
            with suppress(OSError):  # then `running` stays, and says enough
                _write(store, Failure(_as_text(dt.datetime.now(dt.UTC)), cause))
                (store / RUNNING).unlink()
        else:
            (store / RUNNING).unlink()
        raise
    (store / FAILURE).unlink(missing_ok=True)
    (store / RUNNING).unlink()


def last_failure(store: Path) -> Failure | None:
    """Returns the last run's failure, unless a run has succeeded since."""
    if _unfinished(store):
        # While the lock is held the run is still going. A reader may not be allowed to ask.
        with suppress(filelock.Timeout, OSError), filelock.FileLock(store / LOCK, timeout=0):
            if killed := _unfinished(store):
                return killed
    try:
        return Failure(**json.loads((store / FAILURE).read_bytes()))
    except FileNotFoundError:
        return None
    except (OSError, ValueError, TypeError):
        return Failure("an unknown time", f"{store / FAILURE} cannot be read.")


def withhold_cause(store: Path) -> None:
    """Drops the recorded cause, which may quote a cell that is being forgotten."""
    if (store / FAILURE).exists() and (failure := last_failure(store)):
        _write(store, failure._replace(cause="Its cause was dropped by `forget`. Run again."))


def _is_a_failure(error: BaseException) -> bool:
    """Returns False for bad usage and Ctrl-C, which say nothing about the labels."""
    is_interrupt = not isinstance(error, Exception) or str(error) == "Query interrupted"
    return not (is_interrupt or isinstance(error, UsageError))


def _unfinished(store: Path) -> Failure | None:
    try:
        began = dt.datetime.fromtimestamp((store / RUNNING).stat().st_mtime, dt.UTC)
    except FileNotFoundError:
        return None
    return Failure(_as_text(began), _KILLED)


def _write(store: Path, failure: Failure) -> None:
    model = store / RESULTS
    with replacing(store / FAILURE, like=model if model.exists() else None) as draft:
        draft.write_text(json.dumps(failure._asdict()), encoding="utf-8")


def _as_text(time: dt.datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"
