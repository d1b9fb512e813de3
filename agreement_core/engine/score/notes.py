"""What a reader must know before trusting the numbers."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from agreement_core.engine.score.among_raters import AmongRaters
from agreement_core.engine.score.rows import is_weighted
from agreement_core.engine.score.sampling import references_follow_disputes, selection_gap
from agreement_core.engine.score.scale import MOST_RATIO_VALUES, Scale
from agreement_core.engine.score.tables import NOTES
from agreement_core.stats.alt_test import FEWEST_CASES, FEWEST_HUMANS

Note = tuple[str, str]


def write_notes(
    independent: AmongRaters, references: pl.DataFrame, judges: pl.DataFrame
) -> pl.DataFrame:
    notes = [
        *_on_the_sample(independent),
        *_on_references(independent, references),
        *_on_judges(judges),
        *_on_the_scale(independent.scale),
    ]
    return pl.DataFrame(notes, NOTES, orient="row")


def _on_the_sample(independent: AmongRaters) -> Iterator[Note]:
    weighted = np.any(is_weighted(independent.whole.tally))
    if gap := selection_gap(independent):
        consequence = (
            "The numbers describe the whole queue only as far as sample_weight corrects for that."
            if weighted
            else "The numbers describe the compared cases, not the whole queue. To estimate the "
            "queue's, add a sample_weight column: 1 / each case's chance of a second label."
        )
        yield (
            "selection",
            f"The compared cases differ from those labelled once: {gap.trait} makes up "
            f"{gap.compared:.1%} of the former and {gap.single:.1%} of the latter. {consequence}",
        )
    if weighted:
        yield (
            "weighted",
            "The numbers are weighted by sample_weight, to estimate the whole population's. "
            "Counts of cases and count tables are not.",
        )


def _on_references(independent: AmongRaters, references: pl.DataFrame) -> Iterator[Note]:
    if references_follow_disputes(independent.whole.tally, independent.tallier, references):
        yield (
            "reference",
            "References seem to exist only for disputed cases. Accuracy on those does not carry "
            "over to the rest: add references for a random sample of all cases.",
        )


def _on_judges(judges: pl.DataFrame) -> Iterator[Note]:
    for model, n_humans, verdict in judges["model", "n_humans", "verdict"].iter_rows():
        if verdict == "too_few_humans":
            yield (
                "judge",
                f"Too few humans to test whether {model} can stand in for one: it takes "
                f"{FEWEST_HUMANS} who each share {FEWEST_CASES} cases with it and another human, "
                f"and {n_humans or 'none'} {'do' if n_humans > 1 else 'does'}. Until then, read "
                "its kappa with people.",
            )
        elif verdict == "uninformative":
            yield (
                "judge",
                f"The test of whether {model} can stand in for a human is uninformative: always "
                "giving the commonest label passes it too. Compare its kappa with the humans'.",
            )


def _on_the_scale(scale: Scale) -> Iterator[Note]:
    if scale.continuous:
        yield (
            "continuous",
            f"With {len(scale.labels):,} different values, the labels are taken as continuous "
            "scores: they get alpha, the ICCs and quadratic kappa, but no classes or count tables.",
        )
    if scale.kind == "ratio" and "ratio" not in scale.levels:
        yield (
            "continuous",
            f"Alpha is on the interval metric: the ratio metric stops at {MOST_RATIO_VALUES:,} "
            "different values. Round the scores to get it.",
        )
