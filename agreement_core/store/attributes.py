"""The attributes of cases, each a text column of the ledger's `case_attributes`."""

import datetime as dt

import polars as pl

from agreement_core.engine.align.derive import Probe, mentioned, type_probe
from agreement_core.engine.align.slices import CASE_VERSION
from agreement_core.store.ledger import Ledger

_FIRST_ROWS = 5_000


def attribute_columns(ledger: Ledger) -> dict[str, str]:
    """The column of `case_attributes` for each attribute, by its folded name."""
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


def load_attributes(
    ledger: Ledger, cases: pl.DataFrame, names: list[str], cutoff: dt.date
) -> pl.DataFrame:
    """CASE_VERSION and the named attributes, for the `case_no`s in `cases`."""
    columns = attribute_columns(ledger)
    selected = ["case_no", "case_version", *(columns[name] for name in names)]
    case_attributes = ledger.frame(
        f"""SELECT {", ".join(selected)} FROM case_attributes SEMI JOIN cases USING (case_no)
        WHERE case_no BETWEEN $low AND $high AND (day IS NULL OR day <= $cutoff)""",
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
        values = f"SELECT DISTINCT {columns[name]} AS a FROM case_attributes"
        probes[name] = Probe(*ledger.rows(f"SELECT {type_probe('a')} FROM ({values})")[0])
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
