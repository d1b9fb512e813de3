"""The attributes of cases, each a text column of the ledger's `case_attributes`.

DuckDB needs memory for every column of a table, so only the first few hundred are real columns. The
others of a row lie in two lists, and `known_attributes` shows them as columns too.
"""

import datetime as dt
from collections.abc import Collection

import polars as pl

from agreement_core.engine.align.derive import Probe, mentioned, type_probe
from agreement_core.engine.align.slices import CASE_VERSION
from agreement_core.store.cases import IN_RANGE, IS_TOUCHED, touched_span
from agreement_core.store.ledger import Ledger
from agreement_core.store.long_texts import abridged

_REAL_COLUMNS = 256
_COUNTED_AT_ONCE = 16  # each count of distinct values has a hash table of its own
_MOST_COMPARED = 100  # of the attributes that have no real column
_FIRST_ROWS = 5_000
# For each row of the touched cases, the attributes that each of its raters gave again later.
_REPLACED = """
    WITH continued AS (
        FROM (
            SELECT rowid AS row_id, batch_id, case_no, case_version, day, raters,
                list_concat(list_filter([{filled}], lambda a: a <> ''), a_names) AS names
            FROM case_attributes WHERE {is_touched}
        ) JOIN lineages USING (batch_id)
        WINDOW same_case AS (PARTITION BY lineage, case_no)
        QUALIFY min(batch_id) OVER same_case < max(batch_id) OVER same_case
    ),
    given AS (
        SELECT row_id, lineage, batch_id, case_no, coalesce(case_version, -1) AS case_version,
            coalesce(day, DATE '0001-01-01') AS day, list_unique(raters) AS n_raters,
            unnest(list_distinct(raters)) AS rater, names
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
    """Numbers the new ones among some attributes. Returns the columns of all."""
    columns = attribute_columns(ledger)
    # In the order in which situations are searched for, so that those get the real columns.
    new = sorted(set(names) - set(columns), key=lambda name: (name != "text", name))
    ledger.insert(
        "attributes", pl.DataFrame({"name": new}).with_row_index("attribute", len(columns))
    )
    added = {name: f"a_{number}" for number, name in enumerate(new, len(columns))}
    for column in filter(is_real, added.values()):
        ledger.execute(f"ALTER TABLE case_attributes ADD COLUMN {column} VARCHAR")
    return columns | added


def is_real(column: str) -> bool:
    return int(column.removeprefix("a_")) < _REAL_COLUMNS


def value_of(column: str) -> str:
    """Returns the SQL for an attribute's value in a row of `case_attributes`."""
    return column if is_real(column) else f"a_values[list_position(a_names, '{column}')]"


def as_stored(rows: pl.DataFrame) -> pl.DataFrame:
    """Moves the attributes that have no real column into the lists `a_names` and `a_values`."""
    listed = [name for name in rows.columns if name.startswith("a_") and not is_real(name)]
    if not listed:
        return rows
    cells = rows[listed].with_row_index().unpivot(index="index").drop_nulls("value")
    lists = cells.group_by("index").agg(a_names="variable", a_values="value")
    kept = rows.drop(listed).with_row_index()
    return kept.join(lists, on="index", how="left", maintain_order="left").drop("index")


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
    filled = ", ".join(
        f"if({column} IS NULL, '', '{column}')" for column in filter(is_real, columns)
    )
    found = _REPLACED.format(filled=filled, is_touched=IS_TOUCHED)
    ledger.execute(
        f"""UPDATE case_attributes SET replaced = found.replaced, replaced_on = found.replaced_on
        FROM ({found}) AS found WHERE case_attributes.rowid = row_id""",
        lineages=pl.DataFrame({"batch_id": list(firsts), "lineage": list(firsts.values())}),
        **span,
    )


def known_attributes(columns: Collection[str], keys: str = "case_no, case_version") -> str:
    """Returns a query for some columns of `case_attributes`, as they stood on the day `$cutoff`."""
    rows = "FROM case_attributes WHERE (day IS NULL OR day <= $cutoff)"
    stored = "".join(f", {value_of(c)} AS {c}" for c in columns)
    left = "".join(
        f", if(replaced_on <= $cutoff AND contains(replaced, ' {c} '), NULL, {value_of(c)})"
        for c in columns
    )
    # Few rows have a replaced value. Apart from them, DuckDB can filter the columns as it scans.
    return f"""SELECT {keys}{stored} {rows} AND replaced_on IS NULL
        UNION ALL SELECT {keys}{left} {rows} AND replaced_on IS NOT NULL"""


def load_attributes(
    ledger: Ledger, cases: pl.DataFrame, names: list[str], cutoff: dt.date
) -> pl.DataFrame:
    """Returns CASE_VERSION and the named attributes of the `case_no`s in `cases`."""
    columns = attribute_columns(ledger)
    selected = ["case_no", "case_version", *(columns[name] for name in names)]
    case_attributes = ledger.frame(
        f"""FROM ({known_attributes(selected[2:])}) SEMI JOIN cases USING (case_no)
        WHERE {IN_RANGE}""",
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
    column = value_of(attribute_columns(ledger)[name])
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
        column = columns[name]
        values = f"SELECT DISTINCT {abridged(column)} AS a FROM ({known_attributes([column])})"
        (found,) = ledger.rows(f"SELECT {type_probe('a')} FROM ({values})", cutoff=dt.date.max)
        probes[name] = Probe(*found)
    return probes


def many_valued(ledger: Ledger, names: list[str], most: int) -> frozenset[str]:
    """Returns those of the attributes that have more than `most` values over all cases."""
    columns, found = attribute_columns(ledger), set[str]()
    # The first rows settle it for the attributes that would be slow to count, such as texts.
    for limit in (f"LIMIT {_FIRST_ROWS}", ""):
        rest = [name for name in names if name not in found]
        for start in range(0, len(rest), _COUNTED_AT_ONCE):
            some = rest[start : start + _COUNTED_AT_ONCE]
            values = ", ".join(abridged(value_of(columns[name])) for name in some)
            rows = f"SELECT {values} FROM case_attributes {limit}"
            (row,) = ledger.rows(f"SELECT count(DISTINCT COLUMNS(*)) FROM ({rows})")
            found |= {name for name, n in zip(some, row, strict=True) if n > most}
    return frozenset(found)


def comparable_columns(ledger: Ledger, cases: pl.Series) -> dict[str, str]:
    """Returns the real columns, and the others that differ most between one case's rows."""
    columns = attribute_columns(ledger)
    if len(columns) <= _REAL_COLUMNS:
        return columns
    differing = ledger.frame(
        f"""SELECT name FROM (
            SELECT name FROM (
                SELECT case_no, case_version, unnest(a_names) AS name, unnest(a_values) AS value
                FROM case_attributes WHERE case_no IN (
                    SELECT case_no FROM case_attributes SEMI JOIN cases USING (case_no)
                    GROUP BY ALL HAVING count(*) > 1
                )
            )
            GROUP BY case_no, case_version, name HAVING min(value) <> max(value)
        )
        JOIN (SELECT 'a_' || attribute AS name, name AS title FROM attributes) USING (name)
        GROUP BY name, title ORDER BY count(*) DESC, title LIMIT {_MOST_COMPARED}""",
        cases=cases.to_frame(),
    )["name"]
    return {name: c for name, c in columns.items() if is_real(c) or c in differing}


def held_values(ledger: Ledger, texts: Collection[str]) -> set[str]:
    """Returns those of the texts that some case has as an attribute's value, in any letter case."""
    real = filter(is_real, attribute_columns(ledger).values())
    queries = (
        f"""SELECT text FROM texts WHERE lower(text) IN
        (SELECT lower(value) FROM (SELECT {value} AS value FROM case_attributes))"""
        for value in (*real, "unnest(a_values)")
    )
    wanted = pl.DataFrame({"text": list(texts)}, {"text": pl.String})
    return {text for query in queries for (text,) in ledger.rows(query, texts=wanted)}
