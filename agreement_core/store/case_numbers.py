"""Gives each case id its number in the ledger."""

import numpy as np
import polars as pl

from agreement_core.engine.groups import Groups
from agreement_core.stats.arrays import spans
from agreement_core.store.ledger import Ledger

_SCANS_BEFORE_INDEXING = 2
_IDS_AT_ONCE = 1_000_000


class CaseNumbers:
    """A night scans the known ids once. A long delivery would scan them for each of its parts,
    so it indexes their hashes, which say where among the ids to look.
    """

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._next: int = ledger.value("SELECT coalesce(max(case_no) + 1, 0) FROM case_ids")
        self._new = ledger.appender("case_ids")
        self._lookups = 0
        self._index: list[pl.DataFrame] = []  # each sorted by hash, and shorter than the last

    def of(self, ids: pl.Series) -> pl.Series:
        """Returns the `case_no` of each of some distinct ids, and numbers the new ones."""
        numbers = self._known(ids)
        is_new = numbers.is_null()
        numbers = numbers.fill_null(is_new.cum_sum().cast(pl.Int32) + (self._next - 1))
        new = pl.DataFrame([numbers, ids]).filter(is_new)
        self._new.add(new)
        self._next += new.height
        if self._lookups > _SCANS_BEFORE_INDEXING:
            self._add_to_index(new)
        return numbers

    def flush(self) -> None:
        self._new.flush()

    def _known(self, ids: pl.Series) -> pl.Series:
        if (span := self._span(ids)) is None:
            return pl.Series("case_no", dtype=pl.Int32).clear(len(ids))
        self.flush()
        known = self.ledger.frame(
            """SELECT index, case_no FROM case_ids JOIN arrived USING (case_id)
            WHERE case_no BETWEEN $low AND $high""",
            arrived=ids.to_frame().with_row_index(),
            low=span[0],
            high=span[1],
        )
        return known["case_no"][Groups.numbered(known["index"], len(ids)).members()]

    def _span(self, ids: pl.Series) -> tuple[int, int] | None:
        """Bounds on the numbers that the ids may have. None if they are surely new."""
        self._lookups += 1
        if self._lookups <= _SCANS_BEFORE_INDEXING:
            return (0, self._next) if self._next else None
        if not self._index:
            self.flush()
            query = "FROM case_ids WHERE case_no >= $low AND case_no < $low + $size"
            for low in range(0, self._next + 1, _IDS_AT_ONCE):
                self._add_to_index(self.ledger.frame(query, low=low, size=_IDS_AT_ONCE))
        wanted, found = np.sort(ids.hash().to_numpy()), []
        for level in self._index:
            hashes = level["hash"].to_numpy()
            start = np.searchsorted(hashes, wanted)
            _, rows = spans(start, np.searchsorted(hashes, wanted, side="right") - start)
            found.append(level["case_no"].to_numpy()[rows])
        numbers = np.concatenate(found)
        return (int(numbers.min()), int(numbers.max())) if len(numbers) else None

    def _add_to_index(self, cases: pl.DataFrame) -> None:
        level = cases.select("case_no", hash=pl.col("case_id").hash()).sort("hash")
        while self._index and self._index[-1].height <= level.height:
            level = self._index.pop().merge_sorted(level, "hash")
        self._index.append(level.rechunk())
