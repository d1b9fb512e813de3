"""Gathers every published number of a question on spans or boxes."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from agreement_core.engine.score.among_raters import FEWEST_SHARED_CASES, AmongRaters
from agreement_core.engine.score.anonymous import are_anonymous
from agreement_core.engine.score.grouping import WHOLE_POPULATION, keys_of
from agreement_core.engine.score.judge_tables import beside, concerns, with_limits
from agreement_core.engine.score.judges import alt_test_rows, beside_people, model_rows
from agreement_core.engine.score.marks import Pooled, Summed, f1_of_pairs
from agreement_core.engine.score.tables import RATERS, SLICE, Scores, conform
from agreement_core.model.coefficients import Rows
from agreement_core.model.counts import FEW_RATERS, Counts
from agreement_core.model.marks import Figure as F
from agreement_core.model.marks import View
from agreement_core.stats import alt_test
from agreement_core.stats.moments import difference

_STANDARDS = {"humans": View.PEOPLE, "reference": View.REFERENCE}
_BOTH_ON = {"humans": View.BOTH_ON_PEOPLE, "reference": View.BOTH_ON_REFERENCE}
_OF_MODEL = ["model", "slice_name", "slice_value"]


def score_marks(counts: Counts, first_pass: AmongRaters) -> Scores:
    """Returns the result rows of one question and rubric version, except for the trends."""
    scale, rows = counts.scale, counts.sums.filter("is_latest")
    pooled = Pooled(scale, rows, counts.slices.sort(*SLICE))
    rows = rows.filter(comparison="independent")
    metrics = [*pooled.metrics(scale.measures(Rows.POOLED)), *_against_standards(counts, rows)]
    if len(counts.raters) > 2 and not are_anonymous(counts.raters):
        metrics.append(_of_pairs(counts))
    of_models = dict(_judge_tables(counts, rows)) if len(counts.judged) else {}
    return Scores(
        metrics=conform(metrics, "metrics"),
        confusion=conform([], "confusion"),
        workings=conform([], "workings"),
        summary=conform([pooled.headlines().filter(comparison="independent")], "summary_history"),
        marks=conform([pooled.splits()], "marks"),
        first_pass=first_pass,
        judges=of_models.pop("judges", conform([], "judges")),
        judge_tests=of_models.pop("judge_tests", conform([], "judge_tests")),
        of_models=of_models,
    )


def _of_pairs(counts: Counts) -> pl.DataFrame:
    """Returns each pair's F1 on all cases. Among many raters, a pair must share enough of them."""
    found = f1_of_pairs(counts.scale, counts.sums.filter(view=View.PAIR), RATERS)
    fewest = FEWEST_SHARED_CASES if len(counts.raters) > FEW_RATERS else 0
    return found.filter(pl.col("n_cases") >= fewest)


def _against_standards(counts: Counts, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Yields F1, precision and recall of each rater and model against each standard."""
    nameless = counts.raters if are_anonymous(counts.raters) else []
    for name, view in _STANDARDS.items():
        own = rows.filter(~pl.col("rater").is_in(nameless), view=view).with_columns(
            comparison=pl.lit("model" if view is View.PEOPLE else name),
            rater_a="rater",
            rater_b=pl.lit(name),
        )
        if own.height:
            whole = Summed.of(own, keys_of(own, *SLICE, *RATERS))
            for groups in (whole, whole.by_class(own)[0]):
                yield from map(groups.rows, counts.scale.measures(Rows.STANDARD))


def judge_trend_rows(counts: Counts) -> pl.DataFrame:
    """Returns the rows of `judge_trend`, given `judged` and `sums` with `period_start`."""
    frames = [_with_standard(counts, counts.sums, name, "period_start")[1] for name in _STANDARDS]
    return conform(frames, "judge_trend")


def _with_standard(
    counts: Counts, rows: pl.DataFrame, name: str, *more: str
) -> tuple[Summed, pl.DataFrame]:
    """Returns a group for each model and slice that met a standard, and its F1 with that."""
    met = counts.judged.drop_nulls("pattern" if name == "humans" else "reference")
    blanks = pl.col("n").filter(pl.col("calls").is_null()).sum()
    found = met.group_by(*_OF_MODEL, *more).agg(n_missing=blanks).sort(*_OF_MODEL, *more)
    groups = _of_models(rows, _STANDARDS[name], found.drop("n_missing"))
    scored = groups.rows(counts.scale.headline(0))
    return groups, scored.with_columns(found["n_missing"], against=pl.lit(name))


def _of_models(rows: pl.DataFrame, view: View, keys: pl.DataFrame) -> Summed:
    own = rows.filter(view=view).with_columns(model="rater")
    return Summed.of(own.join(keys, keys.columns, "semi"), keys)


@np.errstate(divide="ignore", invalid="ignore")
def _judge_scores(counts: Counts, rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """Returns the rows of `judge_scores`. F1 stands where other scales have kappa and alpha."""
    groups, scored = _with_standard(counts, rows, name)
    panels = _of_models(rows if name == "humans" else rows.clear(), View.PANEL, groups.keys)
    sums, model, people = panels.sums, (F.AGREED, F.MARKS), (F.PEERS_AGREED, F.PEERS_MARKS)
    gap = difference(sums, model, people, sums.units(F.MARKED))
    f1 = groups.numbers(counts.scale.headline(0))
    places = groups.keys.with_row_index().select(
        pl.col("index").filter(WHOLE_POPULATION).first().over("model")
    )
    whole = places.to_series().to_numpy().astype(np.int64)
    n_with_two = np.rint(panels.n_cases).astype(np.int64)
    return beside(
        scored,
        by_verdict=False,
        n_with_two=n_with_two,
        judge_kappa=sums.total(F.AGREED) / sums.total(F.MARKS),
        human_alpha=sums.total(F.PEERS_AGREED) / sums.total(F.PEERS_MARKS),
        **with_limits("difference", gap),
        concern=concerns(whole, scored["n_cases"].to_numpy(), n_with_two, f1, f1, gap),
    )


def _judge_tables(counts: Counts, rows: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    scores = conform([_judge_scores(counts, rows, name) for name in _STANDARDS], "judge_scores")
    yield "judge_scores", scores
    yield "corrected_rates_history", conform([], "corrected_rates_history")  # of classes only
    compared = [
        beside(
            _comparison(rows.filter(view=view)), against=name, weights=counts.scale.rater_weights
        )
        for name, view in _BOTH_ON.items()
    ]
    yield "judge_comparisons", conform(compared, "judge_comparisons")
    gaps = scores.with_columns(is_gap_weighted="weighted")
    judges = beside_people(model_rows(counts), [gaps])
    held_out = rows.filter(view=View.HELD_OUT)
    held_out = held_out.clear() if are_anonymous(counts.raters) else held_out
    outcomes, tests = zip(
        *(_alt_test(counts, held_out, name) for name in judges["model"]), strict=True
    )
    yield "judges", conform([judges.hstack(pl.concat(outcomes))], "judges")
    yield "judge_tests", conform(list(tests), "judge_tests")


@np.errstate(divide="ignore", invalid="ignore")
def _comparison(rows: pl.DataFrame) -> pl.DataFrame:
    """Returns each two models' F1 on the cases that both labelled, and the difference."""
    rows = rows.filter(pl.col("model") < pl.col("rater")).rename(
        {"model": "model_a", "rater": "model_b"}
    )
    pairs = Summed.of(rows, keys_of(rows, "model_a", "model_b"))
    sums, b, a = pairs.sums, (F.AGREED, F.MARKS), (F.PEERS_AGREED, F.PEERS_MARKS)
    gap = difference(sums, b, a, sums.units(F.MARKED))
    return beside(
        pairs.keys,
        kappa_a=sums.total(a[0]) / sums.total(a[1]),
        kappa_b=sums.total(b[0]) / sums.total(b[1]),
        difference=gap.value,
        ci_low=gap.low,
        ci_high=gap.high,
        weighted=sums.is_weighted,
        **pairs.counts(
            n_cases={F.CASES: 1}, n_fixed={F.FIXED: 1}, n_broken={F.BROKEN: 1}
        ).to_dict(),
    )


def _alt_test(counts: Counts, rows: pl.DataFrame, model: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Runs the alternative annotator test. A model that marks nothing is the one to beat."""
    rows, margin = rows.filter(model=model), counts.settings.judge_margin
    people = Summed.of(rows, keys_of(rows, "rater"))
    count = people.sums.count
    judge = alt_test.decide(count(F.CASES), count(F.WINS), count(F.LOSSES), margin)
    blank = alt_test.decide(count(F.CASES), count(F.BLANK_WINS), count(F.BLANK_LOSSES), margin)
    return alt_test_rows(model, people.keys["rater"], judge, blank, margin)
