"""From summed counts to the frames that are published."""

from agreement_core.scoring.counts import Counts
from agreement_core.scoring.headlines import headline, score_trend
from agreement_core.scoring.scores import score
from agreement_core.scoring.tables import Scores

__all__ = ["Counts", "Scores", "headline", "score", "score_trend"]
