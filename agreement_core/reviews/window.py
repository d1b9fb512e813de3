"""The latest days of one question and rubric version, as the ledger has counted them."""

import datetime as dt
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from agreement_core.config import Config
from agreement_core.engine.align.scopes import Scope
from agreement_core.engine.align.slices import slice_columns
from agreement_core.engine.decode import classes_in, name_terms, respell_sets
from agreement_core.engine.dictionary import CONFLICT, EVERYTHING, Dictionary, slice_kind
from agreement_core.engine.marks.panels import Comparer, Comparers
from agreement_core.engine.patterns import pattern_members
from agreement_core.engine.score import Counts, headline
from agreement_core.engine.score.anonymous import are_anonymous
from agreement_core.engine.score.grouping import Grouper
from agreement_core.model.codes import Role
from agreement_core.model.counts import stray_raters
from agreement_core.model.marks import Figure, View
from agreement_core.model.scales import SCALES, Scale
from agreement_core.reviews.review import POOL, Subject
from agreement_core.stats.arrays import Floats, Ints, distinct, sums
from agreement_core.stats.counts import CountMatrix
from agreement_core.stats.distances import Distance
from agreement_core.store.daily import DailyQueries
from agreement_core.store.ledger import Ledger
from agreement_core.store.set_aside import labels_per_rater

# Days on which cases were labelled, counted back from the newest, however long ago that was.
WINDOW_DAYS = 84
RECENT = dt.timedelta(days=28)  # the work that can earn a rater a review for a flag
FEWEST_CASES = 20  # for a slice or a rater to be watched by name
CLOSEST = 0.25  # of the compared cases: on at least so many, raters count as agreeing


class Daily(NamedTuple):
    cases: pl.DataFrame  # day, slice, pattern, weight, n
    by_rater: pl.DataFrame  # day, rater, label, pattern, weight, n


class Watched(NamedTuple):
    """The slices or the raters that have rows of daily rates. The thinnest share a row."""

    subjects: list[Subject]
    terms: Ints  # sorted
    rows: Ints  # of each term

    def row_of(self, terms: pl.Series) -> Ints:
        return np.asarray(self.rows[places(terms, self.terms)])


def places(wanted: pl.Series, keys: Ints) -> Ints:
    """Returns each wanted number's index among the sorted `keys`, by lookup table for speed."""
    if not len(keys):
        return np.zeros(0, dtype=np.int64)
    table = np.zeros(keys[-1] - keys[0] + 1, dtype=np.int64)
    table[keys - keys[0]] = np.arange(len(keys))
    return np.asarray(table[wanted.to_numpy() - keys[0]])


def _watched(kind: str, counts: pl.DataFrame, dictionary: Dictionary) -> Watched:
    """Returns the slices or raters of some counts, whose column `kind` has their terms."""
    (terms,), place = distinct(counts[kind].to_numpy())
    is_named = (sums(place, counts["n"].to_numpy(), len(terms)) >= FEWEST_CASES) | (
        terms == EVERYTHING
    )
    row_of: dict[tuple[str, str], int] = {}
    rows = []
    for term, has_name in zip(terms.tolist(), is_named, strict=True):
        of_kind, _, name = dictionary.rows[term]
        family = of_kind.removeprefix(slice_kind("")) if kind == "slice" else "all"
        key = name if has_name else POOL, family
        rows.append(row_of.setdefault(key, len(row_of)))
    return Watched([Subject(kind, *key) for key in row_of], terms, np.array(rows, dtype=np.int64))


class Window:
    """One scope's last days of labelling. Each part is read when it is first asked for."""

    def __init__(
        self, ledger: Ledger, config: Config, scope: Scope, scale: str, until: dt.date
    ) -> None:
        self.dictionary, self.config, self.scope = ledger.dictionary, config, scope
        self.stored = DailyQueries(ledger, scope, slice_columns(config))
        self.question, self.rubric_version = map(ledger.dictionary.spelling, scope)
        self.ledger, self._scale, self.until = ledger, scale, until
        self.has_marks = SCALES[scale].has_marks
        self.cutoff = until  # the run's, which also holds for a case's attributes

    def ending(self, until: dt.date) -> "Window":
        """Returns the window as it would be with no cases after a day."""
        window = Window(self.ledger, self.config, self.scope, self._scale, min(until, self.until))
        window.cutoff = self.cutoff
        return window

    @cached_property
    def days(self) -> pl.Series:
        return self.stored.last_days(self.until, WINDOW_DAYS)

    @property
    def since(self) -> dt.date:
        """The window's first day, or the earliest date if no day lies before the window."""
        return self.days[0] if len(self.days) == WINDOW_DAYS else dt.date.min

    @cached_property
    def recent_days(self) -> pl.Series:
        return self.days.filter(self.days > self.days[-1] - RECENT) if len(self.days) else self.days

    @cached_property
    def daily(self) -> Daily:
        days = self.days.to_list()
        if self.has_marks:  # only how many answers each rater gave is known
            given = self.sums.filter(view=View.USAGE, figure=Figure.CASES)
            by_rater = given.with_columns(label="label_a", pattern="label_a")
        else:
            by_rater = self.stored.counts("by_rater", days)
        return Daily(
            self.stored.counts("cases", days)["day", "slice", "pattern", "weight", "n"],
            by_rater["day", "rater", "label", "pattern", "weight", "n"],
        )

    @cached_property
    def sums(self) -> pl.DataFrame:
        """On spans or boxes, the daily sums of raters: their answers, and how they agree."""
        rows = self.stored.counts("sums", self.days.to_list()).drop("comparison")
        views = [View.POOLED, View.RATER, View.USAGE]
        return rows.filter(pl.col("view").is_in(views)).drop("cluster")

    @cached_property
    def comparer(self) -> Comparer:
        return Comparers(self.dictionary, self.config).of(self.scope[0])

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
    def models(self) -> dict[Subject, int]:
        terms = self._usage.filter(role=Role.MODEL)["rater"].unique().sort()
        return {Subject("model", self.dictionary.spelling(term)): term for term in terms}

    @cached_property
    def watched_slices(self) -> Watched:
        return self.slices_in(self.daily.cases)

    def slices_in(self, counts: pl.DataFrame) -> Watched:
        """Returns the slices to watch in rows of `slice` and `n`, with the whole first."""
        return _watched("slice", counts, self.dictionary)

    @cached_property
    def watched_raters(self) -> Watched:
        labels = self.daily.by_rater if self.raters else self.daily.by_rater.clear()
        return _watched("rater", labels, self.dictionary)

    @property
    def has_standards(self) -> bool:
        return self.has(Role.REFERENCE) or self.has(Role.MODEL)

    def has(self, role: int) -> bool:
        """Returns whether anyone has given a label in this role."""
        return role in self._usage["role"]

    @cached_property
    def labels(self) -> pl.DataFrame:
        """`term` and `label`, in order of the first."""
        terms = self._usage.remove(label=CONFLICT)["label"].unique().sort()
        return self.named(pl.DataFrame({"term": terms, "label": terms}))

    @property
    def scale(self) -> Scale:
        return self._no_counts.scale

    @property
    def distance(self) -> Distance:
        """The distance between labels that the headline uses."""
        return self.scale.distance(headline(self._no_counts).weights)

    def codes(self, labels: pl.Series) -> Ints:
        """Returns the scale's code for each label's term."""
        terms, names = self.labels
        return np.asarray(self.scale.encode(names)[places(labels, terms.to_numpy())])

    def panels(self, patterns: pl.Series) -> CountMatrix:
        """Returns the labels in each pattern."""
        return Grouper(self.counts(patterns)).panels(patterns.alias("pattern").to_frame())

    def spread(self, panels: CountMatrix) -> Floats:
        """Returns the mean distance between two labels of each panel, or NaN for a single label."""
        size = panels.sizes()
        return (self.distance.within(panels) / (size * (size - 1))).round(12)

    @cached_property
    def closest(self) -> float:
        """The widest `spread` at which raters count as agreeing. It is 0 unless they seldom do."""
        cases = self.daily.cases.filter(slice=EVERYTHING).group_by("pattern").agg(pl.sum("n"))
        spread = self.spread(self.panels(cases["pattern"]))
        if not (is_compared := np.isfinite(spread)).any():
            return 0
        n = cases["n"].to_numpy()[is_compared]
        return float(np.quantile(spread[is_compared], CLOSEST, weights=n, method="inverted_cdf"))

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
            classes_in(self.named(self.sums))
            if self.has_marks
            else self.labels["label"].unique().to_list(),
            sorted(rater.name for rater in self.raters),
            **dict.fromkeys(frames, pl.DataFrame()),
            stray_raters=stray_raters(self.named(labels_per_rater(self.ledger, self.scope))),
        )
