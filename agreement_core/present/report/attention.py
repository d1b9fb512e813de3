"""The list at the top of the report: what to look at before trusting the labels."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from agreement_core.present import sentences
from agreement_core.present.explain.lookup import Row
from agreement_core.present.report.question import QuestionReport
from agreement_core.present.report.snapshot import Snapshot
from agreement_core.support.text import counted, first_few

_MOST_OF_A_KIND = 3


class Concern(NamedTuple):
    """One item of the list. `anchor` links to its section, and alarms come first."""

    kind: str
    text: str
    anchor: str | None = None
    question: str | None = None  # named where there are several
    is_alarm: bool = False


def concerns(snapshot: Snapshot, questions: list[QuestionReport]) -> list[Concern]:
    """Returns the concerns about the run and about each question, alarms first."""
    found = list(_of_the_run(snapshot))
    for question in questions:
        title = question.title if len(questions) > 1 else None
        found += [
            concern._replace(anchor=f"{question.anchor}{concern.anchor}", question=title)
            for concern in (*_alarms(question), *_weaknesses(question))
        ]
    return sorted(found, key=lambda concern: not concern.is_alarm)


def _of_the_run(snapshot: Snapshot) -> Iterator[Concern]:
    summary = snapshot.summary
    for blocker in summary.blockers:
        yield Concern("Blocker", blocker["note"], question=blocker["question"], is_alarm=True)
    # An earlier run's refusals are no longer known.
    unknown = ["A file was refused."] * (
        snapshot.run["status"] == "partial" and not summary.blockers
    )
    for text in first_few(summary.refused, _MOST_OF_A_KIND, "files") or unknown:
        yield Concern("Partial run", text, is_alarm=True)
    if not summary.questions:
        yield Concern("No labels", "This run had no labels to compare.", is_alarm=True)
    if n := snapshot.run["n_rejected"]:
        yield Concern("Bad rows", f"{counted(n, 'row')} set aside; see rejected_rows.")


def _alarms(question: QuestionReport) -> Iterator[Concern]:
    """Yields a headline with no value, the live reviews, and the flagged raters."""
    if question.headline["status"] != "ok" and question.about["is_newest_rubric"]:
        yield Concern("No value", sentences.headline_sentence(question.headline), "", is_alarm=True)
    reviews = question.table("reviews").filter(pl.col("state").is_in(["open", "acknowledged"]))
    for review in reviews.sort("review_id").iter_rows(named=True):
        text = f"{review['description']} Opened {review['opened_on']}; now {review['state']}."
        yield Concern(f"Review #{review['review_id']}", text, "-trend", is_alarm=True)
    lines = question.summary.flagged.select(
        pl.format("{} is flagged as {}. {}", "rater", "flag", "evidence")
    )
    for text in first_few(lines.to_series().to_list(), _MOST_OF_A_KIND, "raters"):
        yield Concern("Rater", text, "-raters", is_alarm=True)


def _weaknesses(question: QuestionReport) -> Iterator[Concern]:
    """Yields the weak classes and slices, situations, failed judges and unresolved cases."""
    if not question.about["is_newest_rubric"]:
        return
    n_raters = len(question.about["raters"])
    for row in question.weak_classes[:_MOST_OF_A_KIND]:
        text = f"'{row['class']}' is at {sentences.estimate(row)}: "
        yield Concern("Class", f"{text}{sentences.class_sentence(row, n_raters)}.", "-classes")
    for row in question.weak_slices.rows[:_MOST_OF_A_KIND]:
        yield Concern("Slice", _weak_slice(row, question.headline), "-slices")
    for row in question.situations[:_MOST_OF_A_KIND]:
        yield Concern("Situation", row["description"], "-situations")
    for row in question.judges:
        if row["verdict"] == "fail":
            text = f"Can {row['model']} stand in for a person? Its test: {sentences.verdict(row)}."
            yield Concern("Judge", text, "-judges")
    if question.queue and (n := question.queue.n_unresolved):
        text = f"No label yet for {counted(n, 'disputed case')}."
        yield Concern("Unresolved", text, "-coverage")


def _weak_slice(row: Row, overall: Row) -> str:
    """Describes a weak slice. Raw agreement leads, since skew lowers the coefficient too."""
    name = f"{row['slice_name']} = {row['slice_value']}"
    cases, value = counted(row["n_cases"], "case"), sentences.estimate(row)
    if row["percent_agreement"] is None:
        return f"{name} is at {value}, on {cases}."
    return (
        f"{name} has {row['percent_agreement']:.1%} raw agreement on {cases}, against "
        f"{overall['percent_agreement']:.1%} overall, and is at {value}."
    )
