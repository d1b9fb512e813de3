"""The latest days of one question and rubric version, as the ledger has counted them."""

import datetime as dt
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from agreement_core.config import Config
from agreement_core.pairing.codes import Comparison, Role
from agreement_core.pairing.decode import name_terms, respell_sets
<<<<<<< HEAD
from agreement_core.pairing.patterns import pattern_members
=======
from agreement_core.pairing.groups import Groups
from agreement_core.pairing.patterns import find_patterns, pattern_members
>>>>>>> 74de7c8 (wip2)
from agreement_core.pairing.scopes import Scope
from agreement_core.pairing.terms import EVERYTHING
from agreement_core.reviews.review import Subject
from agreement_core.scoring import Counts
from agreement_core.store.ledger import Ledger

# Days on which cases were labelled, counted back from the newest, however long ago that was.
WINDOW_DAYS = 84

IN_SCOPE = "question = $question AND rubric_version = $rubric"
_FIRST_PASS = f"{IN_SCOPE} AND comparison = {Comparison.INDEPENDENT.value}"


class Daily(NamedTuple):
    cases: pl.DataFrame  # day, slice, pattern, weight, n
    by_rater: pl.DataFrame  # day, rater, label, pattern, weight, n


class Window:
    def __init__(
        self, ledger: Ledger, config: Config, scope: Scope, scale: str, until: dt.date
    ) -> None:
        self.ledger, self.config, self.scope = ledger, config, scope
        self.question, self.rubric_version = map(ledger.terms.spelling, scope)
        self._scale, self._until = scale, until

    @cached_property
    def days(self) -> pl.Series:
        return self.query(
            f"""SELECT DISTINCT day FROM daily_cases
            WHERE {_FIRST_PASS} AND slice = {EVERYTHING} AND day <= $until
            ORDER BY day DESC LIMIT {WINDOW_DAYS}""",
            until=self._until,
        )["day"].reverse()

    @cached_property
    def daily(self) -> Daily:
        return Daily(
            self.counted("cases", "day, slice, pattern, weight, n"),
            self.counted("by_rater", "day, rater, label, pattern, weight, n"),
        )

    @cached_property
    def slices(self) -> dict[Subject, int]:
        """Each slice's term number, in order, which puts the whole first."""
        terms = self.query(f"SELECT slice FROM total_coverage WHERE {_FIRST_PASS}")["slice"]
        rows = self.ledger.terms.slices(terms).sort("slice").iter_rows()
        return {Subject("slice", value, name): term for term, name, value in rows}

    @cached_property
    def raters(self) -> dict[Subject, int]:
        terms = self._usage.filter(role=Role.INDEPENDENT)["rater"].unique().sort()
        return {Subject("rater", self.ledger.terms.spelling(term)): term for term in terms}

    @cached_property
    def labels(self) -> pl.DataFrame:
        """`term` and `label`, in order of the first."""
        terms = self._usage["label"].unique().sort()
        return self.named(pl.DataFrame({"term": terms, "label": terms}))

    def counted(self, table: str, columns: str, condition: str = "true") -> pl.DataFrame:
        return self.query(
            f"""SELECT {columns} FROM daily_{table}
            WHERE {_FIRST_PASS} AND day BETWEEN $first AND $last AND {condition}""",
            first=self.days[0],
            last=self.days[-1],
        )

    def counts(self, patterns: pl.Series) -> Counts:
        """What scoring needs to read `patterns`. It holds no cases."""
        members = pattern_members(patterns, self.ledger.terms)
        return replace(self._no_counts, patterns=self.named(members))

    def named(self, rows: pl.DataFrame) -> pl.DataFrame:
        return name_terms(rows, self.ledger.terms, self._respelled)

<<<<<<< HEAD
    def query(self, sql: str, **inputs: Any) -> pl.DataFrame:
        """For SQL that has IN_SCOPE in it."""
        return self.ledger.frame(sql, question=self.scope[0], rubric=self.scope[1], **inputs)
=======
    def without(self, subjects: Collection[Subject]) -> Daily:
        """The counts less the cases of some slices and classes, and the labels of some raters."""
        if not subjects:
            return self.daily
        units = self._query(
            f"""SELECT unit, case_no, day, weight, pattern, {self._slice_list()}
                {self._holds([s for s in subjects if s.kind != "rater"])} AS is_out
            FROM units WHERE {_SCOPE} AND day BETWEEN $first AND $last AND pattern IS NOT NULL
                AND {self._holds(subjects)}""",
            first=self.days[0],
            last=self.days[-1],
        )
        if units.is_empty():
            return self.daily
        labels = self.ledger.frame(
            f"""SELECT unit, rater, first AS label FROM ratings SEMI JOIN wanted USING (unit)
            WHERE case_no BETWEEN $low AND $high AND {_GIVEN}""",
            wanted=units.select("unit"),
            low=units["case_no"].min(),
            high=units["case_no"].max(),
        )
        raters = [term for subject, term in self.raters.items() if subject in subjects]
        others = labels.filter(~pl.col("rater").is_in(raters)).join(
            units.filter(~pl.col("is_out")), on="unit", how="semi"
        )
        parts = [self.daily, self._count(units, labels, sign=-1)]
        if not others.is_empty():
            panels = Groups.by([others["unit"]])
            patterns = find_patterns(others["label"], panels, self.ledger.terms)
            smaller = pl.DataFrame([others["unit"][panels.members()], patterns])
            parts.append(self._count(units.drop("pattern").join(smaller, on="unit"), others, 1))
        return Daily(*(pl.concat(frames) for frames in zip(*parts, strict=True)))

    def reach(self, subject: Subject) -> pl.DataFrame:
        """`slice_name` and `slice_value` of the slices that the subject has any case in."""
        terms = self._query(
            f"""SELECT DISTINCT unnest([{self._slice_list()} {EVERYTHING}]) AS slice FROM units
            WHERE {_SCOPE} AND {self._holds([subject])}"""
        )
        return self.ledger.terms.slices(terms["slice"]).drop("slice")

    def usual_wait(self, subject: Subject) -> int:
        """Days within which nine in ten second labels were both made and delivered."""
        waits = self._query(
            f"""WITH compared AS (
                SELECT case_no, question, rubric_version, case_version FROM units
                WHERE {_SCOPE} AND day >= $first AND n_labels > 1 AND {self._holds([subject])}
            )
            SELECT greatest(max(day) - min(day), max(as_of) - min(as_of)) AS days
            FROM labels JOIN compared USING (case_no, question, rubric_version, case_version)
            LEFT JOIN published.runs ON run_id = first_run
            WHERE role = {Role.INDEPENDENT} AND state = {LabelState.LABEL}
            GROUP BY case_no, case_version""",
            first=self.days[0],
        )
        return int(waits.select(pl.col("days").quantile(0.9)).item() or 0)

    def _count(self, units: pl.DataFrame, labels: pl.DataFrame, sign: int) -> Daily:
        n = (pl.len().cast(pl.Int64) * sign).alias("n")
        columns = [pl.lit(EVERYTHING, TERM), *map(pl.col, slice_columns(self.config))]
        cases = pl.concat(
            units.group_by("day", column.alias("slice"), "pattern", "weight").agg(n)
            for column in columns
        )
        by_rater = labels.join(units, on="unit").group_by(self.daily.by_rater.columns[:-1]).agg(n)
        return Daily(cases, by_rater)

    def _holds(self, subjects: Collection[Subject]) -> str:
        """SQL for whether a unit belongs to any of the subjects. It holds only term numbers."""
        columns = dict(zip(map(fold, self.config.slices), slice_columns(self.config), strict=True))
        conditions = ["false"]
        for subject in subjects:
            if subject == WHOLE:
                conditions.append("true")
            elif subject in self.slices:
                conditions.append(f"{columns[subject.key[0]]} = {self.slices[subject]}")
            elif subject in self.raters:
                conditions.append(_rated(f"rater = {self.raters[subject]}"))
            elif subject.kind == "class" and (labels := self._labels_of(subject)):
                conditions.append(_rated(f"first IN {labels}"))
        return f"({' OR '.join(conditions)})"

    def _labels_of(self, klass: Subject) -> list[int]:
        spelling = self.ledger.terms.spelling
        return [
            term
            for term in self._usage["label"].unique()
            if klass.key[1] in fold(spelling(term)).split(MEMBER_SEPARATOR)
        ]

    def _slice_list(self) -> str:
        return "".join(f"{column}, " for column in slice_columns(self.config))
>>>>>>> 74de7c8 (wip2)

    @cached_property
    def _usage(self) -> pl.DataFrame:
        return self.query(f"SELECT role, rater, label FROM total_usage WHERE {IN_SCOPE}")

    @cached_property
    def _respelled(self) -> dict[str, str]:
        return respell_sets(self._usage["label"], self.ledger.terms)

    @cached_property
    def _no_counts(self) -> Counts:
        frames = ["patterns", "cases", "pairs", "by_rater", "judged", "judged_by_rater", "slices"]
        return Counts(
            self.question,
            self.rubric_version,
            self.config.question(self.question).model_copy(update={"scale": self._scale}),
            self.labels["label"].unique().to_list(),
            sorted(rater.name for rater in self.raters),
            **dict.fromkeys(frames, pl.DataFrame()),
        )
