"""Fetches the cases that the report shows: who gave which label, their text and attributes."""

import datetime as dt
from collections.abc import Collection, Container, Mapping
from typing import NamedTuple

from agreement_core.present.report.snapshot import Snapshot
from agreement_core.present.summary import Row, Scope, scope_of
from agreement_core.schemas.cases import DISAGREEMENTS


class CaseKey(NamedTuple):
    scope: Scope
    case_id: str
    case_version: str
    labelled_on: dt.date


class Case(NamedTuple):
    key: CaseKey
    labels: dict[str, str]  # by rater
    label: str | None  # that it has now
    text: str | None
    attributes: dict[str, str]  # its slices, and what `show` lists

    @property
    def votes(self) -> list[tuple[str, list[str]]]:
        return by_label(self.labels)


def by_label(labels: Mapping[str, str]) -> list[tuple[str, list[str]]]:
    """Returns each label with the raters who gave it, the commonest first."""
    votes: dict[str, list[str]] = {}
    for rater, label in labels.items():
        votes.setdefault(label, []).append(rater)
    return sorted(votes.items(), key=lambda vote: -len(vote[1]))


def text_and_attributes(row: Row, own: Container[str]) -> tuple[str | None, dict[str, str]]:
    """Returns a row's `text`, and the other columns that the config adds to a table's `own`."""
    added = {name: value for name, value in row.items() if name not in own and value is not None}
    return added.pop("text", None), added


def read_cases(snapshot: Snapshot, keys: Collection[CaseKey]) -> dict[CaseKey, Case]:
    """Returns those of the cases that are disputed."""
    days, ids = {key.labelled_on for key in keys}, {key.case_id for key in keys}
    cases = (_case(row) for row in _rows(snapshot, days, "case_id", ids))
    return {case.key: case for case in cases}


def situation_examples(snapshot: Snapshot) -> dict[tuple[Scope, int], list[Case]]:
    """Returns the example cases of each situation, by its question and its rank."""
    pointers = snapshot.todays("situation_examples").to_dicts()
    days, digests = ({row[name] for row in pointers} for name in ("labelled_on", "case_digest"))
    found = {
        (scope_of(row), row["_key"], row["case_version"]): _case(row)
        for row in _rows(snapshot, days, "sha256(case_id)", digests)
    }
    examples: dict[tuple[Scope, int], list[Case]] = {}
    for row in pointers:
        if case := found.get((scope_of(row), row["case_digest"], row["case_version"])):
            examples.setdefault((scope_of(row), row["rank"]), []).append(case)
    return {key: sorted(cases, key=lambda case: case.key) for key, cases in examples.items()}


def _rows(snapshot: Snapshot, days: set[dt.date], key: str, keys: set[str]) -> list[Row]:
    """Returns the rows whose `key` is one of `keys`. The days spare most rows the comparison."""
    if not keys:
        return []
    return snapshot.results.sql(
        f"""SELECT * REPLACE (map_entries(labels) AS labels), {key} AS "_key" FROM disagreements
        WHERE list_contains($days, labelled_on) AND {key} IN (SELECT unnest($keys))""",
        days=sorted(days),
        keys=sorted(keys),
    ).to_dicts()


def _case(row: Row) -> Case:
    return Case(
        CaseKey(scope_of(row), row["case_id"], row["case_version"], row["labelled_on"]),
        {entry["key"]: entry["value"] for entry in row["labels"] or []},
        row["label"],
        *text_and_attributes(row, {*DISAGREEMENTS.columns, "_key"}),
    )
