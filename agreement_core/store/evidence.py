"""Reads what the checks on a whole run need: totals from the counts, and a bounded sample."""

import datetime as dt

import polars as pl

from agreement_core.checks.evidence import CASE_NO, Encoded, SampleSize, pairs_on_marks
from agreement_core.checks.free_text import LABELS_READ, find_free_text
from agreement_core.config import Config
from agreement_core.engine.align.slices import CASE
from agreement_core.engine.align.units import UNIT
from agreement_core.engine.dictionary import CONFLICT, EVERYTHING
from agreement_core.model.codes import Comparison, LabelState, Role
from agreement_core.model.labels import GIVEN_BY
from agreement_core.model.marks import View
from agreement_core.store.attributes import comparable_columns, known_attributes
from agreement_core.store.cases import IN_RANGE
from agreement_core.store.ledger import Ledger
from agreement_core.store.long_texts import abridged

_USAGE = f"""
    SELECT rater, role,
        sum(n)::BIGINT AS n, sum(n * (label = {CONFLICT})::INT)::BIGINT AS n_conflict
    FROM total_usage GROUP BY ALL
"""
_PAIRS = f"""
    SELECT question, rater_a, rater_b,
        sum(n)::BIGINT AS n, sum(n * (label_a <> label_b)::INT)::BIGINT AS n_differ
    FROM total_pairs WHERE comparison = {Comparison.INDEPENDENT.value} AND slice = {EVERYTHING}
    GROUP BY ALL
"""
_PAIRS_ON_MARKS = f"FROM total_sums WHERE view = {View.PAIR} AND times = 0"
# Recent ids, and some from all of history, are searched for twins by letter case or leading zeros.
_TWINS = """
    SELECT case_no FROM (
        SELECT case_no, lower(ltrim(case_id, '0')) AS key FROM case_ids
        WHERE case_no > $last - 200_000 OR case_no % $step = 0
    )
    QUALIFY count(*) OVER (PARTITION BY key) > 1 ORDER BY key, case_no LIMIT $most
"""
_CASE_AND_VERSION = "dense_rank() OVER (ORDER BY case_no, case_version)"
_OLD_IDS_SEARCHED = 20_000
_ROWS_SEARCHED = 60_000
_PICKED = f"{IN_RANGE} AND case_no IN (FROM picked)"


def load_label_facts(ledger: Ledger, cutoff: dt.date) -> Encoded:
    usage = ledger.frame(_USAGE)
    last: int = ledger.value("SELECT coalesce(max(case_no), 0) FROM units")
    size = SampleSize.of(int(usage["n"].sum()), last + 1)
    # Numbers have gaps where cases were forgotten or excluded, so the newest are looked up.
    newest = _newest(ledger, "units", size.newest)
    older = []
    if len(newest) <= last:
        step = last // _OLD_IDS_SEARCHED | 1
        older.append(ledger.frame(_TWINS, step=step, last=last, most=size.twins)["case_no"])
        if Role.REFERENCE in usage["role"]:
            referenced = f"ratings WHERE role = {Role.REFERENCE}"
            older.append(_newest(ledger, referenced, size.referenced))
    picked = pl.concat([newest, *older]).unique()

    def of_cases(query: str, cases: pl.Series = picked, **inputs: object) -> pl.DataFrame:
        return ledger.frame(
            query, picked=cases.to_frame(), low=cases.min(), high=cases.max(), **inputs
        )

    columns = comparable_columns(ledger, newest.head(size.described))
    values = "".join(f", {abridged(column)} AS {column}" for column in columns.values())
    keys, titles = "case_no, case_version, raters", [CASE, CASE_NO, GIVEN_BY, *columns]
    attributes = of_cases(
        f"""SELECT {", ".join([_CASE_AND_VERSION, "case_no", "raters", *columns.values()])} FROM (
            SELECT {keys}{values}
            FROM ({known_attributes(columns.values(), keys)}) WHERE {_PICKED}
        )
        QUALIFY count(*) OVER (PARTITION BY case_no, case_version) > 1""",
        newest.head(size.described),
        cutoff=cutoff,
    )
    return Encoded(
        usage=usage,
        names=ledger.frame("SELECT DISTINCT rater FROM label_spans")["rater"],
        pairs=pl.concat([ledger.frame(_PAIRS), pairs_on_marks(ledger.frame(_PAIRS_ON_MARKS))]),
        case_ids=of_cases(f"FROM case_ids WHERE {_PICKED}"),
        units=of_cases(f"SELECT unit, {', '.join(UNIT)}, is_control FROM units WHERE {_PICKED}"),
        ratings=of_cases(f"FROM ratings WHERE {_PICKED}"),
        labels=of_cases(f"FROM labels WHERE {_PICKED} AND day <= $cutoff", cutoff=cutoff),
        attributes=attributes.rename(dict(zip(attributes.columns, titles, strict=True))),
    )


def _newest(ledger: Ledger, rows: str, n_cases: int) -> pl.Series:
    """Returns the highest case numbers among some rows, reading only the rows near the top."""
    top = f"SELECT case_no FROM {rows} ORDER BY case_no DESC LIMIT {_ROWS_SEARCHED}"
    return ledger.frame(top)["case_no"].unique(maintain_order=True).head(n_cases)


def load_free_text(ledger: Ledger, config: Config, cutoff: dt.date) -> list[int]:
    """Returns the questions whose answers are comments, as their newest labels show."""
    dictionary = ledger.dictionary
    spans = "SELECT DISTINCT question FROM label_spans WHERE day <= $cutoff AND state = $label"
    asked = [term for (term,) in ledger.rows(spans, cutoff=cutoff, label=LabelState.LABEL)]

    def newest_labels(question: int) -> pl.DataFrame:
        return ledger.frame(
            f"""SELECT case_no, rater, label FROM labels
            WHERE question = $question AND day <= $cutoff AND label IS NOT NULL
            ORDER BY case_no DESC, rater, label LIMIT {LABELS_READ}""",
            question=question,
            cutoff=cutoff,
        )

    return find_free_text(asked, newest_labels, dictionary, config)


def load_rejections(ledger: Ledger) -> pl.DataFrame:
    """Returns each `reason` with `n`, the number of distinct row numbers that it rejects."""
    return ledger.frame(
        """SELECT min(reason) AS reason, count(DISTINCT row_number) AS n
        FROM published.rejected_rows GROUP BY lower(reason)"""
    )


def paths_there_at_last_run(ledger: Ledger) -> set[str]:
    """Returns the names of the files that the latest run found and took in."""
    return {path for (path,) in ledger.rows("SELECT path FROM published.files WHERE status = 'ok'")}
