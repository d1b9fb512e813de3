"""Writes the ledger's `labels` and `case_attributes`."""

import datetime as dt
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa

from agreement_core.engine.dictionary import RATER, VERSION, encode_labels
from agreement_core.engine.groups import Groups
from agreement_core.model.labels import ATTRIBUTE_KEYS, GIVEN_BY, Mapped
from agreement_core.stats.arrays import sorting
from agreement_core.store.attributes import add_attributes, as_stored
from agreement_core.store.case_numbers import CaseNumbers
from agreement_core.store.ledger import BYTES_AT_ONCE, Appender, Ledger, script
from agreement_core.store.long_texts import make_room, with_sizes
from agreement_core.store.rejections import apply_rejections
from agreement_core.support.threads import meanwhile

_ROWS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Origin:
    """Where some mapped records came from."""

    batch_id: int
    file_id: int  # the first of the files that hold them
    first_run: int
    last_run: int
    copies: int = 1


class LabelWriter:
    """Gathers the rows of many files, because each write has a fixed cost."""

    def __init__(self, ledger: Ledger, run_days: Mapping[int, dt.date]) -> None:
        self.ledger, self.run_days = ledger, run_days
        self._pending: list[tuple[Origin, Mapped]] = []
        self._rows = self._bytes = 0
        self._columns: dict[str, str] = {}
        self._numbers = CaseNumbers(ledger)
        self._labels = ledger.appender("labels")
        self._case_attributes = Appender(self._insert_attributes)
        self._touched = ledger.appender("touched")
        # These rows are written while the next ones are being encoded.
        self._encoded: list[tuple[Appender, pl.DataFrame]] = []
        self._written: set[int] = set()  # batches that `label_spans` lacks
        self._has_removed = False

    def add(self, origin: Origin, rows: Mapped) -> None:
        self._pending.append((origin, rows))
        self._written.add(origin.batch_id)
        self._rows += max(rows.labels.height, rows.case_attributes.height)
        self._bytes += int(rows.case_attributes.estimated_size())
        if self._rows >= _ROWS_AT_ONCE or self._bytes >= BYTES_AT_ONCE:
            self._encode()

    def remove(self, batches: Collection[int]) -> None:
        self.flush()
        if not batches:
            return
        self._has_removed = True
        stale = pl.DataFrame({"batch_id": list(batches)})
        touched = "SELECT DISTINCT case_no FROM case_attributes WHERE batch_id IN (FROM stale)"
        self.ledger.execute(f"INSERT INTO touched {touched}", stale=stale)
        for table in ("labels", "rejections", "withdrawn_labels", "case_attributes", "label_spans"):
            self.ledger.execute(f"DELETE FROM {table} WHERE batch_id IN (FROM stale)", stale=stale)

    def flush(self) -> None:
        """Lets queries see all that was added."""
        self._encode()
        self._write()
        for rows in (self._numbers, self._labels, self._case_attributes, self._touched):
            rows.flush()

    def summarise(self) -> None:
        """Adds the written batches to `label_spans`. Their labels must be final."""
        self.flush()
        if self._written or self._has_removed:
            self._written |= apply_rejections(self.ledger)
        self._has_removed = False
        if not self._written:
            return
        written = pl.DataFrame({"batch_id": list(self._written)})
        self.ledger.execute(
            "DELETE FROM label_spans WHERE batch_id IN (FROM written)", written=written
        )
        self.ledger.execute(
            """INSERT INTO label_spans
            SELECT batch_id, question, rubric_version, rater, role, state, day,
                min(coalesce(labelled_at, day)), min(first_run)
            FROM labels WHERE batch_id >= $low AND batch_id IN (FROM written) GROUP BY ALL""",
            written=written,
            low=min(self._written),
        )
        self._written.clear()

    def _encode(self) -> None:
        pending, self._pending, self._rows, self._bytes = self._pending, [], 0, 0
        if not pending:
            return
        labels = [rows.labels for _, rows in pending]
        case_attributes = [self._stored_names(rows.case_attributes) for _, rows in pending]
        origins = pl.DataFrame([origin for origin, _ in pending]).cast(pl.Int32)
        origins = origins.with_columns(
            day=pl.Series([self.run_days[origin.first_run] for origin, _ in pending]),
            has_labels=pl.Series([rows.height > 0 for rows in labels]),
        )
        all_labels, all_attributes = self._numbered(_stacked(labels), _stacked(case_attributes))
        dictionary = self.ledger.dictionary

        def encode() -> Iterator[tuple[Appender, pl.DataFrame]]:
            for rows in _with_origins(all_labels, origins):
                yield self._labels, encode_labels(rows.drop("has_labels"), dictionary)
            raters = dictionary.encode(RATER, all_attributes[GIVEN_BY]).fill_null(-1)
            for rows in _with_origins(_distinct(all_attributes.drop(GIVEN_BY), raters), origins):
                version = dictionary.encode(VERSION, rows["case_version"])
                day = pl.when("has_labels").then("day")
                columns = ("batch_id", "case_no", version, day, "^(raters|a_.*)$")
                yield self._case_attributes, as_stored(with_sizes(rows.select(columns)))

        with meanwhile(lambda: list(encode())) as encoded:
            self._write()
        self._encoded = encoded.result()
        if any(rows.rejections.height for _, rows in pending):
            rejections = _stacked([rows.rejections for _, rows in pending])
            for rows in _with_origins(self._numbered(rejections, rejections)[0], origins):
                self.ledger.insert("rejections", encode_labels(rows.drop("has_labels"), dictionary))

    def _write(self) -> None:
        encoded, self._encoded = self._encoded, []
        for table, rows in encoded:
            table.add(rows)

    def _insert_attributes(self, rows: pl.DataFrame) -> None:
        if sizes := rows["n_bytes"].drop_nulls().to_list():
            make_room(self.ledger, sizes)
        self.ledger.insert("case_attributes", rows)

    def _numbered(self, labels: pl.DataFrame, case_attributes: pl.DataFrame) -> list[pl.DataFrame]:
        """Replaces `case_id` by `case_no` in both frames, and marks those cases as touched."""
        is_shared = labels["case_id"].equals(case_attributes["case_id"])
        ids = (
            case_attributes["case_id"]
            if is_shared
            else pl.concat([case_attributes["case_id"], labels["case_id"]])
        )
        cases = Groups.of_texts(ids)
        numbers = self._numbers.of(ids[cases.members()])
        self._touched.add(numbers.to_frame())
        return [
            labels.drop("case_id").with_columns(numbers[cases.index[len(ids) - labels.height :]]),
            case_attributes.drop("case_id").with_columns(
                numbers[cases.index[: case_attributes.height]]
            ),
        ]

    def _stored_names(self, case_attributes: pl.DataFrame) -> pl.DataFrame:
        names = case_attributes.columns[len(ATTRIBUTE_KEYS) :]
        if not self._columns.keys() >= set(names):
            self._columns = add_attributes(self.ledger, names)
        return case_attributes.rename({name: self._columns[name] for name in names})


def _stacked(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """Stacks frames, with a column `part` that says which of them each row came from."""
    part = np.repeat(np.arange(len(parts), dtype=np.uint32), [rows.height for rows in parts])
    return pl.concat(parts, how="diagonal", rechunk=True).with_columns(part=part)


def _distinct(case_attributes: pl.DataFrame, raters: pl.Series) -> pl.DataFrame:
    """Merges the rows that repeat their case's attributes, keeping the earliest time."""
    is_timed = case_attributes["labelled_at"].is_not_null().cast(pl.UInt8)
    keys = [
        case_attributes["case_no"],
        case_attributes["part"],
        case_attributes["case_version"],
        is_timed,
    ]
    cases, values = Groups.by(keys), case_attributes.drop("case_no", "labelled_at").hash_rows()
    if not values.equals(values[cases.members()][cases.index]):
        cases = Groups.by([*keys, values])
    rows = case_attributes[cases.members()].with_columns(cases.min(case_attributes["labelled_at"]))
    if not any(name.startswith("a_") for name in rows.columns):
        return rows.with_columns(raters=pl.lit(None, pl.List(raters.dtype)))
    in_order = raters[sorting(cases.index, cases.size)].rechunk().to_arrow()
    lists = pa.LargeListArray.from_arrays(np.append(0, cases.count().cumsum()), in_order)
    return rows.with_columns(raters=pl.Series(lists))


def _with_origins(stacked: pl.DataFrame, origins: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Yields a bounded number of rows at a time, each with its origin and its day."""
    for rows in stacked.iter_slices(4 * _ROWS_AT_ONCE):
        day = pl.coalesce(pl.col("labelled_at").dt.date(), "day")
        yield rows.hstack(origins[rows["part"]]).with_columns(day=day).drop("part")


def clear_labels(ledger: Ledger) -> None:
    ledger.execute(script("labels.sql"))


def question_names(ledger: Ledger) -> list[str]:
    rows = ledger.rows("SELECT DISTINCT question FROM label_spans ORDER BY ALL")
    return [ledger.dictionary.spelling(term) for (term,) in rows]


def label_days(run_days: Mapping[int, dt.date]) -> dict[int, dt.date]:
    """Returns the day that each run gives the labels with no time that it reads first.

    That is its own `as_of`. A run for an earlier day takes that of the next ordinary run, and until
    there is one that of the latest, so that the labels do not count on the earlier day.
    """
    days, latest, waiting = {}, dt.date.min, []
    for run_id, as_of in sorted(run_days.items()):
        days[run_id] = latest = max(latest, as_of)
        if as_of < latest:
            waiting.append(run_id)
        else:
            days |= dict.fromkeys(waiting, as_of)
            waiting = []
    return days
