"""Keeps `judge_trend` up to date, for the same periods as the trend among people."""

import datetime as dt
from collections.abc import Collection, Mapping
from dataclasses import replace

from agreement_core.engine.align.scopes import Scope
from agreement_core.engine.decode import name_terms
from agreement_core.engine.score.judge_tables import score_judge_trend
from agreement_core.engine.score.marks_scores import judge_trend_rows
from agreement_core.model.counts import Counts
from agreement_core.pipeline.run import Run
from agreement_core.pipeline.scope_tables import keyed
from agreement_core.store import judge_trend, published


class JudgeTrend:
    def __init__(self, run: Run, scopes: Collection[Scope]) -> None:
        self.run = run
        self._had_rows = judge_trend.carry_over(run.ledger, scopes, run.run_id)

    def restate(
        self,
        scope: Scope,
        counts: Counts,
        starts: list[dt.date] | None,
        respelled: Mapping[str, str],
    ) -> None:
        """Scores a scope again for the periods that begin on `starts`, or for all."""
        run, ledger = self.run, self.run.ledger
        if self._had_rows:
            judge_trend.delete_periods(ledger, scope, starts)
        if counts.judged.is_empty():
            return
        periods = judge_trend.load_periods(ledger, scope, run.config.trend, starts)
        judged = name_terms(periods, ledger.dictionary, respelled)
        if counts.scale.has_marks:
            sums = judge_trend.load_periods(ledger, scope, run.config.trend, starts, "sums")
            named = name_terms(sums, ledger.dictionary).filter(comparison="independent")
            rows = judge_trend_rows(replace(counts, judged=judged, sums=named))
        else:
            rows = score_judge_trend(replace(counts, judged=judged))
        published.add_rows(
            ledger, "judge_trend", keyed("judge_trend", rows, counts, run.run_id, run.as_of)
        )
