"""Checks that everyone who labels a question spells its classes alike, and as the config does."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from agreement_core.checks.evidence import ENOUGH_CASES, QuestionEvidence, RunEvidence
from agreement_core.model.codes import Role
from agreement_core.model.notes import Note
from agreement_core.model.scales import SCALES
from agreement_core.support.cells import quoted
from agreement_core.support.normalize import displayed
from agreement_core.support.text import counted, listed
from agreement_core.support.toml import section, toml_string

_STRAY_SHARE = 0.05  # of someone's commonest label: a rarer one joins no two vocabularies
_MOST_LABELS_NAMED = 3
_ABOUT_A_LABEL = re.compile(r"label '.*' ")


class _Side(NamedTuple):
    """Raters who share labels with each other."""

    raters: list[str]
    labels: list[str]  # the commonest first


def disjoint_labels(question: QuestionEvidence) -> Iterator[Note]:
    """Finds raters or models who meet on cases, each use several labels, and share none."""
    counts = question.counts
    if counts.scale.is_ordered:  # low and high numbers are compared by value, as they should be
        return
    columns = ["rater", "label", "pattern", "n"]
    people = counts.by_rater.filter(comparison="independent")[columns]
    judged = counts.judged.filter(slice_name="all").drop_nulls("pattern")
    models = counts.each_call(judged).rename({"model": "rater"})[columns]
    given = pl.concat([people, models]).with_columns(voice="rater")
    if sides := _disjoint(given, counts.patterns):
        yield _blocker(question.name, *sides)


def disjoint_deliveries(run: RunEvidence) -> Iterator[Note]:
    """Finds the same in part of the data: a rater who spells the labels otherwise in one file."""
    others = [name for name, scale in SCALES.items() if scale.is_ordered or scale.has_marks]
    unordered = run.questions.filter(~pl.col("scale").is_in(others))["question"].implode()
    sample = run.labels.sample.filter(
        pl.col("role").is_in([Role.INDEPENDENT, Role.MODEL]), pl.col("question").is_in(unordered)
    )
    given = sample.select("question", "rater", "label", "delivery", pattern="unit", n=1)
    for (name,), rows in sorted(given.partition_by("question", as_dict=True).items()):
        if rows["delivery"].n_unique() == 1:
            continue
        by_delivery = rows.with_columns(voice=pl.struct("rater", "delivery").rank("dense"))
        sides = _disjoint(by_delivery, rows)
        # Where whole raters differ, `disjoint_labels` has said so.
        if sides and not _disjoint(rows.with_columns(voice="rater"), rows):
            yield _blocker(name, *sides)


def _disjoint(given: pl.DataFrame, patterns: pl.DataFrame) -> tuple[_Side, _Side] | None:
    """Returns two sides that share no label, the smaller first.

    `given` has `rater, voice, label, pattern, n`, where a voice is whoever has one vocabulary.
    `patterns` has the labels that stand together in each pattern.
    """
    n = pl.col("n")
    used = given.group_by("voice", "label").agg(n.sum())
    habits = used.filter(n >= _STRAY_SHARE * n.max().over("voice")).group_by("voice").agg("label")
    groups: list[set[str]] = []
    for labels in {frozenset(each) for each in habits["label"].to_list()}:
        linked = [group for group in groups if group & labels]
        groups = [*(group for group in groups if not group & labels), set(labels).union(*linked)]
    groups = [group for group in groups if len(group) > 1]
    if len(groups) < 2:
        return None
    parts = [given.filter(pl.col("label").is_in(list(group))) for group in sorted(groups, key=min)]
    parts = [part for part in parts if part["n"].sum() >= ENOUGH_CASES]
    parts.sort(key=lambda part: part["n"].sum())
    for at, ours in enumerate(parts):
        for theirs in parts[:at:-1]:
            met = patterns.join(theirs["label"].unique().to_frame(), on="label", how="semi")
            if ours.join(met, on="pattern", how="semi")["n"].sum() >= ENOUGH_CASES:
                return _side(ours), _side(theirs)
    return None


def _side(given: pl.DataFrame) -> _Side:
    def by_use(column: str) -> list[str]:
        totals = given.group_by(column).agg(pl.sum("n"))
        return totals.sort("n", column, descending=[True, False])[column].to_list()

    return _Side(by_use("rater"), [displayed(label) for label in by_use("label")])


def _blocker(question: str, ours: _Side, theirs: _Side) -> Note:
    return Note.blocker(
        "vocabulary",
        f"On '{question}', {_named(ours.labels)} (from {listed(ours.raters)}) meet "
        f"{_named(theirs.labels)} (from {listed(theirs.raters)}). The two sides share no label, so "
        f"they can never agree. {_recode(question, ours.labels[0])}",
        question,
        *sorted([min(ours.labels), min(theirs.labels)]),
    )


def strange_references(question: QuestionEvidence) -> Iterator[Note]:
    """Finds labels that only references give. They outrank every rater in `case_labels`."""
    counts, is_reference = question.counts, pl.col("role") == Role.REFERENCE
    if counts.settings.classes or not counts.scale.takes_any_word or not counts.raters:
        return
    usage = question.usage.drop_nulls("label")
    references = usage.filter(is_reference)
    strange = references.join(usage.filter(~is_reference), on="label", how="anti")
    if strange.is_empty():
        return
    names, n = strange["label"].unique().sort().to_list(), strange["n"].sum()
    yield Note.finding(
        "verdicts",
        f"Only references give {_named(names)} on '{question.name}', which no rater ever chose. "
        f"{_recode(question.name, names[0])} With `classes` declared, a typo is rejected.",
        question.name,
        is_sure=n >= ENOUGH_CASES and 2 * n > references["n"].sum(),
    )


def strange_calls(question: QuestionEvidence) -> Iterator[Note]:
    """Finds labels that only models give, and often. A failed call's message is such a label."""
    counts = question.counts
    if counts.judged.is_empty() or counts.settings.classes or not counts.scale.takes_any_word:
        return
    is_checked = pl.col("pattern").is_not_null() | pl.col("reference").is_not_null()
    calls = counts.each_call(counts.judged.filter(is_checked, slice_name="all"))
    strange = calls.join(question.usage.remove(role=Role.MODEL), on="label", how="anti")
    for (model,), rows in sorted(strange.partition_by("model", as_dict=True).items()):
        if rows["n"].sum() >= ENOUGH_CASES:
            yield Note(
                "calls",
                f"'{model}' gives {_named(_side(rows.rename({'model': 'rater'})).labels)} on "
                f"'{question.name}', which no person ever chose, and each is scored as an error. "
                f"If that is a failed call, list it in `missing` under {question.section}; if it "
                "is another name for a class, use `recode`.",
            )


def unknown_labels(run: RunEvidence) -> Iterator[Note]:
    """Finds a label that keeps rejecting rows, which hides every disagreement about it."""
    recurring = run.rejections.filter(pl.col("n") >= ENOUGH_CASES).sort("reason")
    for reason, n in recurring["reason", "n"].iter_rows():
        if _ABOUT_A_LABEL.match(reason):
            yield Note.blocker(
                "unknown_label",
                f"At least {counted(n, 'row')} are rejected for one label, so their cases are "
                f"missing from the numbers: {reason.rstrip('.')}. If it is another name for a "
                "class, map it to that with `recode`.",
                reason.partition(";")[0],
            )


def _named(labels: list[str]) -> str:
    return listed((quoted(label)[1:-1] for label in labels), _MOST_LABELS_NAMED)


def _recode(question: str, label: str) -> str:
    line = f'recode = {{ {toml_string(quoted(label)[1:-1])} = "…" }}'
    heading = section("questions", question)
    return f"If they are other names for the same classes, set {line} under {heading}."
