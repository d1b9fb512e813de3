"""Reads the counts on raters and their groups, and the groups that the rows name."""

import datetime as dt

import polars as pl

from agreement_core.engine.align.scopes import Scope
from agreement_core.engine.count import COUNT_TABLES
from agreement_core.model.codes import Comparison
from agreement_core.model.marks import Figure, View
from agreement_core.store.attributes import attribute_columns, known_attributes
from agreement_core.store.cases import IN_RANGE
from agreement_core.store.ledger import Ledger
from agreement_core.support.normalize import fold
from agreement_core.support.sql import in_scope

_IS_STALE = """EXISTS (
    FROM stale AS s WHERE s.question = t.question AND s.rubric_version = t.rubric_version
        AND (s.period_start IS NULL OR s.period_start = t.period_start)
)"""


def load_given_groups(
    ledger: Ledger, cases: pl.DataFrame, name: str, cutoff: dt.date
) -> pl.DataFrame | None:
    """Returns `case_no, case_version, rater, rater_group`, from the raters' column `name`."""
    if (column := attribute_columns(ledger).get(fold(name))) is None:
        return None
    rows = known_attributes([column], keys="case_no, case_version, raters")
    return ledger.frame(
        f"""SELECT case_no, case_version, rater, min({column}) AS rater_group FROM (
            SELECT *, unnest(raters) AS rater
            FROM ({rows}) SEMI JOIN cases USING (case_no)
            WHERE {IN_RANGE} AND {column} IS NOT NULL
        ) GROUP BY ALL""",
        cases=cases,
        low=cases["case_no"].min(),
        high=cases["case_no"].max(),
        cutoff=cutoff,
    )


def load_group_counts(ledger: Ledger, scope: Scope) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Returns a scope's `group_pairs` and its `usage`."""
    own = f"WHERE {in_scope(scope)}"
    return ledger.frame(f"FROM total_group_pairs {own}"), ledger.frame(f"FROM total_usage {own}")


def load_rater_periods(ledger: Ledger, stale: pl.DataFrame, period: str) -> pl.DataFrame:
    """Sums `rater_days` by period. `stale` lists scopes, each with a `period_start` or all."""
    sums = ", ".join(f"sum({name})::BIGINT AS {name}" for name in COUNT_TABLES["rater_days"].sums)
    return ledger.frame(
        f"""SELECT question, rubric_version, rater, period_start, {sums} FROM (
            SELECT *, date_trunc($period, day)::DATE AS period_start FROM daily_rater_days
            WHERE day >= $earliest
        ) AS t WHERE {_IS_STALE} GROUP BY ALL""",
        stale=stale,
        period=period,
        earliest=dt.date.min if stale["period_start"].has_nulls() else stale["period_start"].min(),
    )


def load_f1_by_period(ledger: Ledger, stale: pl.DataFrame, period: str) -> pl.DataFrame:
    """Returns each rater's F1 on marks in those periods, with the others and the reference."""

    def f1(view: View) -> str:
        agreed, marks = (
            f"sum(n * 2 ** (32 * digit)) FILTER (view = {view} AND figure = {each})"
            for each in (Figure.AGREED, Figure.MARKS)
        )
        return f"coalesce({agreed}, 0) / {marks}"

    return ledger.frame(
        f"""SELECT question, rubric_version, rater, period_start,
            {f1(View.RATER_DAYS)} AS agreement_with_others, {f1(View.REFERENCE_DAYS)} AS accuracy
        FROM (
            SELECT *, date_trunc($period, day)::DATE AS period_start FROM daily_sums
            WHERE view IN ({View.RATER_DAYS}, {View.REFERENCE_DAYS})
                AND comparison = {Comparison.INDEPENDENT.value}
        ) AS t WHERE {_IS_STALE} GROUP BY ALL""",
        stale=stale,
        period=period,
    )


def load_group_sums(ledger: Ledger, scope: Scope) -> pl.DataFrame:
    """Returns the first-pass `sums` of each two groups on spans or boxes."""
    return ledger.frame(
        f"""FROM total_sums WHERE {in_scope(scope)}
        AND view = {View.GROUPS} AND comparison = {Comparison.INDEPENDENT.value}"""
    )


def delete_rater_periods(ledger: Ledger, stale: pl.DataFrame) -> None:
    """Deletes the published rows of those periods. Here `stale` has the scopes' names."""
    ledger.execute(f"DELETE FROM published.rater_trend AS t WHERE {_IS_STALE}", stale=stale)
