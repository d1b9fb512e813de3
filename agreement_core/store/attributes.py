"""The attributes of cases, each a text column of the ledger's `facts`."""

import datetime as dt

import polars as pl

from agreement_core.engine.align.slices import CASE_VERSION
from agreement_core.store.ledger import Ledger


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


def load_attributes(
    ledger: Ledger, cases: pl.DataFrame, names: list[str], cutoff: dt.date
) -> pl.DataFrame:
    """CASE_VERSION and the named attributes, for the `case_no`s in `cases`."""
    columns = attribute_columns(ledger)
    selected = ["case_no", "case_version", *(columns[name] for name in names)]
    case_attributes = ledger.frame(
        f"""SELECT {", ".join(selected)} FROM facts SEMI JOIN cases USING (case_no)
        WHERE case_no BETWEEN $low AND $high AND (day IS NULL OR day <= $cutoff)""",
        cases=cases.select("case_no"),
        low=cases["case_no"].min(),
        high=cases["case_no"].max(),
        cutoff=cutoff,
    )
    return case_attributes.rename(dict(zip(selected, [*CASE_VERSION, *names], strict=True)))
