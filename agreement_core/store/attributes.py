"""The attributes of cases, each a text column of the ledger's `case_attributes`."""

import datetime as dt
from collections.abc import Collection

import polars as pl

from agreement_core.engine.align.derive import Probe, mentioned, type_probe
from agreement_core.engine.align.slices import CASE_VERSION
from agreement_core.store.cases import IS_TOUCHED, touched_span
from agreement_core.store.ledger import Ledger

_FIRST_ROWS = 5_000
# For each row of the touched cases, the attributes that each of its raters gave again later.
_REPLACED = """
    WITH continued AS (
        SELECT rowid AS row_id, * FROM case_attributes JOIN lineages USING (batch_id)
        WHERE {is_touched}
        WINDOW same_case AS (PARTITION BY lineage, case_no)
        QUALIFY min(batch_id) OVER same_case < max(batch_id) OVER same_case
    ),
    given AS (
        SELECT row_id, lineage, batch_id, case_no, coalesce(case_version, -1) AS case_version,
            coalesce(day, DATE '0001-01-01') AS day, list_unique(raters) AS n_raters,
            unnest(list_distinct(raters)) AS rater,
            list_filter([{filled}], lambda a: a <> '') AS names
        FROM continued
    ),
    by_attribute AS (
        SELECT row_id, n_raters, rater, name, min(day) AS day FROM (
            SELECT old.row_id, old.n_raters, rater, new.day, unnest(new.names) AS name
            FROM given AS old JOIN given AS new USING (lineage, case_no, case_version, rater)
            WHERE new.batch_id > old.batch_id
        ) GROUP BY ALL
    )
    SELECT row_id, ' ' || string_agg(name, ' ') || ' ' AS replaced, max(day) AS replaced_on FROM (
        SELECT row_id, name, max(day) AS day FROM by_attribute
        GROUP BY row_id, name, n_raters HAVING count(*) = n_raters
    ) GROUP BY ALL
"""


def attribute_columns(ledger: Ledger) -> dict[str, str]:
    """Returns the column of `case_attributes` for each attribute, by its folded name."""
    return dict(ledger.rows("SELECT name, 'a_' || attribute FROM attributes ORDER BY name"))


def add_attributes(ledger: Ledger, names: list[str]) -> dict[str, str]:
    columns = attribute_columns(ledger)
    for name in names:
        if name not in columns:
            number = len(columns)
            ledger.execute("INSERT INTO attributes VALUES ($n, $name)", n=number, name=name)
            ledger.execute(f"ALTER TABLE case_attributes ADD COLUMN a_{number} VARCHAR")
            columns[name] = f"a_{number}"
    return columns


def mark_replaced(ledger: Ledger, lineages: dict[int, int]) -> None:
    """Marks the values of the touched cases that a later delivery of the same file replaces.

    A rater's row replaces only that rater's, and an empty cell replaces nothing. `lineages` gives
    the first batch of each later one.
    """
    if not lineages or not (columns := attribute_columns(ledger).values()):
        return
    span = touched_span(ledger)
    if span["low"] is None:
        return
    ledger.execute(
        f"""UPDATE case_attributes SET replaced = NULL, replaced_on = NULL
        WHERE replaced_on IS NOT NULL AND {IS_TOUCHED}""",
        **span,
    )
    firsts = {first: first for first in lineages.values()} | lineages
    filled = ", ".join(f"if({column} IS NULL, '', '{column}')" for column in columns)
    found = _REPLACED.format(filled=filled, is_touched=IS_TOUCHED)
    ledger.execute(
        f"""UPDATE case_attributes SET replaced = found.replaced, replaced_on = found.replaced_on
        FROM ({found}) AS found WHERE case_attributes.rowid = row_id""",
        lineages=pl.DataFrame({"batch_id": list(firsts), "lineage": list(firsts.values())}),
        **span,
    )


def known_attributes(columns: Collection[str]) -> str:
    """Returns a query for some columns of `case_attributes`, as they stood on the day `$cutoff`."""
    rows = "FROM case_attributes WHERE (day IS NULL OR day <= $cutoff)"
    stored = "".join(f", {c}" for c in columns)
    left = "".join(
        f", if(replaced_on <= $cutoff AND contains(replaced, ' {c} '), NULL, {c})" for c in columns
    )
    # Few rows have a replaced value. Apart from them, DuckDB can filter the columns as it scans.
    return f"""SELECT case_no, case_version{stored} {rows} AND replaced_on IS NULL
        UNION ALL SELECT case_no, case_version{left} {rows} AND replaced_on IS NOT NULL"""


def load_attributes(
    ledger: Ledger, cases: pl.DataFrame, names: list[str], cutoff: dt.date
) -> pl.DataFrame:
    """Returns CASE_VERSION and the named attributes of the `case_no`s in `cases`."""
    columns = attribute_columns(ledger)
    selected = ["case_no", "case_version", *(columns[name] for name in names)]
    case_attributes = ledger.frame(
        f"""FROM ({known_attributes(selected[2:])}) SEMI JOIN cases USING (case_no)
        WHERE case_no BETWEEN $low AND $high""",
        cases=cases.select("case_no"),
        low=cases["case_no"].min(),
        high=cases["case_no"].max(),
        cutoff=cutoff,
    )
    return case_attributes.rename(dict(zip(selected, [*CASE_VERSION, *names], strict=True)))


def values_by_case(
    ledger: Ledger, name: str, cases: pl.DataFrame
) -> list[tuple[int, str, str, str]]:
    """Returns batch, case id, case version and value, as label files gave the `case_id`s."""
    column = attribute_columns(ledger)[name]
    ledger.save_dictionary()
    return ledger.rows(
        f"""SELECT batch_id, case_id, dictionary.spelling, {column}
        FROM (FROM case_ids SEMI JOIN wanted USING (case_id))
        JOIN case_attributes USING (case_no) JOIN dictionary ON term = case_version
        WHERE day IS NOT NULL AND {column} IS NOT NULL""",
        wanted=cases,
    )


def probe_types(ledger: Ledger, expressions: dict[str, str]) -> dict[str, Probe]:
    """Returns what kinds of value each attribute holds that the expressions mention."""
    columns, probes = attribute_columns(ledger), {}
    for name in mentioned(expressions, columns):
        values = f"SELECT DISTINCT {columns[name]} AS a FROM ({known_attributes([columns[name]])})"
        (found,) = ledger.rows(f"SELECT {type_probe('a')} FROM ({values})", cutoff=dt.date.max)
        probes[name] = Probe(*found)
    return probes


def many_valued(ledger: Ledger, names: list[str], most: int) -> frozenset[str]:
    """Returns those of the attributes that have more than `most` values over all cases."""
    columns, found = attribute_columns(ledger), set[str]()
    # The first rows settle it for the attributes that would be slow to count, such as texts.
    for rows in (f"(FROM case_attributes LIMIT {_FIRST_ROWS})", "case_attributes"):
        if rest := [name for name in names if name not in found]:
            counts = ", ".join(f"count(DISTINCT {columns[name]})" for name in rest)
            (row,) = ledger.rows(f"SELECT {counts} FROM {rows}")
            found |= {name for name, n in zip(rest, row, strict=True) if n > most}
    return frozenset(found)
