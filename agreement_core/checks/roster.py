"""Checks on what the config says about raters and their groups."""

from collections.abc import Iterator

import polars as pl

from agreement_core.checks.evidence import ENOUGH_CASES, QuestionEvidence, RunEvidence
from agreement_core.checks.likeness import closest_name
from agreement_core.model.codes import Role
from agreement_core.model.notes import Note
from agreement_core.support.normalize import fold
from agreement_core.support.toml import section, toml_string

_MIXED = "(mixed)"
_OFTEN_MIXED = 1 / 3  # of the compared cases; a mistake in a few rows stays far below


def mistyped_exclusions(run: RunEvidence) -> Iterator[Note]:
    """Finds an excluded rater who has no labels. A typo leaves the real one's labels counting."""
    known, listed = set(map(fold, run.labels.names)), set(map(fold, run.config.raters))
    others = {name: n for name, n in run.people.items() if fold(name) not in listed}
    for name, rater in run.config.raters.items() if known else ():
        if not rater.exclude or fold(name) in known:
            continue
        text = f"{section('raters', name)} excludes a rater who has no labels."
        if meant := closest_name(name, others):
            yield Note.finding(
                "config",
                f"{text} The nearest is '{meant}', whose labels count. If that is who was meant, "
                f"write {section('raters', meant)}.",
                "exclude",
                name,
                is_sure=others[meant] >= ENOUGH_CASES,
            )
        else:
            yield Note("config", f"{text} Write the name as the table `labels` has it.")


def future_exclusions(run: RunEvidence) -> Iterator[Note]:
    """Finds an exclusion that begins after tomorrow, as with a mistyped year."""
    for name, rater in run.config.raters.items():
        for since in (each.since for each in rater.exclude if each.since):
            if (since - run.night.today).days > 1:
                yield Note.blocker(
                    "config",
                    f"{section('raters', name)} excludes labels from {since}, which is still to "
                    "come, so it takes none out. Correct `from` in its `exclude`.",
                    "exclude",
                    name,
                    str(since),
                )


def unused_gold(question: QuestionEvidence) -> Iterator[Note]:
    """Finds gold answers on cases that no person has labelled, as when their ids differ."""
    n_gold, n_taken = (
        question.usage.filter(role=role)["n_control"].sum()
        for role in (Role.REFERENCE, Role.INDEPENDENT)
    )
    if n_gold and not n_taken and question.counts.raters:
        yield Note(
            "gold",
            f"No rater has labelled a gold case of '{question.name}', so nobody is scored on "
            "them. If they have, give the answers the same case_id and versions as their labels.",
        )


def slices_of_raters(question: QuestionEvidence) -> Iterator[Note]:
    """Finds a slice that differs between the raters of many cases, as their employer would."""
    n_compared, counts = question.coverage["n_compared"], question.counts
    mixed = counts.cases.filter(comparison="independent", slice_value=_MIXED)
    if mixed.is_empty():
        return
    compared = counts.patterns.group_by("pattern").agg(pl.sum("k")).filter(pl.col("k") > 1)
    by_slice = mixed.join(compared, "pattern", "semi").group_by("slice_name").agg(pl.sum("n"))
    for name, n in by_slice.sort("slice_name").iter_rows():
        if n >= max(ENOUGH_CASES, _OFTEN_MIXED * n_compared):
            yield Note(
                "slices",
                f"The slice '{name}' is {_MIXED} on {n / n_compared:.0%} of the compared cases, "
                "because their rows differ. If it describes the rater and not the case, take it "
                f"out of `slices`, write rater_group = {toml_string(name)} at the top of the "
                "config, and read the table `rater_groups`.",
            )
