"""Finds the cases on which one rater's first label is not the agreed one."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from agreement_core.config import Config
from agreement_core.engine.marks.published import disputed_marks
from agreement_core.model.scales import SCALES
from agreement_core.present.report.charts import Point
from agreement_core.reviews.disputed import added_columns
from agreement_core.store.results import ResultsFile

FEWEST_CASES = 5  # of a period, for it to be a point of a line
_MOST_CASES = 50
_MOST_MIX_UPS = 5
_UNIT = ["question", "case_id", "case_version", "rubric_version"]
_SCORE = pl.col("said").cast(pl.Float64, strict=False)
# A control case is left out: its answer must stay secret, or it could not be used again.
_OWN_LABELS = f"""
    WITH own AS (
        FROM labels WHERE rater = $rater AND role = 'independent' AND status = 'counted'
    ), others AS (
        SELECT {", ".join(_UNIT)}, bool_or(role = 'gold') AS is_control,
            avg(TRY_CAST(label AS DOUBLE)) FILTER (is_vote AND rater <> $rater) AS mean
        FROM labels SEMI JOIN own USING ({", ".join(_UNIT)}) GROUP BY ALL
    )
    SELECT {", ".join(_UNIT)}, labelled_on, date_trunc($period, labelled_on)::DATE AS period_start,
        own.label AS said, settled.label AS agreed, basis, mean
    FROM own JOIN others USING ({", ".join(_UNIT)})
        JOIN case_labels AS settled USING ({", ".join(_UNIT)})
    WHERE NOT is_control"""


class Misses(NamedTuple):
    """One question's misses. For continuous scores, they are the furthest from the others'."""

    n_settled: int  # the rater's cases that have an agreed label
    n_open: int  # and those that are disputed and have none
    total: int
    mix_ups: list[tuple[str, str, int]]  # what they said, the agreed label, and how often
    cases: list[dict[str, Any]]  # the newest or furthest, each with its `shown` texts
    are_scores: bool
    correlations: list[Point]  # of scores with the standard, in each period


def misses(
    results: ResultsFile, rater: str, questions: pl.DataFrame, config: Config
) -> dict[str, Misses]:
    """Returns the misses by question."""
    own = results.sql(_OWN_LABELS, rater=rater, period=config.trend)
    _, shown = added_columns(results, config)
    disputes = results.sql("FROM disagreements WHERE map_contains(labels, $rater)", rater=rater)
    texts = disputes.select(*_UNIT, shown=pl.concat_list(pl.lit(None, pl.String), *shown))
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
        listed = missed.head(_MOST_CASES).join(texts, _UNIT, "left", maintain_order="left")
        found[question["question"]] = Misses(
            settled.height,
            labels.filter(pl.col("basis").is_in(["unresolved", "mean"])).height,
            missed.height,
            counts.sort(-pl.col("len").cast(int), "said", "agreed").head(_MOST_MIX_UPS).rows(),
            listed.with_columns(pl.col("shown").list.filter(pl.element() != "(mixed)")).to_dicts(),
            are_scores,
            _correlations(settled) if are_scores else [],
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


def _correlations(scores: pl.DataFrame) -> list[Point]:
    periods = scores.group_by("period_start").agg(r=pl.corr(_SCORE, "mean"), n=pl.len())
    defined = periods.filter(pl.col("r").is_finite(), pl.col("n") >= FEWEST_CASES)
    return [Point(day, r, n_cases=n) for day, r, n in defined.sort("period_start").rows()]
