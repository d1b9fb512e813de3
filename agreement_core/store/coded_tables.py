"""Publishes `labels` and `case_labels`, the two tables that are as long as the campaign.

Each is a view that spells out a table of numbers, which DuckDB writes several times faster than
text. Those tables begin with `_`. For the sake of DuckDB 1.x, they lie in the views' own schema,
and the views use plain SQL: it does not know `if` there.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from agreement_core.engine.answers import FIRST_ANSWER
from agreement_core.engine.dictionary import GROUP, QUESTION, RATER, RUBRIC, VERSION, label_kind
from agreement_core.model.codes import Basis, LabelState, Role, Status, WithheldBy, names
from agreement_core.model.marks import BOXES, SPANS
from agreement_core.schemas.cases import LABELS
from agreement_core.schemas.table import Table
from agreement_core.store.alignment import AlignmentState
from agreement_core.store.ledger import Ledger
from agreement_core.support.normalize import MEMBER_SEPARATOR
from agreement_core.support.sql import is_among, literal

_UNIT = "case_no, question, rubric_version, case_version"
_RLE = "USING COMPRESSION rle"  # for a column that seldom varies, so that DuckDB tries no other
_UNIT_TYPES = {
    **dict.fromkeys(["case_no", "question"], "INTEGER"),
    **dict.fromkeys(["rubric_version", "case_version"], f"INTEGER {_RLE}"),
}
_COLUMNS = {
    "_terms": {"term": "INTEGER", "kind": "VARCHAR", "spelling": "VARCHAR"},
    "_paths": {"file_id": "INTEGER", "path": "VARCHAR"},
    "_labels": {
        **_UNIT_TYPES,
        **dict.fromkeys(["rater", "rater_group", "label"], "INTEGER"),
        "file_id": f"INTEGER {_RLE}",
        "labelled_at": "TIMESTAMP",
        "digits": "INTEGER",  # one for each of _DIGITS, since every column costs time to write
    },
    "_case_labels": {
        **_UNIT_TYPES,
        "case_id": "VARCHAR",
        **dict.fromkeys(["label", "n_votes", "n_for"], "INTEGER"),
        "from_run": f"INTEGER {_RLE}",
        "basis": "UTINYINT",
        "needs_reassessment": f"BOOLEAN {_RLE}",
        "score": "DOUBLE",
    },
}
_DIGITS = {"role": 1, "status": 10, "withheld_by": 100, "is_vote": 1000, "is_timed": 10_000}
_NOT_WITHHELD = len(WithheldBy)
# By code. A label that a tool made the reference is one, and gold is told from the rest by name.
ROLES = ["independent", "discussed", "tiebreak", "model", "reference", "reference", "gold"]
_GOLD = ROLES.index("gold")
_PLAIN_STATUS = f"""CASE state WHEN {LabelState.LABEL} THEN {Status.COUNTED.value}
    WHEN {LabelState.ABSTAINED} THEN {Status.ABSTAINED.value} ELSE {Status.MISSING.value} END"""


class Changed(NamedTuple):
    """The cases to publish: those listed, or all of them."""

    numbers: pl.DataFrame | None = None

    def among(self, table: str) -> str:
        """Returns a subquery for their rows. Its bounds let DuckDB skip the rest unread."""
        return f"(FROM {table} WHERE {self.condition})"

    @property
    def condition(self) -> str:
        if self.numbers is None:
            return "true"
        ((low, high),) = self.numbers.select(low=pl.min("case_no"), high=pl.max("case_no")).rows()
        return f"case_no BETWEEN {low} AND {high} AND case_no IN (SELECT case_no FROM changed)"

    @property
    def inputs(self) -> dict[str, pl.DataFrame]:
        return {} if self.numbers is None else {"changed": self.numbers}


class CodedTables:
    """Writes them in one schema. `slices` gives the kind of term in each of the slices' columns."""

    def __init__(self, ledger: Ledger, schema: str, slices: Mapping[str, str]) -> None:
        self.ledger, self.schema, self.slices = ledger, schema, slices

    def create(self, case_labels: Table, titles: Mapping[str, str]) -> None:
        """`titles` has the published name of each slice's column, and of `share` and `score`."""
        own = {**_COLUMNS["_case_labels"], **dict.fromkeys(self.slices, "INTEGER")}
        statements = [
            *(self._table(name, c) for name, c in {**_COLUMNS, "_case_labels": own}.items()),
            self._labels_view(),
            self._case_labels_view(case_labels, titles),
        ]
        self.ledger.execute("".join(statements))

    def delete(self, changed: Changed) -> None:
        for name in ("_labels", "_case_labels"):
            delete = f"DELETE FROM {self.schema}.{name} WHERE {changed.condition}"
            self.ledger.execute(delete, **changed.inputs)

    def add_cases(self, changed: Changed, state: AlignmentState) -> None:
        """Adds the cases' rows of `case_labels`, which also give `labels` their ids."""
        self.ledger.execute(
            f"""INSERT INTO {self.schema}._case_labels BY NAME
            SELECT {", ".join([_UNIT, *self.slices])}, case_id, label, basis, n_votes, n_for, score,
                from_run, {_needs_reassessment(state)} AS needs_reassessment
            FROM {changed.among("units")} JOIN {changed.among("case_ids")} USING (case_no)
            LEFT JOIN (
                SELECT case_no, question, from_run FROM {changed.among("label_history")}
                WHERE to_run IS NULL
            ) USING (case_no, question)
            WHERE newest""",
            **changed.inputs,
        )

    def verdicts(self, changed: Changed) -> pl.DataFrame:
        """Returns a `basis` and `label` for each basis that the cases have with one, or without."""
        return self.ledger.frame(
            f"""SELECT basis, min(label) AS label FROM {changed.among("units")}
            WHERE newest GROUP BY basis, label IS NULL""",
            **changed.inputs,
        )

    def add_labels(
        self, changed: Changed, state: AlignmentState, gold: Collection[int], has_groups: bool
    ) -> None:
        """Adds the stored `label_statuses`, and the label of each rater with none on a unit."""
        listed = changed.among("label_statuses")
        shared = f"{_UNIT}, rater, role, label, file_id, labelled_at, day"
        is_discussed = f"role = {Role.DISCUSSED} AND state = {LabelState.LABEL}"
        rows = f"""(
            SELECT {shared}, NULL::UTINYINT AS withheld_by,
                if({is_discussed}, {Status.REVISED.value}, {_PLAIN_STATUS})::UTINYINT AS status,
                role <= {Role.TIEBREAK} AND state = {LabelState.LABEL} AS is_vote
            FROM {changed.among("labels")} ANTI JOIN {listed} USING ({_UNIT}, rater)
            WHERE state <> {LabelState.UNLABELLED} AND day <= DATE '{state.cutoff}'
                AND NOT {is_among("question", state.free_text)}
            UNION ALL
            SELECT {shared}, withheld_by, status, is_vote FROM {listed} WHERE status IS NOT NULL
        )"""
        if has_groups:
            rows += f" LEFT JOIN {changed.among('memberships')} USING ({_UNIT}, rater)"
        digits = {
            "role": f"if({is_among('rater', gold)}, {_GOLD}, role)",
            "withheld_by": f"coalesce(withheld_by, {_NOT_WITHHELD})",
            "is_timed": "labelled_at IS NOT NULL",
        }
        packed = " + ".join(f"{n} * ({digits.get(name, name)})::INT" for name, n in _DIGITS.items())
        self.ledger.execute(
            f"""INSERT INTO {self.schema}._labels BY NAME
            SELECT {_UNIT}, rater, label, file_id, {"rater_group," * has_groups}
                coalesce(labelled_at, day) AS labelled_at, {packed} AS digits
            FROM {rows}""",
            **changed.inputs,
        )

    def mark_for_reassessment(self, state: AlignmentState) -> None:
        """Corrects `needs_reassessment`, since a question may have a new rubric version."""
        now = _needs_reassessment(state)
        self.ledger.execute(
            f"""UPDATE {self.schema}._case_labels SET needs_reassessment = {now}
            WHERE needs_reassessment <> ({now})"""
        )

    def name_terms(self, state: AlignmentState) -> None:
        """Lists the names that the numbers may stand for. A new spelling starts a generation."""
        kinds = [QUESTION, VERSION, RUBRIC, RATER, GROUP, *self.slices.values()]
        kinds += [*map(label_kind, state.newest_rubrics), SPANS, BOXES]
        self.ledger.save_dictionary()
        self.ledger.execute(
            f"""INSERT INTO {self.schema}._terms
            SELECT term, if(kind LIKE 'label:%' OR term >= {FIRST_ANSWER}, 'label', kind),
                replace(spelling, $inner, '|')
            FROM dictionary ANTI JOIN {self.schema}._terms USING (term)
            WHERE list_contains($kinds, kind) ORDER BY ALL""",
            inner=MEMBER_SEPARATOR,
            kinds=kinds,
        )

    def name_files(self) -> None:
        self.ledger.execute(f"""
            DELETE FROM {self.schema}._paths;
            INSERT INTO {self.schema}._paths
            SELECT file_id, path || coalesce(' [' || nullif(sheet, '') || ']', '') FROM known_files
            WHERE content IS NOT NULL
        """)

    def _table(self, name: str, columns: Mapping[str, str]) -> str:
        table = f"{self.schema}.{name}"
        comment = "'Internal, and may change: read the views labels and case_labels.'"
        return (
            f"CREATE TABLE {table} ({', '.join(map(' '.join, columns.items()))});"
            f"COMMENT ON TABLE {table} IS {comment};"
            + "".join(f"COMMENT ON COLUMN {table}.{column} IS {comment};" for column in columns)
        )

    def _labels_view(self) -> str:
        terms = {**UNIT_KINDS, "rater": RATER, "rater_group": GROUP}
        columns = {
            "role": _named(digit("role"), ROLES),
            "labelled_at": f"CASE {digit('is_timed')} WHEN 1 THEN labelled_at END",
            "labelled_on": "labelled_at::DATE",
            "status": _named(digit("status"), names(Status)),
            "is_vote": f"{digit('is_vote')} = 1",
            "withheld_by": _named(digit("withheld_by"), names(WithheldBy)),
        }
        ids = "SELECT case_no, question, case_id FROM _case_labels"
        joins = f"JOIN ({ids}) USING (case_no, question) LEFT JOIN _paths USING (file_id)"
        return self._view(LABELS, terms, columns, joins)

    def _case_labels_view(self, table: Table, titles: Mapping[str, str]) -> str:
        columns = {
            "basis": _named("basis", names(Basis)),
            "n_labels": "n_votes::BIGINT",
            "from_run": "from_run::BIGINT",
            titles["share"]: "CASE WHEN label IS NOT NULL AND n_votes > 0 THEN n_for / n_votes END",
            titles["score"]: "score",
            **{titles[column]: f"{column}_name" for column in self.slices},
        }
        return self._view(table, {**UNIT_KINDS, **self.slices}, columns)

    def _view(
        self, table: Table, terms: Mapping[str, str], columns: Mapping[str, str], joins: str = ""
    ) -> str:
        """`terms` has the kind of each column of terms, and `columns` the SQL of computed ones."""
        for column, kind in terms.items():  # grouped, so that DuckDB drops a join that is not read
            joins += f"""\nLEFT JOIN (
                SELECT term AS {column}, any_value(spelling) AS {column}_name FROM _terms
                WHERE kind = {literal(kind)} GROUP BY term
            ) USING ({column})"""
        values = {**{column: f"{column}_name" for column in terms}, **columns}
        view = f"{self.schema}.{table.name}"
        return f"""CREATE VIEW {view} ({", ".join(table.columns)}) AS
            SELECT {", ".join(values.get(name, name) for name in table.columns)}
            FROM _{table.name} {joins};
            {table.comments("VIEW", view)}"""


UNIT_KINDS = {
    "question": QUESTION,
    "case_version": VERSION,
    "rubric_version": RUBRIC,
    "label": "label",
}


def digit(name: str) -> str:
    """Returns SQL for one of the codes that are packed into a row of `_labels`."""
    return f"(digits // {_DIGITS[name]} % 10)"


def _named(column: str, titles: Sequence[str]) -> str:
    cases = " ".join(f"WHEN {code} THEN '{title}'" for code, title in enumerate(titles))
    return f"CASE {column} {cases} END"


def _needs_reassessment(state: AlignmentState) -> str:
    newest = state.newest_rubrics
    older = [scope for scope in state.scopes if newest[scope[0]] != scope[1]]
    return f"(question, rubric_version) IN ({', '.join(map(str, older))})" if older else "false"
