"""Lets one core compute while the other talks to DuckDB."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def one_ahead(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, but works on the next item in a thread while the caller handles the last.

    `items` is drawn in the caller's thread, so it may use the caller's connection.
    """
    with ThreadPoolExecutor(1) as pool:
        pending = None
        for item in items:
            last, pending = pending, pool.submit(work, item)
            if last:
                yield last.result()
        if pending:
            yield pending.result()


@contextmanager
def meanwhile(work: Callable[[], object]) -> Iterator[None]:
    """Does `work` in a thread during the block. It has ended, or raised, when the block has."""
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(work)
        yield
        pending.result()
