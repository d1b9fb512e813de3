"""Writes and reads the ledger's `labels` and `facts`."""

import datetime as dt
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from agreement_core.mapping.mapped import FACT_KEYS, Mapped
from agreement_core.pairing.encode import encode_labels
from agreement_core.pairing.groups import Groups
from agreement_core.pairing.slices import CASE_VERSION
from agreement_core.pairing.terms import VERSION
from agreement_core.store.ledger import Ledger, script

_ROWS_AT_ONCE = 500_000


@dataclass(frozen=True)
class Origin:
    """Where some mapped records came from."""

    batch_id: int
    first_run: int
    last_run: int
    copies: int = 1


@dataclass(frozen=True)
class Compact:
    """Mapped records with each case id once, and each distinct fact once.

    Making these is most of the work of storing labels, and needs no connection.
    """

    ids: pl.Series
    labels: pl.DataFrame  # `case_no` is an index into `ids`, here and in `facts`
    facts: pl.DataFrame

    @classmethod
    def of(cls, mapped: Mapped) -> Self:
        labels, facts = mapped.labels, mapped.facts
        is_shared = labels["case_id"].equals(facts["case_id"])
        ids = facts["case_id"] if is_shared else pl.concat([facts["case_id"], labels["case_id"]])
        cases = Groups.by([ids.cast(pl.Categorical(pl.Categories.random()))])
        facts = facts.with_columns(case_id=cases.index[: facts.height])
        labels = labels.with_columns(case_id=cases.index[len(ids) - labels.height :])
        return cls(ids[cases.members()], labels, _distinct(facts))


def _distinct(facts: pl.DataFrame) -> pl.DataFrame:
    """Rows that repeat their case's attributes become one, at the earliest of their times."""
    values = facts.drop(FACT_KEYS.names())
    keys = [facts["case_id"], facts["case_version"], facts["labelled_at"].is_null().cast(pl.UInt8)]
    cases = Groups.by(keys)
    examples = cases.members()[cases.index]
    if varying := [column for column in values if not column.equals(column[examples])]:
        codes = (column.cast(pl.Categorical(pl.Categories.random())) for column in varying)
        cases = Groups.by([*keys, *codes])
    return facts[cases.members()].with_columns(cases.min(facts["labelled_at"]))


class LabelWriter:
    """Gathers the rows of many files, because each write has a fixed cost."""

    def __init__(self, ledger: Ledger, run_days: Mapping[int, dt.date]) -> None:
        self.ledger, self.run_days = ledger, run_days
        self._pending: list[tuple[Origin, Compact]] = []
        self._rows = 0
        self._columns: dict[str, str] = {}

    def add(self, origin: Origin, rows: Compact) -> None:
        self._pending.append((origin, rows))
        self._rows += max(rows.labels.height, rows.facts.height)
        if self._rows >= _ROWS_AT_ONCE:
            self.flush()

    def remove(self, batches: Collection[int]) -> None:
        self.flush()
        if not batches:
            return
        stale = pl.DataFrame({"batch_id": list(batches)})
        touched = "SELECT DISTINCT case_no FROM facts WHERE batch_id IN (FROM stale)"
        self.ledger.execute(f"INSERT INTO touched {touched}", stale=stale)
        for table in ("labels", "facts"):
            self.ledger.execute(f"DELETE FROM {table} WHERE batch_id IN (FROM stale)", stale=stale)

    def flush(self) -> None:
        pending, self._pending, self._rows = self._pending, [], 0
        if not pending:
            return
        parts = [rows for _, rows in pending]
        origins = pl.DataFrame([origin for origin, _ in pending]).cast(pl.Int32)
        origins = origins.with_columns(
            day=pl.Series([self.run_days[origin.first_run] for origin, _ in pending]),
            has_labels=pl.Series([rows.labels.height > 0 for rows in parts]),
            first_id=pl.Series(np.cumsum([0, *(len(rows.ids) for rows in parts[:-1])])),
        )
        numbers = self._number_cases(pl.concat(rows.ids for rows in parts))
        labels = _stack([rows.labels for rows in parts], origins, numbers)
        facts = _stack([self._stored_names(rows.facts) for rows in parts], origins, numbers)
        facts = facts.select(
            "batch_id",
            "case_no",
            self.ledger.terms.encode(VERSION, facts["case_version"]),
            pl.when("has_labels").then("day"),
            pl.col("^a_.*$"),
        )
        self.ledger.insert("labels", encode_labels(labels.drop("has_labels"), self.ledger.terms))
        self.ledger.insert("facts", facts)
        self.ledger.insert("touched", numbers.to_frame())

    def _stored_names(self, facts: pl.DataFrame) -> pl.DataFrame:
        names = facts.columns[len(FACT_KEYS) :]
        if not self._columns.keys() >= set(names):
            self._columns = add_attributes(self.ledger, names)
        return facts.rename({name: self._columns[name] for name in names})

    def _number_cases(self, ids: pl.Series) -> pl.Series:
        """The `case_no` of each id, which is new where the ledger has not met it."""
        cases = Groups.by([ids.cast(pl.Categorical(pl.Categories.random()))])
        arrived = ids[cases.members()].to_frame().with_row_index()
        known = self.ledger.frame(
            "SELECT index, case_no FROM case_ids JOIN arrived USING (case_id)", arrived=arrived
        )
        numbers = known["case_no"][Groups.numbered(known["index"], cases.size).members()]
        start = self.ledger.value("SELECT coalesce(max(case_no) + 1, 0) FROM case_ids")
        is_new = numbers.is_null()
        numbers = numbers.fill_null(is_new.cum_sum().cast(pl.Int32) + (start - 1))
        self.ledger.insert("case_ids", pl.DataFrame([numbers, arrived["case_id"]]).filter(is_new))
        return numbers[cases.index]


def _stack(parts: list[pl.DataFrame], origins: pl.DataFrame, numbers: pl.Series) -> pl.DataFrame:
    """One frame with each row's origin, its day, and its case's number in the ledger."""
    part = np.repeat(np.arange(len(parts)), [rows.height for rows in parts])
    rows = pl.concat(parts, how="diagonal", rechunk=True).hstack(origins[part])
    return rows.with_columns(
        numbers[rows["first_id"] + rows["case_id"]],
        day=pl.coalesce(pl.col("labelled_at").dt.date(), "day"),
    ).drop("case_id", "first_id")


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
    """CASE_VERSION and the named attributes, for the `case_no`s in `cases`."""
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
    return facts.rename(dict(zip(selected, [*CASE_VERSION, *names], strict=True)))
