"""Picks the few disputed cases that the report shows, from the table `disagreements`."""

from typing import NamedTuple

from agreement_core.present.explain.lookup import Row
from agreement_core.present.report.snapshot import Snapshot
from agreement_core.schemas.cases import DISAGREEMENTS

_QUEUE_LENGTH = 5
_IN_SCOPE = "question = $question AND rubric_version = $rubric_version"
_SELECT = "SELECT * REPLACE (map_entries(labels) AS labels) FROM disagreements"


class Case(NamedTuple):
    case_id: str
    votes: dict[str, list[str]]  # the raters who gave each label
    text: str | None
    attributes: dict[str, str]  # its slices, and what `show` lists


class Backlog(NamedTuple):
    """The numbers of disputed and of unresolved cases, with the newest unresolved ones."""

    n_disputed: int
    n_unresolved: int
    newest: list[Case]


def unresolved(snapshot: Snapshot, scope: Row) -> Backlog:
    """Returns the backlog of one question and rubric version."""
    counts = snapshot.results.sql(
        f"SELECT count(*), count(*) FILTER (NOT resolved) FROM disagreements WHERE {_IN_SCOPE}",
        **scope,
    )
    n_disputed, n_unresolved = counts.row(0)
    newest = snapshot.results.sql(
        f"""{_SELECT} WHERE {_IN_SCOPE} AND NOT resolved
        ORDER BY labelled_on DESC, case_id, case_version LIMIT {_QUEUE_LENGTH}""",
        **scope,
    )
    return Backlog(n_disputed, n_unresolved, [_case(row) for row in newest.to_dicts()])


def examples(snapshot: Snapshot, situation: Row) -> list[Case]:
    """Returns the example cases of a row of `situations`."""
    scope = {key: situation[key] for key in ("question", "rubric_version")}
    pointers = snapshot.table("situation_examples").filter(rank=situation["rank"], **scope)
    # The days come first, so that few ids need hashing.
    rows = snapshot.results.sql(
        f"""{_SELECT} WHERE {_IN_SCOPE} AND labelled_on BETWEEN $first AND $last
            AND list_contains($cases, sha256(case_id) || case_version)
        ORDER BY case_id, case_version""",
        first=pointers["labelled_on"].min(),
        last=pointers["labelled_on"].max(),
        cases=(pointers["case_digest"] + pointers["case_version"]).to_list(),
        **scope,
    )
    return [_case(row) for row in rows.to_dicts()]


def _case(row: Row) -> Case:
    votes: dict[str, list[str]] = {}
    for entry in row["labels"] or []:
        votes.setdefault(entry["value"], []).append(entry["key"])
    shown = {k: v for k, v in row.items() if k not in DISAGREEMENTS.columns and v is not None}
    commonest_first = sorted(votes.items(), key=lambda vote: -len(vote[1]))
    return Case(row["case_id"], dict(commonest_first), shown.pop("text", None), shown)
