"""The definitions of docs/spans.md in plain Python, by brute force, and answers to try them on.

A mark here is `(region, class)`, where a region is `(start, end)` or `(x, y, width, height)`.
"""

import json
from collections import Counter
from itertools import combinations

import polars as pl
from hypothesis import strategies as st

FIELDS = {"spans": ("start", "end"), "boxes": ("x", "y", "width", "height")}
OUTCOMES = ("n_agreed", "n_boundary", "n_class")

_small = st.integers(0, 5)
_size = st.integers(1, 4)
_regions = {
    "spans": st.tuples(_small, _size).map(lambda pair: (pair[0], pair[0] + pair[1])),
    "boxes": st.tuples(_small, st.integers(0, 1), _size, st.integers(1, 2)),
}


def answers(kind, most=5):
    """Marks on a small grid, so that most of them overlap and many IoUs are equal."""
    return st.lists(st.tuples(_regions[kind], st.sampled_from("AAB")), max_size=most)


def cases(kind):
    """Each case is a list of answers, one for each rater."""
    return st.lists(st.lists(answers(kind, 4), min_size=2, max_size=4), min_size=1, max_size=5)


def cell(kind, marks):
    return json.dumps([{**dict(zip(FIELDS[kind], r, strict=True)), "label": c} for r, c in marks])


def table(kind, cases, text=None):
    rows = [
        (f"c{case}", f"r{rater}", cell(kind, marks), text)
        for case, panel in enumerate(cases)
        for rater, marks in enumerate(panel)
    ]
    schema = dict.fromkeys(["case_id", "rater", "label", "text"], pl.String)
    return pl.DataFrame(rows, schema, orient="row")


def _cells(region):
    if len(region) == 2:
        return set(range(*region))
    x, y, width, height = region
    return {(i, j) for i in range(x, x + width) for j in range(y, y + height)}


def iou(one, other):
    a, b = _cells(one), _cells(other)
    return round(len(a & b) / len(a | b), 9)


def best_matching(links):
    """Tries every matching. The largest wins, and among those the one with the earliest links."""

    def every(rest):
        if not rest:
            yield []
            return
        (i, j), *later = rest
        for tail in every([(a, b) for a, b in later if a != i and b != j]):
            yield [(i, j), *tail]
        yield from every(later)

    return max(every(links), key=len)  # `max` keeps the first, and they come in order


def pairs(one, other, threshold=0.5):
    """Returns `(outcome, mark, mark)` for each pair that two answers have."""
    one, other = sorted([sorted(set(one)), sorted(set(other))])
    found, free = [], {(i, j) for i in range(len(one)) for j in range(len(other))}
    for outcome in OUTCOMES:
        links = []
        for i, j in free:
            (a, ours), (b, theirs) = one[i], other[j]
            agreed, near = (1, 1e-9) if len(a) == 2 else (threshold, 0.1)
            least = agreed if outcome == "n_agreed" else near
            if (ours != theirs) == (outcome == "n_class") and iou(a, b) >= least:
                links.append((-iou(a, b), i, j))
        for i, j in best_matching([link[1:] for link in sorted(links)]):
            found.append((outcome, one[i], other[j]))
            free = {(a, b) for a, b in free if a != i and b != j}
    return found


def split(cases, threshold=0.5):
    """Returns the counts of the table `marks` by class and column, and the agreed pairs' IoUs."""
    counts, ious = Counter(), []
    for one, other in (couple for panel in cases for couple in combinations(panel, 2)):
        outcomes = [("n_marks", mark) for mark in (*set(one), *set(other))]
        for outcome, a, b in pairs(one, other, threshold):
            outcomes += [(outcome, a), (outcome, b)]
            ious += [iou(a[0], b[0])] * (outcome == "n_agreed")
        counts.update((name, column) for column, (_, klass) in outcomes for name in (klass, None))
    return counts, ious
