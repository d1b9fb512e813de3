"""How much the page shows. Lists are whole unless the page would otherwise grow too large."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agreement_core.present.summary import Row

MOST_BYTES = 4_500_000


class Room(NamedTuple):
    n_rows: int = 6_000  # of the classes, slices and raters of all questions together
    n_questions: int = 100  # that get a section
    n_items: int = 1_000  # of any other list
    n_cards: int = 60  # that get a chart and cases
    n_characters: int = 50_000  # of a case's text

    def quartered(self) -> "Room":
        return Room(*(max(each // 4, 1) for each in self))


class Listing(NamedTuple):
    """The first rows of a table, and how many it has in all."""

    rows: Sequence[Row]
    total: int

    @classmethod
    def of(cls, rows: Sequence[Row], most: int) -> "Listing":
        return cls(rows[:most], len(rows))


def fair_share(sizes: Iterable[int], total: int) -> int:
    """Returns the greatest limit on each size under which the sizes add up to at most `total`."""
    ascending = sorted(sizes)
    for place, size in enumerate(ascending):
        if size > (share := total // (len(ascending) - place)):
            return share
        total -= size
    return max(ascending, default=0)
