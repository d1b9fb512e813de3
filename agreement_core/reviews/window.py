"""The latest days of one question and rubric version, as the ledger has counted them."""

import datetime as dt
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import polars as pl

from agreement_core.config import Config
from agreement_core.engine.align.scopes import Scope
from agreement_core.engine.align.slices import slice_columns
from agreement_core.engine.decode import name_terms, respell_sets
from agreement_core.engine.dictionary import CONFLICT
from agreement_core.engine.patterns import pattern_members
from agreement_core.engine.score import Counts
from agreement_core.engine.score.anonymous import are_anonymous
from agreement_core.model.codes import Role
from agreement_core.model.counts import stray_raters
from agreement_core.model.scales import Scale
from agreement_core.reviews.review import Subject
from agreement_core.store.daily import DailyCounts
from agreement_core.store.ledger import Ledger
from agreement_core.store.set_aside import labels_per_rater

# Days on which cases were labelled, counted back from the newest, however long ago that was.
WINDOW_DAYS = 84


class Daily(NamedTuple):
    cases: pl.DataFrame  # day, slice, pattern, weight, n
    by_rater: pl.DataFrame  # day, rater, label, pattern, weight, n


class Window:
    def __init__(
        self, ledger: Ledger, config: Config, scope: Scope, scale: str, until: dt.date
    ) -> None:
        self.dictionary, self.config, self.scope = ledger.dictionary, config, scope
        self.stored = DailyCounts(ledger, scope, slice_columns(config))
        self.question, self.rubric_version = map(ledger.dictionary.spelling, scope)
        self._ledger, self._scale, self._until = ledger, scale, until

    @cached_property
    def days(self) -> pl.Series:
        return self.stored.last_days(self._until, WINDOW_DAYS)

    @cached_property
    def daily(self) -> Daily:
        days = self.days.to_list()
        return Daily(
            self.stored.counts("cases", days)["day", "slice", "pattern", "weight", "n"],
            self.stored.counts("by_rater", days)["day", "rater", "label", "pattern", "weight", "n"],
        )

    @cached_property
    def slices(self) -> dict[Subject, int]:
        """Each slice's term number, in order, which puts the whole first."""
        rows = self.dictionary.slices(self.stored.slices()).sort("slice").iter_rows()
        return {Subject("slice", value, name): term for term, name, value in rows}

    @cached_property
    def raters(self) -> dict[Subject, int]:
        terms = self._usage.filter(role=Role.INDEPENDENT)["rater"].unique().sort()
        found = {Subject("rater", self.dictionary.spelling(term)): term for term in terms}
        return {} if are_anonymous(rater.name for rater in found) else found

    @cached_property
    def labels(self) -> pl.DataFrame:
        """`term` and `label`, in order of the first."""
        terms = self._usage.remove(label=CONFLICT)["label"].unique().sort()
        return self.named(pl.DataFrame({"term": terms, "label": terms}))

    @property
    def scale(self) -> Scale:
        return self._no_counts.scale

    def counts(self, patterns: pl.Series) -> Counts:
        """Returns counts that hold no cases, only what scoring needs to read `patterns`."""
        members = pattern_members(patterns, self.dictionary)
        return replace(self._no_counts, patterns=self.named(members))

    def named(self, rows: pl.DataFrame) -> pl.DataFrame:
        return name_terms(rows, self.dictionary, self._respelled)

    @cached_property
    def _usage(self) -> pl.DataFrame:
        return self.stored.usage()

    @cached_property
    def _respelled(self) -> dict[str, str]:
        return respell_sets(self._usage["label"], self.dictionary)

    @cached_property
    def _no_counts(self) -> Counts:
        frames = ["patterns", "cases", "pairs", "by_rater", "judged", "judged_by_rater", "slices"]
        return Counts(
            self.question,
            self.rubric_version,
            self.config.question(self.question, self.rubric_version).model_copy(
                update={"scale": self._scale}
            ),
            self.labels["label"].unique().to_list(),
            sorted(rater.name for rater in self.raters),
            **dict.fromkeys(frames, pl.DataFrame()),
            stray_raters=stray_raters(self.named(labels_per_rater(self._ledger, self.scope))),
        )
