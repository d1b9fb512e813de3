"""All that a person needs to judge one review, as text for any medium."""

import datetime as dt
from typing import Any

import polars as pl

from agreement_core.present.sections import Block, Section
from agreement_core.reviews.describe import figure
from agreement_core.reviews.disputed import ReviewedCases, disputes_of, first_pass
from agreement_core.reviews.review import LIVE, Cause
from agreement_core.support.text import counted

_MOST_CONFUSIONS = 5
_MOST_CASES = 10
_TEXT_WIDTH = 100
_DAYS_BEFORE, _DAYS_AT_EACH_END = 5, 5
_BAR_WIDTH = 20


def review_sheet(cases: ReviewedCases, where: str) -> Section:
    """Lays out one review. `where` is the options that led to this store, for its commands."""
    review = cases.review
    rubric = f", rubric {review['rubric_version']}" if review["rubric_version"] else ""
    title = (
        f"Review {review['review_id']} ({review['state']}): {review['cause']} "
        f"in question {review['question']}{rubric}"
    )
    blocks = [_figures(review), _days(cases), _confusions(cases), _to_read(cases)]
    blocks += [_history(cases), _next_steps(cases, where)]
    return Section(title, review["description"], [block for block in blocks if block.rows])


def _figures(review: dict[str, Any]) -> Block:
    is_floor = review["cause"] == Cause.BELOW_FLOOR
    has_no_past = review["flag"] or (
        review["cause"] == Cause.WEAK_START and review["slice_name"] != "all"
    )
    names = {
        "baseline": (
            "Floor" if is_floor else "The others" if has_no_past else "Before",
            "n_baseline",
        ),
        "recent": (f"When it opened, on {review['opened_on']}", "n_cases"),
        "latest": ("Now" if is_floor else "On its latest days", "n_latest"),
    }
    rows = [
        (name, figure(review[value], review["metric"]), *_cases(review[n]))
        for value, (name, n) in names.items()
        if review[value] is not None or review[n]
    ]
    return Block("Figures", rows)


def _cases(n: int | None) -> list[str]:
    return [counted(n, "case")] if n else []


def _days(cases: ReviewedCases) -> Block:
    """Lists the last days before the review and its own last days, each with a bar."""
    review = cases.review
    days = cases.results.sql(
        "FROM review_days WHERE review_id = $id ORDER BY day", id=review["review_id"]
    )
    is_before = pl.col("day") < (review["first_day"] or dt.date.min)
    before, since = days.filter(is_before).tail(_DAYS_BEFORE), days.remove(is_before)
    rows: list[tuple[str, ...]] = []
    for day, value, n_cases in pl.concat([before, since])["day", "value", "n_cases"].iter_rows():
        bar = "#" * round(_BAR_WIDTH * max(value or 0, 0))
        mark = {review["first_day"]: " first day", review["last_day"]: " last day"}.get(day, "")
        rows.append(
            (
                str(day),
                figure(value, review["metric"]),
                counted(n_cases, "case"),
                f"{bar:.<{_BAR_WIDTH}}{mark}",
            )
        )
    if (skipped := since.height - 2 * _DAYS_AT_EACH_END) > 1:
        first = before.height + _DAYS_AT_EACH_END
        rows[first : first + skipped] = [("…", "", f"{skipped:,} more days", "see review_days")]
    return Block("By day", rows)


def _confusions(cases: ReviewedCases) -> Block:
    rater, rows = cases.review["rater"], list[tuple[str, ...]]()
    if cases.has_disputes and not cases.has_marks:
        for one, other, n in cases.confusions().head(_MOST_CONFUSIONS).iter_rows():
            pair = f"{rater} gave '{one}', another '{other}'" if rater else f"'{one}' and '{other}'"
            rows.append((pair, counted(n, "case")))
    return Block("Most confused", rows)


def _to_read(cases: ReviewedCases) -> Block:
    """Lists the cases from the fall. A floor has no days, so it gets its newest disputes."""
    shown, title = cases.examples(), "To read"
    if cases.has_disputes:
        title += f", of {counted(cases.disputed.height, 'disputed case')}"
        if n_settled := cases.disputed.filter(basis="reference").height:
            title += f" ({n_settled:,} adjudicated)"
        if shown.is_empty():
            unread_first = cases.disputed.sort(pl.col("basis") == "reference", maintain_order=True)
            shown = unread_first.head(_MOST_CASES).with_columns(
                first_pass(cases.has_sets).alias("labels")
            )
    texts = [
        text for text in disputes_of(cases.results, shown)[cases.columns.shown] if text.count()
    ]
    rows: list[tuple[str, ...]] = [
        (case_id, labels, *map(_shortened, own))
        for case_id, labels, *own in zip(shown["case_id"], shown["labels"], *texts, strict=True)
    ]
    return Block(title, rows)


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
    if not cases.has_disputes:
        del steps[0]
    if cases.review["state"] in LIVE:
        return Block("Next", steps)
    if cases.review["n_unchecked"]:
        return Block("Next", steps[:-2])
    # A resolved review keeps its rows there only while its floor is breached.
    is_under_floor = (
        cases.review["review_id"] in cases.results.sql("FROM review_slices")["review_id"]
    )
    return Block("Next", steps[-1:] * is_under_floor)


def _shortened(text: str | None) -> str:
    line = " ".join((text or "").split())
    return line if len(line) <= _TEXT_WIDTH else f"{line[:_TEXT_WIDTH]}…"
