"""Keeps a second core busy. DuckDB, Polars and NumPy do their work without Python's lock."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def one_ahead(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, but works on the next item in a thread while the caller handles the last.

    `items` is drawn in the caller's thread, so it may use the caller's connection.
    """
    return _ahead(work, items, threads=1)


def two_at_a_time(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Maps like `one_ahead`, but in two threads. Results keep their order."""
    return _ahead(work, items, threads=2)


def _ahead(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def meanwhile(work: Callable[[], Result]) -> Iterator[Future[Result]]:
    """Does `work` in a thread during the block. It has ended, or raised, when the block has."""
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(work)
        yield pending
        pending.result()
