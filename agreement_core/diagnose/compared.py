"""A question's compared cases: a sample to search, and full counts."""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from agreement_core.diagnose.conditions import TEXT, Condition, IsEmpty
from agreement_core.diagnose.disputes import Disputes
from agreement_core.engine.align.scopes import Scope
from agreement_core.store.compared import ComparedUnits
from agreement_core.store.ledger import Ledger

SAMPLE_CASES = 12_000
SMALLEST_SAMPLE = 3_000
SAMPLE_CHARACTERS = 4_000_000  # long texts shrink the sample
_MOST_BYTES = 32_000_000  # and very long ones shrink it below SMALLEST_SAMPLE
MOST_ATTRIBUTES = 200
_EXAMPLES = 3


@dataclass(frozen=True)
class Sample:
    cases: pl.DataFrame  # disputed, in_first_half, pattern, label
    attributes: dict[str, pl.Series]  # not a frame: Polars reads some names as patterns
    mixed: dict[str, float]  # by attribute, the share of cases whose rows differ on it


class ComparedCases:
    def __init__(
        self,
        ledger: Ledger,
        scope: Scope,
        cutoff: dt.date,
        disputes: Disputes,
        units: str | None = None,
    ) -> None:
        self.disputes = disputes
        self.units = ComparedUnits(ledger, scope, cutoff, disputes.widest, units)
        self.columns = self.units.columns

    def sample(self, size: int) -> Sample:
        """Draws about `size` cases, with a third of the places kept for disagreements.

        Sampling by outcome changes neither an odds ratio nor the validity of Fisher's test.
        """
        size, n_disputed = min(size, self._affordable()), self.disputes.n_disputed
        if n_bytes := self.units.long_bytes():
            size = min(size, max(_MOST_BYTES * self.disputes.n_compared // n_bytes, 1))
        n_agreed = self.disputes.n_compared - n_disputed
        disputed = min(n_disputed, max(size // 3, size - n_agreed))
        names = searched(self.columns)
        shares = disputed / max(n_disputed, 1), (size - disputed) / max(n_agreed, 1)
        rows = self.units.draw(names, *shares)
        # By id, so that a case keeps its half in whatever order the files arrived.
        cases = rows.select("disputed", "pattern", in_first_half=pl.col("digest") < "8")
        return Sample(
            cases.with_columns(rows["label"].str.to_lowercase()),
            {name: rows[self.columns[name]] for name in names},
            {name: _share(rows[f"mixed_{self.columns[name]}"]) for name in names},
        )

    def count(
        self, conditions: Sequence[Condition], examples: int = _EXAMPLES
    ) -> tuple[int, int, list[int]]:
        """Counts the cases that meet the conditions and their disputes, and lists the newest."""
        # A case meets a condition if one of its rows does, and is empty only if they all are.
        tests = [(c.sql(self.columns[c.attribute]), isinstance(c, IsEmpty)) for c in conditions]
        return self.units.count(tests, examples)

    def _affordable(self) -> int:
        if TEXT not in self.columns:
            return SAMPLE_CASES
        return max(int(SAMPLE_CHARACTERS / (self.units.usual_length(TEXT) or 1)), SMALLEST_SAMPLE)


def searched(attributes: Iterable[str]) -> list[str]:
    """Returns the attributes that the search looks at, the text first."""
    return sorted(attributes, key=lambda name: name != TEXT)[:MOST_ATTRIBUTES]


def _share(flags: pl.Series) -> float:
    """Returns the share of true flags among those that are not null."""
    return float(flags.sum()) / max(flags.count(), 1)
