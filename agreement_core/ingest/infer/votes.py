"""Proposes layouts of votes without raters' names: a count for each class, or a list."""

from collections.abc import Iterator

import polars as pl

from agreement_core.ingest.infer.candidate import Candidate, Hints, Layout, Support, listed
from agreement_core.ingest.infer.columns import Profile
from agreement_core.ingest.infer.ids import case_of_rows
from agreement_core.ingest.infer.names import is_named
from agreement_core.support.normalize import fold


def vote_counts(profile: Profile, hints: Hints, names: list[str]) -> Iterator[Candidate]:
    """Yields the table of counts, which shows itself by rows that add up to the same or a total."""
    whole = [n for n in profile.names if all(value.isdecimal() for value in profile.values(n))]
    counts = [n for n in whole if n in names or is_named(n, "derived")]
    counts = list(hints.labels) or [n for n in counts if not is_named(n, "one_rater")]
    if len(counts) < 2 or hints.raters or not {*counts} <= {*whole}:
        return
    table = profile.table.select(pl.col(counts).cast(pl.Float64, strict=False).fill_null(0))
    classes, total = _adding_up(table)
    is_ranking = all(len(set(row)) == len(row) and min(row) == 1 for row in table.head(50).rows())
    is_sure = bool(classes) and not is_ranking and table.height >= 5
    classes = classes or [name for name in counts if not is_named(name, "derived")] or counts
    found = Candidate(
        Hints(Layout.COUNTS),
        f"each row is a case, with the number of votes for each of the classes {listed(classes)}",
        Support.NAMES if is_sure else Support.NONE,
        {"case_id": case_of_rows(profile, counts, hints)},
        {"count_columns": classes},
        used=[*classes, *filter(None, [total])],
    )
    if not is_sure and not _has_zeros(table):
        found.doubt = "its rows do not add up to one number of votes"
    elif len(profile.named("one_rater")) > 1 or any(is_named(n, "derived") for n in classes):
        found.support = Support.NONE  # they only count the labels that other columns hold
    if {*map(fold, classes)} == profile.values(profile.names[0]):
        found.support = Support.NAMES
        found.doubt = "its rows name the classes too, so it counts two raters' pairs of labels"
    yield found


def _has_zeros(table: pl.DataFrame) -> bool:
    """Tells whether numbers are like counts of votes: many rows have a 0, and some exceed 1."""
    has_zero, most = pl.any_horizontal(pl.all() == 0).mean(), pl.max_horizontal(pl.all()).max()
    return bool(table.select((has_zero > 0.3) & (most > 1)).item())


def _adding_up(table: pl.DataFrame) -> tuple[list[str], str | None]:
    """Returns adjacent columns that add up to a constant, or to another column, and that column."""
    names = table.columns
    spans = [
        (a, b)
        for a in range(min(3, len(names)))
        for b in range(max(a + 2, len(names) - 3), len(names) + 1)
    ]
    for start, end in sorted(spans, key=lambda span: span[0] - span[1]):
        parts = names[start:end]
        sums = table.select(pl.sum_horizontal(parts)).to_series()
        totals = [n for n in names if n not in parts and (table[n] == sums).all()]
        if any(table[name].n_unique() == 1 and table[name][0] for name in parts):
            continue
        # Raters' grades add up to a total too, but then no case has most of them at zero.
        is_sum = any(is_named(n, "label") or n.lower().startswith("sum") for n in totals)
        if totals and not is_sum and _has_zeros(table[parts]):
            return parts, totals[0]
        if sums.n_unique() == 1 and sums[0] > 1:
            return parts, None
    return [], None


def vote_lists(profile: Profile, hints: Hints) -> Iterator[Candidate]:
    """Yields a candidate for each column of lists in which labels repeat, so they are no sets."""
    for name in hints.labels or profile.names:
        is_flat = not profile.is_nested(name) and profile.is_categorical(name)
        if is_flat and profile.lists_votes(name) and not hints.raters:
            is_plain = is_named(name, "label", "aspect") and not is_named(name, "derived")
            yield Candidate(
                Hints(Layout.VOTES, labels=(name,)),
                f"each row is a case, and {name} lists the votes of raters without names",
                Support.VALUES if is_plain else Support.NONE,
                {"case_id": case_of_rows(profile, [name], hints), "label": name},
                {"explode": [name], "anonymous": True},
                used=[name],
            )
