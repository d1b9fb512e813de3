"""The stage that takes votes from raters under review, and gives them back."""

import datetime as dt
from collections.abc import Iterable

from agreement_core.config import Config
from agreement_core.config.raters import published_names
from agreement_core.engine.align.roster import Period
from agreement_core.engine.dictionary import QUESTION, RATER, Dictionary
from agreement_core.pipeline.incremental import Recount, align_touched
from agreement_core.pipeline.run import Run
from agreement_core.reviews.queue import Queue
from agreement_core.reviews.review import Cause, Review, State
from agreement_core.store import cases, votes
from agreement_core.support.normalize import fold
from agreement_core.support.text import counted


def withhold(run: Run, recount: Recount) -> str:
    """Brings the cases' labels in line with the reviews. No count changes, as votes are in none."""
    ledger = run.ledger
    periods = reviewed_work(Queue(ledger).reviews, run.config, ledger.dictionary)
    if not (changed := set(periods) ^ set(votes.reviewed_work(ledger))):
        return "The reviews take the same votes as before."
    votes.save_reviewed_work(ledger, periods)
    votes.touch_work(ledger, changed)
    cases.drop_touched(ledger)
    n_cases = align_touched(ledger, run.config, recount.state, run.run_id, run.progress)
    votes.undo_label_history(ledger, run.run_id)
    cases.record_case_labels(ledger, run.run_id)
    cases.clear_touched(ledger)
    return (
        f"Counted the votes on {counted(n_cases, 'case')} again, as their raters' reviews changed."
    )


def reviewed_work(
    reviews: Iterable[Review], config: Config, dictionary: Dictionary
) -> list[Period]:
    """Returns the work that `rater` reviews cover, from their first day until they closed."""
    periods: list[tuple[Period, bool]] = []
    rings: list[set[tuple[int, int]]] = []
    published = published_names(config.raters)  # a name may have become an alias since
    for review in filter(_takes_votes, reviews):
        question = dictionary.number(QUESTION, review.question)
        days = review.since or dt.date.min, review.closed_on or dt.date.max
        names = (published.get(fold(n), n) for n in (review.subject.name, *review.partners))
        raters = [dictionary.number(RATER, name) for name in names]
        periods += [(Period(rater, *days, question), bool(review.partners)) for rater in raters]
        if review.partners:  # whoever copies one of a pair joins their ring
            ring = {(question, rater) for rater in raters}
            ring = ring.union(*(other for other in rings if other & ring))
            rings = [*(other for other in rings if not other & ring), ring]
    ring_of = {member: min(ring)[1] for ring in rings for member in ring}
    return [
        each._replace(ring=ring_of[each.question or 0, each.rater]) if is_copy else each
        for each, is_copy in periods
    ]


def _takes_votes(review: Review) -> bool:
    is_upheld = review.takes_votes and review.state is not State.DISMISSED
    return review.cause is Cause.RATER and (review.is_live or is_upheld)
