"""Two ways to run a task many times, such that a process that dies takes only its own job down.

Each returns, in the order of the jobs, what the task returned or why it could not.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Sequence
from typing import Any, TypeVar

from prefect import Task
from prefect.futures import PrefectFuture
from prefect.task_runners import ProcessPoolTaskRunner

from agreement_core.errors import LocationError, UsageError

_WAIT_FOR_WORKER_SECONDS = 60

Result = TypeVar("Result")
Job = dict[str, Any]


def in_own_processes(task: Task[..., Result], jobs: Sequence[Job]) -> list[Result | Exception]:
    """Runs each job in a process of its own, one at a time, since each uses every core."""
    results = []
    for job in jobs:
        with ProcessPoolTaskRunner(max_workers=1, initializer=_end_with_parent) as runner:
            future: PrefectFuture[Result] = runner.submit(task, job)
            try:
                results.append(_result(future))
            except BaseException:  # Ctrl-C or SIGTERM: the pool would wait for the job to end
                for child in multiprocessing.active_children():
                    child.kill()
                raise
    return results


def on_cluster(
    task: Task[..., Result], jobs: Sequence[Job], scheduler: str
) -> list[Result | Exception]:
    """Runs the jobs on a Dask cluster, which gives a dead worker's job to another."""
    try:
        from distributed import as_completed
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError as error:
        raise UsageError(
            "--dask needs the dask extra. In a clone of agreement, run: pip install '.[dask]'"
        ) from error

    with DaskTaskRunner(address=scheduler) as runner:
        try:
            runner.client.wait_for_workers(1, timeout=_WAIT_FOR_WORKER_SECONDS)
        except (OSError, ValueError) as error:
            raise LocationError(
                f"The Dask cluster at {scheduler} cannot be used: {str(error).splitlines()[0]}\n"
                "Check the address, and that the scheduler and at least one worker are up."
            ) from error
        futures = [runner.submit(task, job) for job in jobs]
        waiting = {future.wrapped_future: future for future in futures}
        results = {}
        for done in as_completed(waiting, loop=runner.client.loop):  # type: ignore[no-untyped-call]
            results[waiting[done].task_run_id] = _result(waiting[done])
            done.release()  # or Dask would run it again, should the worker that holds it die
        return [results[future.task_run_id] for future in futures]


def _result(future: PrefectFuture[Result]) -> Result | Exception:
    try:
        return future.result()
    except Exception as error:
        return error


def _end_with_parent() -> None:
    """Makes a pool's process ignore Ctrl-C, and exit when its parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
