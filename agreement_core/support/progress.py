"""How long work tells whoever is watching that it moves."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")


class Progress:
    """Shows nothing. The terminal has a subclass that draws bars."""

    def track(self, title: str, items: Sequence[Item]) -> Iterator[Item]:
        return iter(items)
