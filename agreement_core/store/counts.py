"""The ledger's counts: `total_NAME` and `daily_NAME` for each of COUNT_TABLES."""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Iterable

import polars as pl

from agreement_core.engine.align.scopes import SCOPE, Scope
from agreement_core.engine.count import COUNT_TABLES, LAST_CALLS, Part
from agreement_core.engine.decode import no_counts
from agreement_core.engine.dictionary import EVERYTHING
from agreement_core.engine.score.among_raters import FEWEST_SHARED_CASES
from agreement_core.model.codes import Comparison, Role
from agreement_core.store.ledger import Ledger
from agreement_core.support.sql import in_scope

_ROWS_AT_ONCE = 500_000


def create_tables(ledger: Ledger, temporary: str) -> None:
    for name, table in COUNT_TABLES.items():
        create = f"CREATE OR REPLACE {temporary} TABLE"
        ledger.execute(f"{create} total_{name} AS FROM shape", shape=no_counts(name))
        if table.daily:
            ledger.execute(
                f"{create} daily_{name} AS SELECT NULL::DATE AS day, * FROM total_{name}"
            )


class CountWriter:
    """Collects additions and retractions, and merges them into the counts in few steps."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._waiting: dict[str, int] = {}  # the tables with changes, and how many have no day
        self._days: dict[Scope, set[dt.date]] = defaultdict(set)
        self._has_retracted = False
        self.changed: set[Scope] = set()  # those whose additions and retractions do not cancel

    def add(self, parts: Iterable[Part], sign: int) -> None:
        by_table = defaultdict(list)
        self._has_retracted |= sign < 0
        for name, rows in parts:
            by_table[name].append(rows)
        for name, frames in by_table.items():
            for rows in pl.concat(frames, how="diagonal").iter_slices(_ROWS_AT_ONCE):
                self._write(name, rows.with_columns(pl.col(COUNT_TABLES[name].sums) * sign))

    def merge(self) -> dict[Scope, set[dt.date]]:
        """Returns the scopes that were counted again, each with the days of those counts."""
        for name in list(self._waiting):
            self._merge_changes(name)
        return dict(self._days)

    def _write(self, name: str, rows: pl.DataFrame) -> None:
        if name not in self._waiting:
            shape = f"SELECT NULL::DATE AS day, * FROM total_{name} LIMIT 0"
            self.ledger.execute(f"CREATE OR REPLACE TEMPORARY TABLE change_{name} AS {shape}")
            self._waiting[name] = 0
        self.ledger.insert(f"change_{name}", rows)
        # Large panels have far more pairs than labels. Merging those early rewrites no day.
        self._waiting[name] += rows["day"].null_count() if "day" in rows else rows.height
        if self._waiting[name] >= _ROWS_AT_ONCE:
            self._merge_changes(name)

    def _merge_changes(self, name: str) -> None:
        table = COUNT_TABLES[name]
        keys = ", ".join(table.keys)
        self._merge(
            name, f"total_{name}", table.keys, f"({keys}) IN (SELECT {keys} FROM change_{name})"
        )
        if table.daily:
            days = " AND ".join(
                f"{k} IN (SELECT {k} FROM change_{name})" for k in ("day", "question")
            )
            self._merge(name, f"daily_{name}", ["day", *table.keys], days)
        counted = self.ledger.rows(
            f"SELECT DISTINCT question, rubric_version, day FROM change_{name}"
        )
        for question, rubric, day in counted:
            self._days[question, rubric].update([day] if day else [])
        scopes = {(question, rubric) for question, rubric, _ in counted}
        if self._has_retracted and scopes - self.changed:
            # A touched case is counted again under every question, also those with no new label.
            differs = " OR ".join(f"sum({n}) <> 0" for n in table.sums)
            net = f"SELECT day, {keys} FROM change_{name} GROUP BY ALL HAVING {differs}"
            scopes = set(self.ledger.rows(f"SELECT DISTINCT question, rubric_version FROM ({net})"))
        self.changed |= scopes
        self.ledger.execute(f"DROP TABLE change_{name}")
        del self._waiting[name]

    def _merge(self, name: str, target: str, keys: list[str], affected: str) -> None:
        sums = COUNT_TABLES[name].sums
        columns = ", ".join([*keys, *sums])
        self.ledger.execute(f"""
            CREATE OR REPLACE TEMPORARY TABLE merged AS
            SELECT {", ".join(keys)}, {", ".join(f"sum({n})::BIGINT AS {n}" for n in sums)}
            FROM (
                SELECT {columns} FROM {target} WHERE {affected}
                UNION ALL
                SELECT {columns} FROM change_{name} WHERE {keys[0]} IS NOT NULL
            )
            GROUP BY ALL HAVING {" OR ".join(f"sum({n}) <> 0" for n in sums)}
            ORDER BY {keys[0]};
            DELETE FROM {target} WHERE {affected};
            INSERT INTO {target} BY NAME FROM merged;
            DROP TABLE merged;
        """)


# Among thousands of raters, the pairs that share too few cases to be scored are nearly all pairs.
_SCORED_PAIRS = f"""
    FROM total_pairs
    WHERE {{wanted}} AND (
        comparison = {Comparison.REFERENCE.value}
        OR (question, rubric_version) NOT IN (FROM crowded)
        OR (question, rubric_version, rater_a, rater_b) IN (
            SELECT question, rubric_version, rater_a, rater_b FROM total_pairs WHERE {{wanted}}
            GROUP BY ALL HAVING sum(abs(n)) >= {FEWEST_SHARED_CASES}
        )
    )
"""


def load_totals(
    ledger: Ledger, scopes: Collection[Scope], crowded: Collection[Scope]
) -> dict[Scope, dict[str, pl.DataFrame]]:
    totals: dict[Scope, dict[str, pl.DataFrame]] = {scope: {} for scope in scopes}
    crowds = pl.DataFrame(list(crowded), dict.fromkeys(SCOPE, pl.Int32), orient="row")
    wanted = f"question IN ({', '.join(str(question) for question, _ in scopes)})"
    for name in COUNT_TABLES if scopes else ():
        if name == "pairs" and crowded:
            rows = ledger.frame(_SCORED_PAIRS.format(wanted=wanted), crowded=crowds)
        else:
            rows = ledger.frame(f"FROM total_{name} WHERE {wanted}")
        is_one = all(rows[key].min() == rows[key].max() for key in SCOPE) and rows.height
        parts = {rows[SCOPE].row(0): rows} if is_one else rows.partition_by(SCOPE, as_dict=True)
        for scope, tables in totals.items():
            tables[name] = parts.get(scope, rows.clear())
    return totals


def load_periods(
    ledger: Ledger, name: str, scope: Scope, period: str, starts: list[dt.date] | None
) -> pl.DataFrame:
    """First-pass counts summed by `period_start`: for the periods that `starts` names, or all."""
    first_pass = f"FROM daily_{name} WHERE comparison = {Comparison.INDEPENDENT.value}"
    return _sum_by_period(ledger, first_pass, scope, period, starts)


def load_last_calls(
    ledger: Ledger, name: str, scope: Scope, period: str, starts: list[dt.date] | None
) -> pl.DataFrame:
    """Like `load_periods`, but counts the models' last calls on each case in each period."""
    ends_period = "true" if period == "day" else f"ends_{period}"
    last = f"SELECT * EXCLUDE ({', '.join(LAST_CALLS)}) FROM daily_{name} WHERE {ends_period}"
    return _sum_by_period(ledger, last, scope, period, starts).drop("last_day")


def _sum_by_period(
    ledger: Ledger, daily: str, scope: Scope, period: str, starts: list[dt.date] | None
) -> pl.DataFrame:
    """Sums a scope's rows of the query `daily` by `period_start`, each with its `last_day`."""
    return ledger.frame(
        f"""SELECT * EXCLUDE (day, n), date_trunc($period, day)::DATE AS period_start,
            max(day) AS last_day, sum(n)::BIGINT AS n
        FROM ({daily})
        WHERE {in_scope(scope)} AND day >= $earliest
            AND ($starts IS NULL OR list_contains($starts, date_trunc($period, day)::DATE))
        GROUP BY ALL""",
        period=period,
        starts=starts,
        earliest=dt.date.min if starts is None else min(starts, default=dt.date.max),
    )


def load_first_pass(ledger: Ledger, scope: Scope) -> dict[str, pl.DataFrame]:
    """Returns one scope's first-pass counts of all cases, which is all that a diagnosis reads."""
    own = in_scope(scope)
    first_pass = f"{own} AND comparison = {Comparison.INDEPENDENT.value}"
    whole = f"{first_pass} AND slice = {EVERYTHING}"
    needed = {"cases": whole, "pairs": whole, "by_rater": first_pass, "usage": own}
    needed["sums"] = whole
    given = f"SELECT rater FROM total_usage WHERE {own} AND role = {Role.INDEPENDENT} GROUP BY ALL"
    # Pairs serve only to flag raters who have enough labels, and a large panel has millions.
    if not ledger.rows(f"{given} HAVING sum(n) >= {FEWEST_SHARED_CASES} LIMIT 1"):
        del needed["pairs"]
    return {
        name: ledger.frame(f"FROM total_{name} WHERE {needed[name]}")
        if name in needed
        else no_counts(name)
        for name in COUNT_TABLES
    }
