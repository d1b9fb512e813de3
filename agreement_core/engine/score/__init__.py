"""From summed counts to the frames that are published."""

from agreement_core.engine.score.headlines import headline, score_trend
from agreement_core.engine.score.scores import score
from agreement_core.engine.score.tables import Scores
from agreement_core.model.counts import Counts

__all__ = ["Counts", "Scores", "headline", "score", "score_trend"]
