"""Scoring: turns a question's summed counts into the rows of the result tables."""

from agreement_core.engine.score.headlines import headline, score_trend, trend_needs_pairs
from agreement_core.engine.score.scores import score
from agreement_core.engine.score.tables import Scores
from agreement_core.model.counts import Counts

__all__ = ["Counts", "Scores", "headline", "score", "score_trend", "trend_needs_pairs"]
