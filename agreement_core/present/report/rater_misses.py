"""Finds the cases on which one rater's first label is not the agreed one."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from agreement_core.config import Config
from agreement_core.config.project import PERIOD_LENGTHS
from agreement_core.engine.marks.published import disputed_marks
from agreement_core.model.scales import SCALES
from agreement_core.present.report.charts import Point
from agreement_core.reviews.disputed import added_columns, disputes_of
from agreement_core.schemas.cases import UNIT
from agreement_core.store.coded_results import as_text
from agreement_core.store.results import ResultsFile

FEWEST_CASES = 5  # of a period, for it to be a point of a line
_MOST_CASES = 50
_MOST_MIX_UPS = 5
_SCORE = pl.col("said").cast(pl.Float64, strict=False)


class Misses(NamedTuple):
    """One question's misses. For continuous scores, they are the furthest from the others'."""

    n_settled: int  # the rater's cases that have an agreed label
    n_open: int  # and those that are disputed and have none
    total: int
    mix_ups: list[tuple[str, str, int]]  # what they said, the agreed label, and how often
    cases: list[dict[str, Any]]  # the newest or furthest, each with its `shown` texts
    are_scores: bool
    correlations: list[Point]  # of scores with the standard, in each period


def first_labels(cases: pl.DataFrame, labels: pl.DataFrame, rater: str) -> pl.DataFrame:
    """Returns what a rater `said` on each case, beside the `agreed` label and the others' `mean`.

    It takes the frames of `read_coded`. Gold cases are left out, since their answers are secret.
    """
    is_theirs, case_no = pl.col("rater") == rater, pl.col("case_no")
    own = labels.filter(is_theirs, role="independent", status="counted")
    beside = labels.filter(case_no.is_in(own["case_no"].implode()))
    score = pl.col("label").cast(pl.String).cast(pl.Float64, strict=False)
    others = beside.group_by(case_no).agg(
        is_gold=(pl.col("role") == "gold").any(),
        mean=score.filter(pl.col("is_vote") & ~is_theirs).mean(),
    )
    rows = own.select(case_no, "labelled_on", said="label").join(others, case_no).remove("is_gold")
    return as_text(rows.hstack(cases.select(*UNIT, "basis", agreed="label")[rows["case_no"]]))


def misses(
    results: ResultsFile, own: pl.DataFrame, questions: pl.DataFrame, config: Config
) -> dict[str, Misses]:
    """Returns the misses by question, given a rater's `first_labels`."""
    shown = pl.concat_list(pl.lit(None, pl.String), *added_columns(results, config).shown)
    found = {}
    for question in questions.iter_rows(named=True):
        labels = own.filter(
            question=question["question"], rubric_version=question["rubric_version"]
        )
        scale = SCALES[question["scale"]]
        are_scores = scale.is_numeric and not question["classes"]
        settled, missed = _furthest(labels) if are_scores else _newest(labels)
        if scale.has_marks:
            missed = _marked_otherwise(
                missed, scale.name, config.question(question["question"]).iou
            )
        counts = missed.group_by("said", "agreed").len()
        counts = counts.filter(pl.col("len") > 1, not scale.has_marks)
        listed = missed.head(_MOST_CASES)
        texts = disputes_of(results, listed).select(
            shown=shown.list.filter(pl.element() != "(mixed)")
        )
        found[question["question"]] = Misses(
            settled.height,
            labels.filter(pl.col("basis").is_in(["unresolved", "mean"])).height,
            missed.height,
            counts.sort(-pl.col("len").cast(int), "said", "agreed").head(_MOST_MIX_UPS).rows(),
            listed.hstack(texts).to_dicts(),
            are_scores,
            _correlations(settled, config.trend) if are_scores else [],
        )
    return found


def _newest(labels: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Returns the cases with an agreed label, and the misses among them."""
    settled = labels.filter(pl.col("basis").is_in(["reference", "majority", "unanimous"]))
    missed = settled.filter(pl.col("said") != pl.col("agreed"))
    return settled, missed.sort("labelled_on", "case_id", descending=[True, False])


def _marked_otherwise(missed: pl.DataFrame, kind: str, least_iou: float) -> pl.DataFrame:
    """Drops the cases whose marks all agree, as boxes may without being equal."""
    own, answers = np.arange(missed.height), pl.concat([missed["said"], missed["agreed"]])
    _, n_disputed = disputed_marks(kind, answers, own, own + missed.height, least_iou)
    return missed.filter(n_disputed > 0)


def _furthest(labels: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """As `_newest`, for scores, where the standard is the reference or else the others' mean."""
    reference = pl.when(basis="reference").then(pl.col("agreed").cast(pl.Float64, strict=False))
    settled = labels.with_columns(mean=pl.coalesce(reference, "mean").round_sig_figs(6))
    settled = settled.drop_nulls("mean").with_columns(agreed=pl.col("mean").cast(pl.String))
    distance = (_SCORE - pl.col("mean")).abs()
    return settled, settled.filter(distance > 0).sort(-distance, "case_id")


def _correlations(scores: pl.DataFrame, period: str) -> list[Point]:
    start = pl.col("labelled_on").dt.truncate(PERIOD_LENGTHS[period])
    periods = scores.group_by(period_start=start).agg(r=pl.corr(_SCORE, "mean"), n=pl.len())
    defined = periods.filter(pl.col("r").is_finite(), pl.col("n") >= FEWEST_CASES)
    return [Point(day, r, n_cases=n) for day, r, n in defined.sort("period_start").rows()]
