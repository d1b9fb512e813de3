"""Notes on what a model's numbers leave out, and on what its test can show."""

from collections.abc import Iterator

import polars as pl

from agreement_core.checks.evidence import QuestionEvidence
from agreement_core.engine.score.calls import SLICE_KEYS, STANDARDS
from agreement_core.engine.score.grouping import WHOLE_POPULATION
from agreement_core.engine.score.judges import with_merged_calls
from agreement_core.model.notes import Note
from agreement_core.stats.alt_test import FEWEST_CASES, FEWEST_HUMANS
from agreement_core.stats.contingency import clearest_gap
from agreement_core.support.text import first_few, listed

_MOST_MODELS = 5


def unjudged_cases(question: QuestionEvidence) -> Iterator[Note]:
    """Counts the cases that a model skipped or left blank. If they are hard, it looks too good."""
    counts = question.counts
    if counts.judged.is_empty():
        return
    labelled = pl.col("pattern").is_in(counts.patterns["pattern"].implode())
    cases = counts.cases.filter(labelled, comparison="independent", slice_name="all")["n"].sum()
    answered = pl.col("n").filter(pl.col("calls").is_not_null()).sum()
    judged = counts.judged.filter(labelled, slice_name="all").group_by("model").agg(answered)
    short = judged.filter(pl.col("n") < cases).sort("model")
    if gaps := [f"{model} on {cases - n:,}" for model, n in short.iter_rows()]:
        yield Note(
            "unjudged",
            f"Of the {cases:,} cases that people labelled, there is no label from "
            f"{', '.join(first_few(gaps, _MOST_MODELS, 'judges'))}. A model's numbers leave "
            "those out.",
        )


def checked_by_verdict(question: QuestionEvidence) -> Iterator[Note]:
    """Says whose numbers are reweighted, and where no reweighting can make up for the sample."""
    if not (tables := question.scores.of_models):
        return
    rates = tables["corrected_rates_history"].filter(WHOLE_POPULATION, pl.col("value").is_null())
    chosen = tables["judge_scores"].filter(WHOLE_POPULATION, "by_verdict")
    for against, checked in {
        "humans": "that people labelled",
        "reference": "with a reference",
    }.items():
        if models := sorted(chosen.filter(against=against)["model"]):
            yield Note(
                "checked",
                f"The cases {checked} seem chosen by a model's label. So the numbers of "
                f"{listed(models, _MOST_MODELS)} are reweighted by that label.",
            )
        for model in sorted(set(rates.filter(against=against)["model"])):
            yield Note(
                "checked",
                f"{model} gives a label that it gave to none of the cases {checked}. Its numbers "
                "say nothing about such cases, and it has no corrected rates. Check some cases of "
                "each of its labels.",
            )


def checked_by_slice(question: QuestionEvidence) -> Iterator[Note]:
    """Finds a slice that was checked more often than the model's labels in it would explain."""
    rows, n = question.counts.judged, pl.col("n")
    if rows.is_empty() or (rows["weight"] != 1).any() or not question.counts.scale.has_classes:
        return
    for column in STANDARDS.values():
        checked = n * pl.col(column).is_not_null()
        rate = checked.filter(WHOLE_POPULATION).sum() / n.filter(WHOLE_POPULATION).sum()
        slices = (
            rows.drop_nulls("calls")
            .with_columns(found=checked, expected=n * rate.over("model", "calls"))
            .group_by("model", *SLICE_KEYS)
            .agg(pl.sum("found", "expected"))
            .sort("model", *SLICE_KEYS)
        )
        for (model,), own in slices.partition_by("model", as_dict=True).items():
            having = own["found", "expected"].to_numpy().T
            if (at := clearest_gap(having, having.max(axis=1))) is not None:
                name, value = own[SLICE_KEYS].row(at)
                found, expected = having[:, at] / having.max(axis=1)
                yield Note(
                    "checked",
                    f"The cases on which {model} was checked are no fair sample: {name} = {value} "
                    f"makes up {found:.0%} of them, where {expected:.0%} would be fair. Its "
                    "numbers on all cases lean that way, corrected rates too. Read each slice's, "
                    "or add a sample_weight column: 1 / each case's chance of being checked.",
                )
                return


def merged_calls(question: QuestionEvidence) -> Iterator[Note]:
    for model in with_merged_calls(question.counts):
        yield Note(
            "calls",
            f"{model} has several calls only on cases where they all differ, so it gets no "
            "self_agreement. Identical rows in two files are one call. If each file is a call of "
            'its own, give their source set = { call = "{stem}" }.',
        )


def untested_judges(question: QuestionEvidence) -> Iterator[Note]:
    judges = question.scores.judges
    for model, n_humans, verdict in judges["model", "n_humans", "verdict"].iter_rows():
        if verdict == "too_few_humans" and len(question.counts.raters) > 1:
            yield Note(
                "judge",
                f"Too few humans to test whether {model} can stand in for one: it takes "
                f"{FEWEST_HUMANS} who each share {FEWEST_CASES} cases with it and another human, "
                f"and {n_humans or 'none'} {'do' if n_humans > 1 else 'does'}. Until then, read "
                "its kappa with people.",
            )
        elif verdict == "uninformative":
            yield Note(
                "judge",
                f"The test of whether {model} can stand in for a human is uninformative: always "
                "giving the commonest label passes it too. Compare its kappa with the humans'.",
            )
