"""Publishes the tables with a row per case or label, from the ledger's units."""

import datetime as dt
import re
from collections.abc import Container
from dataclasses import replace
from functools import partial

import polars as pl

from agreement_core.config import Config
from agreement_core.engine.align.roster import Roster
from agreement_core.engine.align.slices import (
    CASE_VERSION,
    Slicer,
    case_versions,
    needed,
    slice_columns,
)
from agreement_core.engine.dictionary import slice_kind
from agreement_core.engine.groups import Groups
from agreement_core.model.codes import Basis, names
from agreement_core.schemas.cases import (
    CASE_LABELS,
    DISAGREEMENTS,
    FORMER_CASE_LABELS,
    VERDICTS,
    VOTE_COLUMNS,
)
from agreement_core.schemas.judges import MODEL_ERRORS
from agreement_core.schemas.table import TEXT, Table, optional
from agreement_core.store.alignment import AlignmentState
from agreement_core.store.attributes import attribute_columns, load_attributes
from agreement_core.store.case_tables import (
    CaseTableWriter,
    changed_cases,
    disputed_units,
    ended_labels,
    reserved_words,
)
from agreement_core.store.coded_tables import Changed, CodedTables
from agreement_core.store.ledger import Appender, Ledger
from agreement_core.store.model_errors import erring_units
from agreement_core.support.normalize import MEMBER_SEPARATOR, fold
from agreement_core.support.threads import one_ahead

_TAKEN = {*CASE_LABELS.columns, *DISAGREEMENTS.columns} - VOTE_COLUMNS.keys()


class CaseTables:
    """Writes `labels`, `case_labels`, its history, `disagreements` and `model_errors`."""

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
        own = {name: column for name, column in CASE_LABELS.columns.items() if name in _TAKEN}
        own |= slices
        for name, column in VOTE_COLUMNS.items():
            self.titles[name] = _unlike(name, own)
            own[self.titles[name]] = column
        self.case_labels = replace(CASE_LABELS, columns=own)
        self.disputes = replace(DISAGREEMENTS, columns={**DISAGREEMENTS.columns, **slices, **extra})
        # An attribute such as `model` gives way here, to the columns that readers are promised.
        errors, self.error_titles = dict(MODEL_ERRORS.columns), {}
        for title, column in (slices | extra).items():
            self.error_titles[title] = _unlike(title, errors)
            errors[self.error_titles[title]] = column
        self.errors = replace(MODEL_ERRORS, columns=errors)

        kinds = dict(zip(self.slices, map(slice_kind, config.slices), strict=True))
        self.writer, self.coded = (
            CaseTableWriter(ledger, schema),
            CodedTables(ledger, schema, kinds),
        )

    def rebuild(self) -> None:
        self.writer.create(self.disputes, self.errors)
        self.coded.create(self.case_labels, self.titles)
        self.writer.create_history_view()
        self._add(Changed(), since=0)
        self.coded.name_files()

    def update(self, since: int) -> None:
        """Restates the cases that the runs after `since` have touched."""
        if self.state and (changed := changed_cases(self.ledger, since)).height:
            self.coded.delete(Changed(changed))
            self.writer.delete(changed)
            self.coded.mark_for_reassessment(self.state)
            self._add(Changed(changed), since)
        self.coded.name_files()

    def _add(self, changed: Changed, since: int) -> None:
        if self.state:
            gold = Roster.of(self.config, self.dictionary).gold
            self._checked(VERDICTS, self.coded.verdicts(changed))
            self.coded.add_cases(changed, self.state)
            self.coded.add_labels(changed, self.state, gold, self.config.has_groups)
            self.coded.name_terms(self.state)
        parts = (
            (self._with_shown(units), ratings)
            for units, ratings in disputed_units(self.ledger, since, list(self.slices))
        )
        disputes = Appender(partial(self.writer.insert, self.disputes))
        for rows in one_ahead(lambda part: self._disagreements(*part), parts):
            if rows.height:
                disputes.add(rows)
        disputes.flush()
        for units in erring_units(self.ledger, since, list(self.slices)):
            if units.height:
                self.writer.insert(self.errors, self._model_errors(self._with_shown(units)))
        former = self._checked(FORMER_CASE_LABELS, ended_labels(self.ledger, since))
        self.writer.insert(FORMER_CASE_LABELS, former)

    def _disagreements(self, units: pl.DataFrame, ratings: pl.DataFrame) -> pl.DataFrame:
        """Returns the rows for some units. It runs in a thread, so it uses no connection."""
        named = ratings.with_columns(self._spelled(ratings[n]) for n in ("key", "value"))
        by_rater = named.sort("unit", "key").group_by("unit").agg(labels=pl.struct("key", "value"))
        disputes = units.join(by_rater, on="unit").sort("unit")
        disputes = disputes.with_columns(resolved=pl.col("label").is_not_null())
        return self._checked(self.disputes, disputes)

    def _model_errors(self, units: pl.DataFrame) -> pl.DataFrame:
        wrong = units.explode("wrong").unnest("wrong")
        wrong = wrong.with_columns(self._spelled(wrong[name]) for name in ("model", "model_label"))
        rows = wrong.sort("unit", "model", -pl.col("k"), "model_label").unique(
            ["unit", "model"], keep="first", maintain_order=True
        )
        own = rows["model", "model_label", "n_calls", "n_wrong"]
        return self.errors.checked(
            self._decoded(rows.drop(own.columns)).rename(self.error_titles).with_columns(own)
        )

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
    taken, titles = {*_TAKEN, *reserved_words(ledger)}, []
    for attribute in attributes:
        title = re.sub(r"\W+", "_", fold(attribute)).strip("_")
        titles.append(_unlike(title if title[:1].isalpha() else f"_{title}", taken))
        taken.add(titles[-1])
    return titles


def _unlike(title: str, taken: Container[str]) -> str:
    while title in taken:
        title += "_"
    return title
