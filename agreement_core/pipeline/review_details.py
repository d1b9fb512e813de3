"""The stage that publishes each review's days, the place of its fall, and its cases to read."""

import datetime as dt
from functools import cached_property
from typing import TYPE_CHECKING

from agreement_core.config import Config
from agreement_core.diagnose.compared import searched
from agreement_core.diagnose.privacy import MOST_VALUES, Privacy, chosen
from agreement_core.pipeline.review import last_rubric, review_windows
from agreement_core.pipeline.run import Work
from agreement_core.reviews.queue import Queue
from agreement_core.reviews.review import Review
from agreement_core.reviews.window import Window
from agreement_core.store.alignment import AlignmentState
from agreement_core.store.attributes import attribute_columns, many_valued
from agreement_core.store.fingerprints import Fingerprint, Fingerprints, digest
from agreement_core.store.ledger import Ledger
from agreement_core.store.published import add_rows, delete_rows

if TYPE_CHECKING:
    from agreement_core.reviews.watch import Watch

_FOLLOWED = dt.timedelta(days=14)  # after its last day, to show whether a remedy worked


def detail_reviews(
    ledger: Ledger, config: Config, state: AlignmentState, run_id: int, anew: bool = False
) -> Work:
    """Brings `review_days`, `review_cases` and the reviews' latest figures up to date."""
    queue, stale = Queue(ledger), {}
    if not (reviews := [review for review in queue.reviews if review.since]):
        return Work("Detailed", "review", {}, 0)
    fingerprints = Fingerprints(ledger, "review_details")
    writer = _Writer(ledger, config, review_windows(ledger, config, state, run_id))
    for review in reviews:
        window = writer.window_of(review)
        counts = window and _version(review, window, state)
        if anew:
            fingerprints.discard(review.review_id)
        now = Fingerprint(config.digest(), digest(review.until, counts))
        if reason := fingerprints.renew(review.review_id, now):
            stale[f"review {review.review_id}"] = reason
            writer.replace(review)
    fingerprints.save(review.review_id for review in reviews)
    queue.save()
    return Work("Detailed", "review", stale, len(reviews))


class _Writer:
    """Replaces what is published of each review, and shares the reading among them."""

    def __init__(self, ledger: Ledger, config: Config, windows: list[Window]) -> None:
        self.ledger, self.config, self.windows = ledger, config, windows
        self._watches: dict[Window, Watch] = {}

    def window_of(self, review: Review) -> Window | None:
        own = (each for each in self.windows if review.is_about(each.question, each.rubric_version))
        return next(own, None)

    def replace(self, review: Review) -> None:
        # These bring SciPy, which a still night spares.
        from agreement_core.reviews.details import Details
        from agreement_core.reviews.watch import Watch

        review.latest = review.n_latest = review.situation = review.predicate = None
        for table in ("review_days", "review_cases"):
            delete_rows(self.ledger, table, review_id=review.review_id)
        if (window := self.window_of(review)) is None:
            return
        last = last_rubric(window, self.windows)
        if review.until and not _is_followed(review, window):
            window = window.ending(review.until + _FOLLOWED)
        if (line := self._watches.setdefault(window, Watch(window, 1)).line(review)) is None:
            return
        details = Details(window, review, line, last)
        review.latest, review.n_latest = details.latest()
        if fall := details.fall(self._privacy):
            review.situation, review.predicate = details.placed(fall)
        tables = {"review_days": details.days(), "review_cases": details.cases(fall)}
        for table, rows in tables.items():
            add_rows(self.ledger, table, [row | {"review_id": review.review_id} for row in rows])

    @cached_property
    def _privacy(self) -> Privacy:
        names = searched(attribute_columns(self.ledger))
        guarded = [name for name in names if name not in chosen(self.config)]
        return Privacy(self.config, many_valued(self.ledger, guarded, MOST_VALUES))


def _version(review: Review, window: Window, state: AlignmentState) -> str:
    """Returns a text that changes whenever the counts behind a review's details do."""
    if not _is_followed(review, window):
        return ""
    if review.subject in window.raters:  # who often gets no more work, while the question does
        own = window.daily.by_rater.filter(rater=window.raters[review.subject])
        return digest(own.sort(own.columns).rows())
    return state.versions[window.scope]


def _is_followed(review: Review, window: Window) -> bool:
    """Returns whether new labels can still change what is shown of a review."""
    return not (review.until and len(window.days) and window.days[-1] > review.until + _FOLLOWED)
