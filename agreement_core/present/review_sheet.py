"""All that a person needs to judge one review, as text for any medium."""

import polars as pl

from agreement_core.present.sections import Block, Section
from agreement_core.reviews.disputed import ReviewedCases
from agreement_core.reviews.export import first_pass
from agreement_core.reviews.review import LIVE, Cause
from agreement_core.support.text import counted

_MOST_CONFUSIONS = 5
_MOST_CASES = 10
_TEXT_WIDTH = 100


def review_sheet(cases: ReviewedCases, where: str) -> Section:
    """Lays out one review. `where` is the options that led to this store, for its commands."""
    review = cases.review
    rubric = f", rubric {review['rubric_version']}" if review["rubric_version"] else ""
    title = (
        f"Review {review['review_id']} ({review['state']}): {review['cause']} "
        f"in question {review['question']}{rubric}"
    )
    blocks = [*_disputes(cases), _history(cases), _next_steps(cases, where)]
    if review["n_baseline"]:
        before = f"{counted(review['n_baseline'], 'case')} before {review['first_day']}"
        blocks.insert(0, Block("Baseline", [(before,)]))
    return Section(title, review["description"], [block for block in blocks if block.rows])


def _disputes(cases: ReviewedCases) -> list[Block]:
    if cases.review["cause"] == Cause.COVERAGE_DROP or cases.disputed.is_empty():
        return []
    rater = cases.review["rater"]
    confusions: list[tuple[str, ...]] = [
        (
            f"{rater} gave '{one}', another '{other}'" if rater else f"'{one}' and '{other}'",
            counted(n, "case"),
        )
        for one, other, n in cases.confusions().head(_MOST_CONFUSIONS).iter_rows()
    ]
    unread_first = cases.disputed.sort(pl.col("basis") == "reference", maintain_order=True)
    filled = [name for name in cases.shown_columns if unread_first[name].count()]
    shown = unread_first.head(_MOST_CASES).select("case_id", first_pass(cases.has_sets), *filled)
    examples = [
        (case_id, labels, *(_shortened(text) for text in texts))
        for case_id, labels, *texts in shown.iter_rows()
    ]
    total = counted(cases.disputed.height, "disputed case")
    if n_settled := cases.disputed.filter(basis="reference").height:
        total += f" ({n_settled:,} adjudicated)"
    return [Block("Most confused", confusions), Block(f"To read, of {total}", examples)]


def _history(cases: ReviewedCases) -> Block:
    events = cases.results.sql(
        """SELECT strftime(changed_at, '%Y-%m-%d %H:%M UTC'), state, changed_by, coalesce(note, '')
        FROM review_events WHERE review_id = $id ORDER BY changed_at""",
        id=cases.review["review_id"],
    )
    # An empty last column would make the terminal fold the first.
    return Block("History", [tuple(filter(None, row)) for row in events.rows()])


def _next_steps(cases: ReviewedCases, where: str) -> Block:
    number = f"{cases.review['review_id']}{where}"
    steps: list[tuple[str, ...]] = [
        (f"agreement reviews export {number} --out FILE", "to have the cases adjudicated"),
        (f"agreement reviews resolve {number} --note TEXT", "once the cause is fixed"),
        (f"agreement reviews dismiss {number} --note TEXT", "to accept the new level"),
    ]
    if cases.review["state"] in LIVE:
        return Block("Next", steps)
    # A resolved review keeps its rows there only while its floor is breached.
    is_under_floor = (
        cases.review["review_id"] in cases.results.sql("FROM review_slices")["review_id"]
    )
    return Block("Next", steps[-1:] * is_under_floor)


def _shortened(text: str | None) -> str:
    line = " ".join((text or "").split())
    return line if len(line) <= _TEXT_WIDTH else f"{line[:_TEXT_WIDTH]}…"
