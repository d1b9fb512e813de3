"""Reads many selections of disputed cases in one query. A very large one is sampled."""

import datetime as dt
import json
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from agreement_core.present.report.room import fair_share
from agreement_core.present.report.snapshot import Snapshot
from agreement_core.present.summary import QuestionSummary, Row, Scope
from agreement_core.reviews.disputed import added_columns, spelled_today
from agreement_core.store.results import latest_config
from agreement_core.support.normalize import fold
from agreement_core.support.sql import identifier

_MOST_LABELS = 45_000  # that are read for all selections together
_FEWEST_CASES = 500  # that a sample aims for


class Selection(NamedTuple):
    """A question's disputed cases. `subject` narrows them to a slice, a class, a rater or days."""

    question: QuestionSummary
    subject: Row

    @property
    def rater(self) -> str | None:
        return spelled_today(self.subject.get("rater"), self.question.about["raters"])

    @property
    def klass(self) -> str | None:
        return spelled_today(self.subject.get("class"), self.question.about["classes"])

    @property
    def place(self) -> tuple[str, str]:
        return self.subject.get("slice_name", "all"), self.subject.get("slice_value", "all")

    @property
    def days(self) -> tuple[dt.date, dt.date]:
        first, last = self.subject.get("first_day"), self.subject.get("last_day")
        return first or dt.date.min, last or dt.date.max

    @property
    def side(self) -> str | None:
        """The rater whose labels give confusions their direction. Else the cases' labels do."""
        raters = self.question.about["raters"]
        return self.rater or (raters[0] if len(raters) == 2 else None)

    @property
    def n_cases_at_most(self) -> float:
        """A bound on its cases from the subject's own figures, whatever the days."""
        if not self.subject:
            return math.inf
        question, place, klass, rater = self.question, self.place, self.klass, self.rater
        slices = (r for r in question.slices if (r["slice_name"], r["slice_value"]) == place)
        classes = (r for r in question.classes if r["class"] == klass and r["n_any"])
        bounds = [
            *(r["n_cases"] for r in slices),
            *(r["n_any"] - r["n_all"] for r in classes),
            *(r["n_compared"] for r in question.raters if r["rater"] == rater),
        ]
        return min(bounds, default=math.inf)


def sampling_steps(snapshot: Snapshot, selections: Sequence[Selection]) -> list[int]:
    """Returns for each selection the n, such that one case in n is read."""
    daily = defaultdict[Scope, list[tuple[dt.date, int]]](list)
    query = "SELECT question, rubric_version, labelled_on, count(*) FROM disagreements GROUP BY ALL"
    for question, rubric, day, n in snapshot.results.sql(query).iter_rows():
        daily[question, rubric].append((day, n))
    sizes, panels = [], []
    for each in selections:
        (first, last), coverage = each.days, each.question.coverage
        in_days = sum(n for day, n in daily[each.question.scope] if first <= day <= last)
        sizes.append(min(in_days, each.n_cases_at_most))
        panels.append(max(coverage["n_labels"] / max(coverage["n_cases"], 1), 2))
    both = list(zip(sizes, panels, strict=True))
    most = fair_share((math.ceil(size * panel) for size, panel in both), _MOST_LABELS)
    return [
        max(math.ceil(size * panel / max(most, _FEWEST_CASES * panel)), 1) for size, panel in both
    ]


def read_selections(
    snapshot: Snapshot, selections: Sequence[Selection], steps: Sequence[int]
) -> pl.DataFrame:
    """Returns a row for each selection, by its `number`, and case, with `raters` and `given`."""
    columns = added_columns(snapshot.results, latest_config(snapshot.results)).slices
    numbers = {"all": 0} | {name: at for at, name in enumerate(columns, 1)}
    wanted = [
        {
            "number": number,
            "question": each.question.scope[0],
            "rubric_version": each.question.scope[1],
            "step": step,
            "days": list(each.days),
            "slice": numbers.get(fold(each.place[0]), -1),  # none, if the config has dropped it
            "slice_value": each.place[1].lower(),
            "rater": each.rater or "",
            **_class_filter(each),
        }
        for number, (each, step) in enumerate(zip(selections, steps, strict=True))
    ]
    in_slice = "".join(
        f" WHEN {at} THEN lower(d.{identifier(column)}) = s.slice_value"
        for at, column in enumerate(columns.values(), 1)
    )
    return snapshot.results.sql(
        f"""SELECT s.number, case_id, case_version, labelled_on, label, basis,
            map_keys(labels) AS raters, map_values(labels) AS given
        FROM disagreements AS d JOIN (SELECT unnest($wanted, max_depth := 2)) AS s
            USING (question, rubric_version)
        WHERE CASE
            WHEN hash(case_id) % s.step::UBIGINT > 0 THEN false
            WHEN labelled_on NOT BETWEEN s.days[1] AND s.days[2] THEN false
            WHEN s.rater <> '' THEN map_contains(labels, s.rater)
            WHEN s.whole <> '' THEN list_contains(map_values(labels), s.whole)
            WHEN s.part <> '' THEN contains(array_to_string(map_values(labels), '|'), s.part)
            ELSE true
        END AND CASE s.slice WHEN 0 THEN true{in_slice} END""",
        wanted=wanted,
    )


def _class_filter(selection: Selection) -> dict[str, str]:
    """Returns the text that a label with the class is (`whole`), or else holds (`part`)."""
    name, scale = selection.klass or "", selection.question.scale
    if name and scale.has_marks:
        return {"whole": "", "part": json.dumps(name, ensure_ascii=False)}
    return {"whole": "", "part": name} if scale.has_sets else {"whole": name, "part": ""}
