"""The ledger's originals of the result tables. Nothing enters them unchecked."""

import datetime as dt
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from agreement_core.config import Config
from agreement_core.config.loading import stored_config
from agreement_core.engine.align.scopes import Scope
from agreement_core.model.scales import SCALES
from agreement_core.schemas.results import TABLES
from agreement_core.store.history import (
    CARRIED_OVER,
    LATEST,
    is_scored,
    rows_query,
    scored_tables,
    stored,
)
from agreement_core.store.ledger import Ledger
from agreement_core.support.normalize import fold
from agreement_core.support.sql import all_equal

_IN_SCOPES = "(question, rubric_version) IN (SELECT question, rubric_version FROM scopes)"


def add_rows(ledger: Ledger, name: str, rows: pl.DataFrame | list[dict[str, Any]]) -> None:
    table = TABLES[name]
    frame = rows if isinstance(rows, pl.DataFrame) else pl.DataFrame(rows, table.dtypes)
    if not frame.is_empty():
        ledger.insert(f"published.{stored(table).name}", table.checked(frame))


def replace_rows(ledger: Ledger, name: str, rows: pl.DataFrame | list[dict[str, Any]]) -> None:
    ledger.execute(f"DELETE FROM published.{name}")
    add_rows(ledger, name, rows)


@dataclass(frozen=True)
class PastRun:
    run_id: int
    as_of: dt.date
    cutoff: dt.date
    config: Config


def latest_run(ledger: Ledger) -> PastRun | None:
    rows = ledger.rows(f"SELECT run_id, as_of, labels_until, config FROM published.runs {LATEST}")
    if not rows:
        return None
    run_id, as_of, cutoff, config = rows[0]
    return PastRun(run_id, as_of, cutoff or dt.date.max, stored_config(run_id, config))


def past_configs(ledger: Ledger) -> list[Config]:
    """Returns each distinct config that a run has had, the newest first."""
    return [config for _, config in configs_by_last_run(ledger)]


def configs_by_last_run(ledger: Ledger) -> list[tuple[int, Config]]:
    """Returns those configs, each with the last run that had it."""
    rows = ledger.rows(
        "SELECT max(run_id), config FROM published.runs GROUP BY ALL ORDER BY 1 DESC"
    )
    return [(run_id, stored_config(run_id, text)) for run_id, text in rows]


def newest_case_day(ledger: Ledger, question: str) -> dt.date | None:
    days = ledger.rows("SELECT question, max(last_day) FROM published.trend GROUP BY ALL")
    return next((day for name, day in days if fold(name) == fold(question)), None)


def next_run_id(ledger: Ledger) -> int:
    return int(ledger.value("SELECT coalesce(max(run_id), 0) + 1 FROM published.runs"))


def read_rows(ledger: Ledger, name: str, /, **equal: object) -> pl.DataFrame:
    """Returns the rows of a result table whose columns have the given values."""
    table, where = TABLES[name], all_equal(equal)
    if is_scored(table):
        return ledger.frame(rows_query(table, "published.", where, in_order=True), **equal)
    return ledger.frame(f"FROM published.{name} WHERE {where}", **equal)


def delete_rows(ledger: Ledger, name: str, **equal: object) -> None:
    ledger.execute(f"DELETE FROM published.{name} WHERE {all_equal(equal)}", **equal)


def count_rows(ledger: Ledger, name: str) -> int:
    return int(ledger.value(f"SELECT count(*) FROM published.{name}"))


def keep_scopes(ledger: Ledger, name: str, scopes: Collection[Scope]) -> None:
    """Deletes from a table that keeps no history the rows of all other scopes."""
    query = f"DELETE FROM published.{name} WHERE NOT {_IN_SCOPES}"
    ledger.execute(query, scopes=_named(ledger, scopes))


def carry_over(
    ledger: Ledger, scopes: Collection[Scope], run_id: int, as_of: dt.date, source: int
) -> None:
    """Repeats some scopes' rows of the run `source` for a new run, in each table with history."""
    if scopes:
        ledger.execute(
            """INSERT INTO published.carried_over BY NAME
            SELECT $run_id AS run_id, $as_of AS as_of, question, rubric_version,
                coalesce(scored_run, $source) AS scored_run
            FROM scopes LEFT JOIN (FROM published.carried_over WHERE run_id = $source)
            USING (question, rubric_version)""",
            run_id=run_id,
            as_of=as_of,
            source=source,
            scopes=_named(ledger, scopes),
        )


def delete_scored_rows(ledger: Ledger, run_id: int) -> None:
    """Deletes what a run published about each question."""
    for table in (*map(stored, scored_tables()), CARRIED_OVER):
        query = f"DELETE FROM published.{table.name} WHERE run_id = $id AND question IS NOT NULL"
        ledger.execute(query, id=run_id)


def carry_over_trend(ledger: Ledger, name: str, scopes: Collection[Scope], run_id: int) -> None:
    """Gives a new run the rows of a trend, for the scopes that still exist."""
    keep_scopes(ledger, name, scopes)
    ledger.execute(f"UPDATE published.{name} SET run_id = $run_id", run_id=run_id)


def delete_periods(ledger: Ledger, name: str, starts: Mapping[Scope, list[dt.date] | None]) -> None:
    """Deletes each scope's trend for the periods that begin on its `starts`, or for all."""
    if starts:
        days = pl.Series("starts", list(starts.values()), pl.List(pl.Date))
        ledger.execute(
            f"""DELETE FROM published.{name} AS t USING scopes AS s
            WHERE t.question = s.question AND t.rubric_version = s.rubric_version
                AND (starts IS NULL OR list_contains(starts, period_start))""",
            scopes=_named(ledger, starts).with_columns(days),
        )


def keep_rejected_rows(ledger: Ledger, paths: list[str]) -> None:
    ledger.execute(
        "DELETE FROM published.rejected_rows WHERE path NOT IN (FROM kept)",
        kept=pl.DataFrame({"path": paths}, {"path": pl.String}),
    )


def scale_names(ledger: Ledger, run_id: int) -> dict[tuple[str, str], str]:
    """Returns the scale that a run scored each question and rubric version on."""
    rows = read_rows(ledger, "questions", run_id=run_id)["question", "rubric_version", "scale"]
    return {(question, rubric): scale for question, rubric, scale in rows.iter_rows()}


def questions_with_sets(ledger: Ledger, run_id: int) -> set[str]:
    """Returns the folded names of the questions whose answers a run scored as sets."""
    scales = scale_names(ledger, run_id).items()
    return {fold(question) for (question, _), scale in scales if SCALES[scale].has_sets}


def review_records(ledger: Ledger) -> list[str]:
    """Returns each review as JSON, which holds more than its row of `reviews` does."""
    return [text for (text,) in ledger.rows("SELECT record FROM review_records ORDER BY review_id")]


def save_review_records(ledger: Ledger, records: list[str]) -> None:
    ledger.execute("DELETE FROM review_records")
    ledger.insert(
        "review_records", pl.DataFrame({"record": records}).with_row_index("review_id", 1)
    )


def _named(ledger: Ledger, scopes: Collection[Scope]) -> pl.DataFrame:
    names = [tuple(map(ledger.dictionary.spelling, scope)) for scope in scopes]
    return pl.DataFrame(names, {"question": pl.String, "rubric_version": pl.String}, orient="row")
