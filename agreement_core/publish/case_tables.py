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
from agreement_core.model.codes import Basis, names
from agreement_core.schemas.cases import CASE_LABELS, DISAGREEMENTS, FORMER_CASE_LABELS
from agreement_core.schemas.table import TEXT, Table, optional
from agreement_core.store.alignment import AlignmentState
from agreement_core.store.attributes import attribute_columns, load_attributes
from agreement_core.store.case_tables import (
    CaseTableWriter,
    changed_units,
    ended_labels,
    reserved_words,
)
from agreement_core.store.ledger import Appender, Ledger
from agreement_core.support.normalize import MEMBER_SEPARATOR, fold
from agreement_core.support.threads import one_ahead


class _Part(NamedTuple):
    """The units of a range of cases."""

    newest: pl.DataFrame
    disputed: pl.DataFrame  # with the attributes that are shown
    ratings: pl.DataFrame  # of the disputed


class CaseTables:
    """Turns units into rows of `case_labels` and `disagreements`, with the config's columns."""

    def __init__(self, ledger: Ledger, config: Config, cutoff: dt.date, schema: str) -> None:
        self.ledger, self.config, self.cutoff = ledger, config, cutoff
        self.state, self.dictionary = AlignmentState.stored(ledger), ledger.dictionary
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

        self.writer = CaseTableWriter(ledger, schema, [self.labels, self.disputes])

    def rebuild(self) -> None:
        self.writer.create()
        self._add(since=0)

    def update(self, since: int) -> None:
        """Restates the cases that the runs after `since` have touched."""
        if self.writer.delete_changed(since):
            self._add(since)
            self.writer.mark_for_reassessment(self._decoded(self._newest_rubrics()))

    def _add(self, since: int) -> None:
        parts = (
            _Part(units.filter("newest"), self._with_shown(units.filter("is_disputed")), ratings)
            for units, ratings in changed_units(self.ledger, since, list(self.slices))
        )
        appenders = [Appender(partial(self.writer.insert, t)) for t in self.writer.tables]
        for tables in one_ahead(self._rows, parts):
            for appender, rows in zip(appenders, tables, strict=True):
                if rows.height:
                    appender.add(rows)
        for appender in appenders:
            appender.flush()
        former = self._checked(FORMER_CASE_LABELS, ended_labels(self.ledger, since))
        self.writer.insert(FORMER_CASE_LABELS, former)

    def _rows(self, part: _Part) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Returns a part's rows of both tables. It runs in a thread, so it uses no connection."""
        labels = self._with_reassessment(part.newest.sort("unit"))
        named = part.ratings.with_columns(self._spelled(part.ratings[n]) for n in ("key", "value"))
        by_rater = named.sort("unit", "key").group_by("unit").agg(labels=pl.struct("key", "value"))
        disputes = part.disputed.join(by_rater, on="unit").sort("unit")
        disputes = disputes.with_columns(resolved=pl.col("label").is_not_null())
        return self._checked(self.labels, labels), self._checked(self.disputes, disputes)

    def _newest_rubrics(self) -> pl.DataFrame:
        newest = self.state.newest_rubrics if self.state else {}
        schema = {"question": pl.Int32, "rubric_version": pl.Int32}
        return pl.DataFrame(list(newest.items()), schema, orient="row")

    def _with_reassessment(self, units: pl.DataFrame) -> pl.DataFrame:
        newest = pl.col("question").replace_strict(*self._newest_rubrics(), return_dtype=pl.Int32)
        return units.with_columns(needs_reassessment=pl.col("rubric_version") != newest)

    def _with_shown(self, units: pl.DataFrame) -> pl.DataFrame:
        attributes = list(attribute_columns(self.ledger))
        present = tuple(self.shown.keys() & {*attributes, *map(fold, self.config.derive)})
        units = units.with_columns(**dict.fromkeys(self.shown.values(), pl.lit(None, TEXT)))
        if not present or self.state is None or units.is_empty():
            return units
        names = needed(self.config, attributes, present)
        case_attributes = load_attributes(self.ledger, units, names, self.cutoff)
        rows = Slicer(self.config, self.state.types).attributes(units, case_attributes)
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
    """Returns names for the attributes' columns that need no quoting and collide with nothing."""
    taken = {*CASE_LABELS.columns, *DISAGREEMENTS.columns, *reserved_words(ledger)}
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
