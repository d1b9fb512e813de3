"""Reads a question's compared cases from the ledger: a sample to search, and full counts."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from agreement_core.diagnose.conditions import TEXT, Condition, IsEmpty
from agreement_core.diagnose.disputes import Disputes
from agreement_core.engine.align.scopes import Scope
from agreement_core.store.attributes import attribute_columns
from agreement_core.store.ledger import Ledger

SAMPLE_CASES = 12_000
SMALLEST_SAMPLE = 3_000
SAMPLE_CHARACTERS = 4_000_000  # long texts shrink the sample
MOST_ATTRIBUTES = 200
_EXAMPLES = 3
# Fibonacci hashing: an even spread over 0 to 1, the same in every version of DuckDB.
_LOT = "(case_no::BIGINT * 2654435761 & 4294967295) / 4294967296"
_ABOUT_UNIT = """f.case_no = u.case_no
    AND coalesce(f.case_version, u.case_version) = u.case_version"""


@dataclass(frozen=True)
class Sample:
    cases: pl.DataFrame  # disputed, in_first_half, pattern, label
    attributes: dict[str, pl.Series]  # not a frame: Polars reads some names as patterns
    mixed: dict[str, float]  # by attribute, the share of cases whose rows differ on it


class ComparedCases:
    def __init__(self, ledger: Ledger, scope: Scope, cutoff: dt.date, disputes: Disputes) -> None:
        self.ledger, self.disputes = ledger, disputes
        self.columns = attribute_columns(ledger)
        self._inputs: dict[str, Any] = {"cutoff": cutoff}
        disputed = "disagrees"
        if disputes.widest is not None:
            disputed, self._inputs["widest"] = "pattern IN (FROM widest)", disputes.widest
        self._with = f"""WITH
            compared AS NOT MATERIALIZED (
                SELECT *, {disputed} AS disputed FROM units
                WHERE question = {scope[0]} AND rubric_version = {scope[1]} AND n_labels >= 2
            ),
            known AS NOT MATERIALIZED (FROM facts WHERE day IS NULL OR day <= $cutoff)"""

    def sample(self, size: int) -> Sample:
        """Draws about `size` cases, with a third of the places kept for disagreements.

        Sampling by outcome changes neither an odds ratio nor the validity of Fisher's test.
        """
        size, n_disputed = min(size, self._affordable()), self.disputes.n_disputed
        n_agreed = self.disputes.n_compared - n_disputed
        disputed = min(n_disputed, max(size // 3, size - n_agreed))
        names = sorted(self.columns, key=lambda name: name != TEXT)[:MOST_ATTRIBUTES]
        columns = [self.columns[name] for name in names]
        facts = "".join(f"min({c}) AS {c}, min({c}) <> max({c}) AS mixed_{c}, " for c in columns)
        rows = self.ledger.frame(
            f"""{self._with}, u AS MATERIALIZED (
                SELECT unit, case_no, case_version, disputed, pattern, label FROM compared
                WHERE {_LOT} < if(disputed, $of_disputed, $of_agreed)
            )
            SELECT {facts} unit, disputed, pattern, label, md5(case_id) AS digest
            FROM u JOIN case_ids USING (case_no) JOIN known AS f ON {_ABOUT_UNIT}
            GROUP BY ALL ORDER BY digest, unit""",
            of_disputed=disputed / max(n_disputed, 1),
            of_agreed=(size - disputed) / max(n_agreed, 1),
            **self._inputs,
        )
        # By id, so that a case keeps its half in whatever order the files arrived.
        cases = rows.select("disputed", "pattern", in_first_half=pl.col("digest") < "8")
        return Sample(
            cases.with_columns(self.ledger.dictionary.decode(rows["label"]).str.to_lowercase()),
            {name: rows[self.columns[name]] for name in names},
            {name: _share(rows[f"mixed_{self.columns[name]}"]) for name in names},
        )

    def count(self, conditions: Sequence[Condition]) -> tuple[int, int, list[int]]:
        """Counts the cases that meet the conditions and their disputes, and lists the newest."""
        ((n_cases, n_disputed, newest),) = self.ledger.rows(
            f"""{self._with}
            SELECT count(*), count(*) FILTER (disputed), max(unit, {_EXAMPLES}) FILTER (disputed)
            FROM compared AS u {" ".join(map(self._meeting, conditions))}""",
            **self._inputs,
        )
        return n_cases, n_disputed, newest or []

    def _meeting(self, condition: Condition) -> str:
        """Returns a join that keeps the cases with a row that meets it, or with all rows empty."""
        test = condition.sql(self.columns[condition.attribute])
        join, test = ("ANTI", f"NOT {test}") if isinstance(condition, IsEmpty) else ("SEMI", test)
        return f"{join} JOIN (FROM known WHERE {test}) AS f ON {_ABOUT_UNIT}"

    def _affordable(self) -> int:
        if TEXT not in self.columns:
            return SAMPLE_CASES
        text = self.columns[TEXT]
        length = self.ledger.value(
            f"SELECT avg(length({text})) FROM (FROM facts WHERE {text} IS NOT NULL LIMIT 2000)"
        )
        return max(int(SAMPLE_CHARACTERS / (length or 1)), SMALLEST_SAMPLE)


def _share(flags: pl.Series) -> float:
    """Returns the share of true flags among those that are not null."""
    return float(flags.sum()) / max(flags.count(), 1)


def count_values(ledger: Ledger, attribute: str) -> int:
    """Counts an attribute's distinct values over all cases, compared or not."""
    column = attribute_columns(ledger)[attribute]
    return int(ledger.value(f"SELECT count(DISTINCT {column}) FROM facts"))


def point_to_examples(ledger: Ledger, examples: pl.DataFrame) -> pl.DataFrame:
    """Replaces each example's `unit` by a key into `disagreements` that holds no case id."""
    rows = ledger.frame(
        """SELECT rank, day AS labelled_on, case_version, sha256(case_id) AS case_digest
        FROM examples JOIN units USING (unit) JOIN case_ids USING (case_no) ORDER BY ALL""",
        examples=examples,
    )
    return rows.with_columns(ledger.dictionary.decode(rows["case_version"]))
