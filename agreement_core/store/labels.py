"""Writes and reads the ledger's `labels` and `facts`."""

import datetime as dt
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import polars as pl

from agreement_core.mapping.mapped import FACT_KEYS, Mapped
from agreement_core.pairing.encode import encode_labels
from agreement_core.pairing.terms import VERSION
from agreement_core.store.ledger import Ledger, script

_ROWS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Origin:
    """Where some mapped records came from."""

    batch_id: int
    first_run: int
    last_run: int
    copies: int = 1


class LabelWriter:
    """Gathers the rows of many files, because each write has a fixed cost."""

    def __init__(self, ledger: Ledger, run_days: Mapping[int, dt.date]) -> None:
        self.ledger, self.run_days = ledger, run_days
        self._pending: list[tuple[Origin, Mapped]] = []
        self._rows = 0
        self._columns: dict[str, str] = {}

    def add(self, origin: Origin, mapped: Mapped) -> None:
        self._pending.append((origin, mapped))
        self._rows += max(mapped.labels.height, mapped.facts.height)
        if self._rows >= _ROWS_AT_ONCE:
            self.flush()

    def remove(self, batches: Collection[int]) -> None:
        self.flush()
        if not batches:
            return
        stale = pl.DataFrame({"batch_id": list(batches)})
        for table in ("labels", "facts"):
            rows = f"FROM {table} WHERE batch_id IN (FROM stale)"
            self.ledger.execute(f"INSERT INTO touched SELECT DISTINCT case_no {rows}", stale=stale)
            self.ledger.execute(f"DELETE {rows}", stale=stale)

    def flush(self) -> None:
        pending, self._pending, self._rows = self._pending, [], 0
        if not pending:
            return
        origins = pl.DataFrame([origin for origin, _ in pending]).cast(pl.Int32)
        brought = [self.run_days[origin.first_run] for origin, _ in pending]
        origins = origins.with_columns(day=pl.Series(brought))
        labels = _stack([mapped.labels for _, mapped in pending], origins)
        facts = _stack([self._stored_names(mapped.facts) for _, mapped in pending], origins)
        numbers = self._number_cases(facts["case_id"])

        def numbered(rows: pl.DataFrame) -> pl.DataFrame:
            return rows.join(numbers, on="case_id", maintain_order="left").drop("case_id")

        terms = self.ledger.terms
        self.ledger.insert("labels", encode_labels(numbered(labels), terms))
        facts = numbered(facts.with_columns(terms.encode(VERSION, facts["case_version"])))
        day = pl.when(pl.col("case_version").is_not_null()).then("day")
        keys = ["batch_id", "case_no", "case_version", pl.col("^a_.*$")]
        distinct = facts.lazy().group_by(keys).agg(day=day.min()).sort("case_no")
        self.ledger.insert("facts", distinct.collect())
        self.ledger.insert("touched", numbers.select("case_no"))

    def _stored_names(self, facts: pl.DataFrame) -> pl.DataFrame:
        names = facts.columns[len(FACT_KEYS) :]
        if not self._columns.keys() >= set(names):
            self._columns = add_attributes(self.ledger, names)
        return facts.rename({name: self._columns[name] for name in names})

    def _number_cases(self, ids: pl.Series) -> pl.DataFrame:
        arrived = ids.unique(maintain_order=True).to_frame()
        known = self.ledger.frame(
            "FROM case_ids SEMI JOIN arrived USING (case_id)", arrived=arrived
        )
        start = self.ledger.value("SELECT coalesce(max(case_no) + 1, 0) FROM case_ids")
        new = arrived.join(known, on="case_id", how="anti", maintain_order="left")
        new = new.with_row_index("case_no", start).cast(known.schema)
        self.ledger.insert("case_ids", new)
        return pl.concat([known, new])


def _stack(parts: list[pl.DataFrame], origins: pl.DataFrame) -> pl.DataFrame:
    """One frame with each row's origin, and its day."""
    part = pl.int_range(len(parts), eager=True).repeat_by(pl.Series([p.height for p in parts]))
    rows = pl.concat(parts, how="diagonal").hstack(origins[part.explode().drop_nulls()])
    return rows.with_columns(day=pl.coalesce(pl.col("labelled_at").dt.date(), "day"))


def clear_labels(ledger: Ledger) -> None:
    ledger.execute(script("labels.sql"))


def attribute_columns(ledger: Ledger) -> dict[str, str]:
    """The column of `facts` for each attribute, by its folded name."""
    return dict(ledger.rows("SELECT name, 'a_' || attribute FROM attributes ORDER BY name"))


def add_attributes(ledger: Ledger, names: list[str]) -> dict[str, str]:
    columns = attribute_columns(ledger)
    for name in names:
        if name not in columns:
            number = len(columns)
            ledger.execute("INSERT INTO attributes VALUES ($n, $name)", n=number, name=name)
            ledger.execute(f"ALTER TABLE facts ADD COLUMN a_{number} VARCHAR")
            columns[name] = f"a_{number}"
    return columns


def load_facts(
    ledger: Ledger, cases: pl.DataFrame, names: list[str], cutoff: dt.date
) -> pl.DataFrame:
    """`case_no`, `case_version` and the named attributes, for the `case_no`s in `cases`."""
    columns = attribute_columns(ledger)
    selected = ["case_no", "case_version", *(columns[name] for name in names)]
    facts = ledger.frame(
        f"""SELECT {", ".join(selected)} FROM facts SEMI JOIN cases USING (case_no)
        WHERE case_no BETWEEN $low AND $high AND (day IS NULL OR day <= $cutoff)""",
        cases=cases.select("case_no"),
        low=cases["case_no"].min(),
        high=cases["case_no"].max(),
        cutoff=cutoff,
    )
    return facts.rename(dict(zip(selected[2:], names, strict=True)))
