"""Publishes the tables with a row per case, from the ledger's units."""

import datetime as dt
import re
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import polars as pl

from agreement_core.config import Config
from agreement_core.engine.align.slices import (
    CASE_VERSION,
    Slicer,
    case_versions,
    needed,
    slice_columns,
)
from agreement_core.engine.groups import Groups
from agreement_core.model.codes import Basis, Role, names
from agreement_core.schemas.cases import CASE_LABELS, DISAGREEMENTS, FORMER_CASE_LABELS
from agreement_core.schemas.table import TEXT, Table, optional
from agreement_core.store.appender import Appender
from agreement_core.store.attributes import attribute_columns, load_attributes
from agreement_core.store.cases import case_ranges
from agreement_core.store.ledger import Ledger
from agreement_core.store.outline import AlignmentState
from agreement_core.support.normalize import MEMBER_SEPARATOR, fold
from agreement_core.support.threads import one_ahead

_RANGE = "case_no BETWEEN $low AND $high"


class _Part(NamedTuple):
    """The units of a range of cases."""

    newest: pl.DataFrame
    disputed: pl.DataFrame  # with the attributes that are shown
    ratings: pl.DataFrame  # of the disputed


class CaseTables:
    def __init__(self, ledger: Ledger, config: Config, cutoff: dt.date, schema: str) -> None:
        self.ledger, self.config, self.cutoff, self.schema = ledger, config, cutoff, schema
        self.outline, self.dictionary = AlignmentState.stored(ledger), ledger.dictionary
        sliced = set(map(fold, config.slices))
        shown = [name for name in dict.fromkeys(map(fold, config.show)) if name not in sliced]
        titles = column_names(ledger, [*config.slices, *shown])
        self.slices = dict(zip(slice_columns(config), titles, strict=False))
        # Columns take their titles last, since a title may be that of one of the ledger's own.
        self.shown = {name: f"shown_{place}" for place, name in enumerate(shown)}
        self.titles = dict(zip([*self.slices, *self.shown.values()], titles, strict=True))

        slices = {
            title: optional(TEXT, f"The case's value of the slice '{name}'.")
            for title, name in zip(titles, config.slices, strict=False)
        }
        extra = {
            self.titles[column]: optional(TEXT, f"The case's '{name}'.")
            for name, column in self.shown.items()
        }
        self.labels = replace(CASE_LABELS, columns={**CASE_LABELS.columns, **slices})
        self.disputes = replace(DISAGREEMENTS, columns={**DISAGREEMENTS.columns, **slices, **extra})

    def rebuild(self) -> None:
        for table in (self.labels, self.disputes, FORMER_CASE_LABELS):
            self.ledger.execute(table.ddl(self.schema))
        self._add(since=0)

    def describe(self) -> None:
        for table in (self.labels, self.disputes, FORMER_CASE_LABELS):
            self.ledger.execute(table.comments("TABLE", f"{self.schema}.{table.name}"))
        view = f"{self.schema}.case_label_history"
        self.ledger.execute(f"""
            CREATE VIEW {view} AS
            SELECT * FROM former_case_labels
            UNION ALL
            SELECT question, case_id, label, basis, from_run, NULL::BIGINT FROM case_labels;
            {FORMER_CASE_LABELS.comments("VIEW", view, "One row per label that a case has had.")}
        """)

    def update(self, since: int) -> None:
        """Restates the cases that the runs after `since` have touched."""
        changed = self.ledger.frame(
            """SELECT case_id FROM case_ids WHERE case_no IN (
                SELECT case_no FROM units WHERE run_id > $since
                UNION ALL SELECT case_no FROM label_history WHERE to_run > $since
            )""",
            since=since,
        )
        if changed.is_empty():
            return
        for table in (self.labels, self.disputes):
            self.ledger.execute(
                f"DELETE FROM {self.schema}.{table.name} WHERE case_id IN (FROM changed)",
                changed=changed,
            )
        self._add(since)
        self.ledger.execute(
            f"""UPDATE {self.schema}.case_labels AS c
            SET needs_reassessment = NOT needs_reassessment
            FROM newest WHERE c.question = newest.question
                AND needs_reassessment <> (c.rubric_version <> newest.rubric_version)""",
            newest=self._decoded(self._newest_rubrics()),
        )

    def _add(self, since: int) -> None:
        ranges = case_ranges(self.ledger, "units WHERE run_id > $since", "2", since=since)
        parts = (self._load(since, bounds) for bounds in ranges)
        appenders = [Appender(partial(self._insert, t)) for t in (self.labels, self.disputes)]
        for tables in one_ahead(self._rows, parts):
            for appender, rows in zip(appenders, tables, strict=True):
                if rows.height:
                    appender.add(rows)
        for appender in appenders:
            appender.flush()
        former = self.ledger.frame(
            "FROM label_history JOIN case_ids USING (case_no) WHERE to_run > $since", since=since
        )
        self._insert(FORMER_CASE_LABELS, self._checked(FORMER_CASE_LABELS, former))

    def _load(self, since: int, bounds: dict[str, int]) -> _Part:
        units = self.ledger.frame(
            f"""SELECT unit, case_no, case_id, question, case_version, rubric_version, label,
                basis, n_votes AS n_labels, day AS labelled_on, newest, from_run,
                disagrees OR n_conflict > 0 AS is_disputed, {", ".join(self.slices)}
            FROM (FROM units WHERE {_RANGE} AND run_id > $since)
            JOIN (FROM case_ids WHERE {_RANGE}) USING (case_no)
            LEFT JOIN (
                SELECT case_no, question, from_run FROM label_history
                WHERE {_RANGE} AND to_run IS NULL
            ) USING (case_no, question)""",
            since=since,
            **bounds,
        )
        disputed = units.filter("is_disputed")
        ratings = self.ledger.frame(
            f"""SELECT unit, rater AS key, first AS value
            FROM ratings SEMI JOIN disputed USING (unit)
            WHERE {_RANGE} AND role = {Role.INDEPENDENT} AND first IS NOT NULL""",
            disputed=disputed.select("unit"),
            **bounds,
        )
        return _Part(units.filter("newest"), self._with_shown(disputed), ratings)

    def _rows(self, part: _Part) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Of `case_labels` and of `disagreements`. This needs no connection."""
        labels = self._with_reassessment(part.newest.sort("unit"))
        named = part.ratings.with_columns(self._spelled(part.ratings[n]) for n in ("key", "value"))
        by_rater = named.sort("unit", "key").group_by("unit").agg(labels=pl.struct("key", "value"))
        disputes = part.disputed.join(by_rater, on="unit").sort("unit")
        disputes = disputes.with_columns(resolved=pl.col("label").is_not_null())
        return self._checked(self.labels, labels), self._checked(self.disputes, disputes)

    def _newest_rubrics(self) -> pl.DataFrame:
        newest = self.outline.newest_rubrics if self.outline else {}
        schema = {"question": pl.Int32, "rubric_version": pl.Int32}
        return pl.DataFrame(list(newest.items()), schema, orient="row")

    def _with_reassessment(self, units: pl.DataFrame) -> pl.DataFrame:
        newest = pl.col("question").replace_strict(*self._newest_rubrics(), return_dtype=pl.Int32)
        return units.with_columns(needs_reassessment=pl.col("rubric_version") != newest)

    def _with_shown(self, units: pl.DataFrame) -> pl.DataFrame:
        attributes = list(attribute_columns(self.ledger))
        present = tuple(self.shown.keys() & {*attributes, *map(fold, self.config.derive)})
        units = units.with_columns(**dict.fromkeys(self.shown.values(), pl.lit(None, TEXT)))
        if not present or self.outline is None or units.is_empty():
            return units
        names = needed(self.config, attributes, present)
        case_attributes = load_attributes(self.ledger, units, names, self.cutoff)
        rows = Slicer(self.config, self.outline.types).attributes(units, case_attributes)
        values = rows.group_by(CASE_VERSION).agg(
            pl.when(pl.col(name).min() != pl.col(name).max())
            .then(pl.lit("(mixed)"))
            .otherwise(pl.col(name).min())
            .alias(self.shown[name])
            for name in present
        )
        found = case_versions(units).join(values, CASE_VERSION, "left", maintain_order="left")
        return units.with_columns(found.drop(CASE_VERSION))

    def _checked(self, table: Table, rows: pl.DataFrame) -> pl.DataFrame:
        return rows if rows.is_empty() else table.checked(self._decoded(rows))

    def _insert(self, table: Table, rows: pl.DataFrame) -> None:
        if rows.is_empty():
            return
        labels = "REPLACE (map_from_entries(labels) AS labels)" if table is self.disputes else ""
        insert = f"INSERT INTO {self.schema}.{table.name} SELECT * {labels} FROM checked"
        self.ledger.execute(insert, checked=rows)

    def _decoded(self, rows: pl.DataFrame) -> pl.DataFrame:
        titles = {name: name for name in ("question", "case_version", "rubric_version", "label")}
        columns = [
            self._spelled(rows[name]).alias(title)
            for name, title in (titles | self.slices).items()
            if name in rows.columns
        ]
        columns += [rows[n].alias(self.titles[n]) for n in self.shown.values() if n in rows.columns]
        if "basis" in rows.columns:
            columns.append(pl.Series("basis", names(Basis)).gather(rows["basis"]))
        return rows.with_columns(columns)

    def _spelled(self, dictionary: pl.Series) -> pl.Series:
        alike = Groups.by([dictionary])
        spelled = self.dictionary.decode(dictionary[alike.members()])
        return spelled.str.replace_all(MEMBER_SEPARATOR, "|", literal=True)[alike.index]


def column_names(ledger: Ledger, attributes: list[str]) -> list[str]:
    """Names for the attributes' columns that need no quoting and collide with nothing."""
    keywords = ledger.rows(
        """SELECT keyword_name FROM duckdb_keywords()
        WHERE keyword_category IN ('reserved', 'type_function')"""
    )
    taken = {*CASE_LABELS.columns, *DISAGREEMENTS.columns, *(word for (word,) in keywords)}
    titles = []
    for attribute in attributes:
        title = re.sub(r"\W+", "_", fold(attribute)).strip("_")
        if not title[:1].isalpha():
            title = f"_{title}"
        while title in taken:
            title += "_"
        taken.add(title)
        titles.append(title)
    return titles
