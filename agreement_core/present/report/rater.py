"""A page of feedback that can be sent to one rater. It names nobody else."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from agreement_core.config import Config
from agreement_core.config.raters import published_names
from agreement_core.errors import UsageError, nearest
from agreement_core.model.records import is_anonymous
from agreement_core.model.scales import SCALES
from agreement_core.present.report.charts import LineChart, Point, line_chart
from agreement_core.present.report.html import render
from agreement_core.present.report.marks import MarksView, marks_view
from agreement_core.present.report.rater_misses import FEWEST_CASES, Misses, first_labels, misses
from agreement_core.store.coded_results import names_of, read_coded
from agreement_core.store.results import ResultsFile, latest_config, require_tables
from agreement_core.support.atomic import replacing
from agreement_core.support.normalize import fold

Row = dict[str, Any]
_MOST_CLASSES = 30
_CLEAR_Z = 2.5
_STAND_IN = "[name]"


@dataclass(frozen=True)
class Feedback:
    """One rater's work on one question."""

    figures: Row  # their row of `raters`, the team's agreement, and the question's scale
    periods: list[Row]  # their rows of `rater_trend`, each with the team's agreement
    classes: list[Row]  # their rows of `rater_classes`, the widest difference first
    misses: Misses

    @cached_property
    def chart(self) -> LineChart | None:
        if self.misses.are_scores:
            return line_chart(self.misses.correlations)

        def points(column: str) -> list[Point]:
            return [
                Point(row["period_start"], row[column], n_cases=row["n_compared"])
                for row in self.periods
                if row[column] is not None and row["n_compared"] >= FEWEST_CASES
            ]

        return line_chart(points("agreement_with_others"), is_share=True, beside=points("team"))

    @property
    def n_reference(self) -> int:
        return sum(row["n_reference"] for row in self.periods)

    @property
    def accuracy(self) -> float | None:
        scored = [row for row in self.periods if row["accuracy"] is not None]
        n_right = sum(row["accuracy"] * row["n_reference"] for row in scored)
        return n_right / self.n_reference if scored else None

    @cached_property
    def different(self) -> list[str]:
        """The classes that they use more or less than the others do, beyond chance."""
        return [use["class"] for use in self.classes if self._differs(use)]

    def _differs(self, use: Row) -> bool:
        # Only a case that is disputed, and given the class, can add to the difference.
        disputed = min(
            use["share"] + use["others_share"], 1 - self.figures["agreement_with_others"]
        )
        error = math.sqrt(max(disputed, 0) / self.figures["n_compared"])
        return bool(abs(use["share"] - use["others_share"]) > _CLEAR_Z * error + 1e-9)


def write_rater_page(store: Path, out: Path, name: str) -> None:
    """Writes the page for a rater, who may be named by an alias."""
    with ResultsFile(store) as results:
        page = _page(results, name)
    with replacing(out) as draft:
        draft.write_text(page, encoding="utf-8")


def _page(results: ResultsFile, name: str) -> str:
    require_tables(results, "labels", "rater_trend")
    config = latest_config(results)
    rater = _published_name(results, config, name)
    figures, periods, classes = (
        results.sql(q, rater=rater) for q in (_FIGURES, _PERIODS, _CLASSES)
    )
    cases, labels = read_coded(results, figures["question"].to_list())
    missed = misses(results, first_labels(cases, labels, rater), figures, config)
    questions = [
        Feedback(
            row | {"scale": SCALES[row["scale"]]},
            periods.filter(question=row["question"]).to_dicts(),
            classes.filter(question=row["question"]).head(_MOST_CLASSES).to_dicts(),
            missed[row["question"]],
        )
        for row in figures.iter_rows(named=True)
    ]
    mention = _mention(_other_names(names_of(labels["rater"]), config, rater))
    return render(
        "rater.html.jinja",
        rater=rater,
        run=results.sql("FROM latest_run").row(0, named=True),
        period=config.trend,
        questions=questions,
        unnamed=partial(mention.sub, _STAND_IN),
        drawn=partial(_drawn, mention),
    )


_FIGURES = """
    WITH team AS (
        SELECT question, weighted_avg(agreement_with_others, n_compared) AS team,
            weighted_avg(kappa_with_others, n_compared) AS team_kappa
        FROM raters GROUP BY ALL
    )
    SELECT question, rubric_version, scale, classes, n_labels, n_compared, mean_offset,
        agreement_with_others, kappa_with_others, team, team_kappa
    FROM raters JOIN team USING (question) JOIN latest_questions USING (question, rubric_version)
    WHERE rater = $rater ORDER BY question"""
_PERIODS = """
    WITH team AS (
        SELECT question, rubric_version, period_start,
            weighted_avg(agreement_with_others, n_compared) AS team
        FROM rater_trend GROUP BY ALL
    )
    FROM rater_trend JOIN team USING (question, rubric_version, period_start)
        SEMI JOIN raters USING (question, rubric_version, rater)
    WHERE rater = $rater ORDER BY period_start"""
_CLASSES = """
    FROM rater_classes WHERE rater = $rater
    ORDER BY round(abs(share - others_share), 9) DESC, class"""


def _published_name(results: ResultsFile, config: Config, name: str) -> str:
    known = results.sql("SELECT DISTINCT rater FROM raters ORDER BY rater")["rater"]
    people = {fold(each): each for each in known if not is_anonymous(each)}
    if found := people.get(fold(published_names(config.raters).get(fold(name), name))):
        return str(found)
    if not people:
        raise UsageError("No label that counts has a rater's name, so there is no page for one.")
    raise UsageError(
        f"No rater '{name}' has first-pass labels that count under the newest rubric version. "
        f"{nearest(name, people.values())}"
    )


def _other_names(seen: Iterable[str], config: Config, rater: str) -> set[str]:
    """Returns every name and alias in any role, except the rater's own."""
    owners = {name: name for name in seen} | published_names(config.raters)
    return {name for name, owner in owners.items() if name and fold(owner) != fold(rater)}


def _mention(names: set[str]) -> re.Pattern[str]:
    """Returns the pattern that finds the names in a case's id or text.

    A name that is a number or one letter is left out, since a text that holds it does so by chance.
    """
    words = [name for name in names if len(name) > 1 and not name.isdigit()]
    either = "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<![^\W_])(?:{either})(?![^\W_])", re.IGNORECASE)


def _drawn(mention: re.Pattern[str], case: Row) -> MarksView:
    """Lays out a miss's spans or boxes. A name is blacked out, so that offsets still hold."""
    texts = [mention.sub(lambda name: "█" * len(name[0]), text) for text in case["shown"] or []]
    standard = "Reference" if case["basis"] == "reference" else "Majority"
    return marks_view({"You": case["said"], standard: case["agreed"]}, texts)
