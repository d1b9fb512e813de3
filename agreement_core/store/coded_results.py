"""Reads every case and label from the tables of numbers behind `case_labels` and `labels`.

The views spell each row out as text, which takes several times the memory. Here each name is an
enum, whose order is that of the texts.
"""

from collections.abc import Iterator
from itertools import chain

import polars as pl

from agreement_core.engine.dictionary import RATER
from agreement_core.model.codes import Basis, Role, Status, WithheldBy, names
from agreement_core.store.coded_tables import ROLES, UNIT_KINDS, digit
from agreement_core.store.results import ResultsFile

_ROWS_AT_ONCE = 2**18
# `key` is one number for a case and question.
_UNIT = "case_no::BIGINT << 32 | question AS key, question, case_version, rubric_version"
_CASES = f"""
    SELECT {_UNIT}, case_id, label, basis, n_votes AS n_labels, needs_reassessment
    FROM _case_labels"""
_LABELS = f"""
    SELECT {_UNIT}, rater, label, labelled_at::DATE AS labelled_on, {digit("role")} AS role,
        {digit("status")} AS status, {digit("withheld_by")} AS withheld_by,
        {digit("is_vote")} = 1 AS is_vote
    FROM _labels WHERE role <> {Role.MODEL}"""
_CODES = {
    "basis": names(Basis),
    "role": ROLES,
    "status": names(Status),
    "withheld_by": names(WithheldBy),
}


def read_coded(results: ResultsFile, questions: list[str]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Returns some questions' rows of `case_labels`, and of `labels` on those cases' versions.

    Both have `case_no`, the row of a case in the first frame. Models' labels are left out.
    """
    spellings = _spellings(results)
    terms, named = spellings["question"]
    asked = terms.filter(named.is_in(questions)).to_list()

    def read(query: str) -> Iterator[pl.DataFrame]:
        rows = results.db.sql(query).filter(f"question IN {asked}").to_arrow_reader(_ROWS_AT_ONCE)
        for part in map(pl.DataFrame, chain([rows.schema.empty_table()], rows)):
            yield part.with_columns(
                part[name].replace_strict(*spellings[name], default=None)
                for name in spellings.keys() & part.columns
            )

    cases = pl.concat(read(_CASES)).with_row_index("case_no")
    unit = ["key", "question", "case_version", "rubric_version"]
    units = cases.select("case_no", *unit).sort("key")

    def on_cases(labels: pl.DataFrame) -> pl.DataFrame:
        # A join would hold a hash table that is several times the size of both frames.
        own = units[units["key"].search_sorted(labels["key"]).clip(0, max(units.height - 1, 0))]
        is_newest = pl.all_horizontal(labels[name] == own[name] for name in unit)
        kept = labels.select(is_newest.arg_true()).to_series()
        # Unlike a filter, this always copies. A column left as it came would keep its whole batch.
        return labels.drop(unit).with_columns(own["case_no"])[kept]

    return cases.drop("key"), pl.concat(map(on_cases, read(_LABELS)))


def as_text(rows: pl.DataFrame) -> pl.DataFrame:
    """Spells out the enums, for rows that are handed to a user."""
    return rows.with_columns(column.cast(pl.String) for column in rows if column.dtype == pl.Enum)


def names_of(column: pl.Series) -> pl.Series:
    """Returns all the names that a column of enums may hold."""
    assert isinstance(column.dtype, pl.Enum)
    return column.dtype.categories


def _spellings(results: ResultsFile) -> dict[str, tuple[pl.Series, pl.Series]]:
    """Returns the numbers that each column may hold, and the names that they stand for."""
    terms = results.sql("FROM _terms")
    known = {
        column: terms.filter(kind=kind)["term", "spelling"].get_columns()
        for column, kind in {**UNIT_KINDS, "rater": RATER}.items()
    }
    known |= {name: [pl.Series(range(len(c))), pl.Series(c)] for name, c in _CODES.items()}
    return {
        column: (numbers, texts.cast(pl.Enum(texts.unique().sort())))
        for column, (numbers, texts) in known.items()
    }
