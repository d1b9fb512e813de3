"""Finds one person under two names, who agrees with themselves and so lifts every number.

Careful raters agree too, so agreement alone must be nearly perfect, over many cases and all of
both names' work, while others differ from them. Fewer cases do where something else points the same
way. Any other excess of agreement is left to the `copy` flag of the diagnosis.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import polars as pl

from agreement_core.checks.evidence import ENOUGH_CASES, RunEvidence
from agreement_core.checks.likeness import are_alike_names
from agreement_core.model.notes import Note
from agreement_core.support.normalize import fold
from agreement_core.support.text import counted
from agreement_core.support.toml import section, toml_string

_MANY_CASES = 100  # more than the few dozen on which two people may well agree perfectly
_NEARLY_ALL = 0.95  # of a rater's work
_MOST_DIFFERENT = 0.02  # of the shared labels
_TIMES_FEWER = 10  # their differences, against those that others have with them
_FEWEST_EXPECTED = 5  # differences, if they differed as others do
_MOST_PAIRS = 50


def two_names(run: RunEvidence) -> Iterator[Note]:
    copies = _identical_files(run)
    for pair in _close_pairs(run).iter_rows(named=True):
        a, b = pair["rater_a"], pair["rater_b"]
        files = copies.get(frozenset({fold(a), fold(b)}))
        if not (sign := _sign(run, pair, files)):
            continue
        kept, alias = sorted([a, b], key=lambda name: (len(name), name))
        remedy = f"set aliases = [{toml_string(alias)}] under {section('raters', kept)}"
        if files:
            remedy = f"give the source exclude = [{toml_string(files[1])}], or {remedy}"
        yield Note.blocker(
            "same_person",
            f"'{a}' and '{b}' look like one person, who then agrees with themselves: they differ "
            f"on {pair['n_differ']:,} of {counted(pair['n'], 'shared label')}, and {sign}. If so, "
            f"{remedy}.",
            a,
            b,
        )


def _sign(run: RunEvidence, pair: dict[str, Any], files: list[str] | None) -> str | None:
    """Returns what shows that a pair who hardly differ are one person, if anything does."""
    a, b, n, n_differ = (pair[key] for key in ("rater_a", "rater_b", "n", "n_differ"))
    is_many, are_alike = pair["n_cases"] >= _MANY_CASES, are_alike_names(a, b)
    expected = n * pair["rate"]
    stands_out = expected >= max(_FEWEST_EXPECTED, _TIMES_FEWER * n_differ)
    if files and (is_many or stands_out or are_alike):
        return f"the files '{files[0]}' and '{files[1]}' are identical"
    both = _side_by_side(run, a, b)
    n_boxed, n_same = _same_boxes(both)
    stands_out &= 2 * n_same >= n_boxed  # boxes count as agreeing when they merely overlap
    covered = [name for name in (a, b) if n >= _NEARLY_ALL * run.people[name]]
    rest = f"others differ from them on {pair['rate']:.0%}"
    if stands_out and len(covered) == 2 and is_many:
        return f"that is nearly all of each one's work, while {rest}"
    if _share_moments(run, both):
        return "those were given at the very same moments"
    if is_many and n_same >= max(ENOUGH_CASES, _NEARLY_ALL * n_boxed):
        return "their boxes are the same to the last digit, as copied or pre-filled ones are"
    if n_differ or not stands_out:
        return None
    for old, new in ((a, b), (b, a)):
        if old in covered and _is_renamed(run, old, new, is_many, are_alike):
            return f"all the labels of '{old}' reappear under the other name, while {rest}"
    return None


def _is_renamed(run: RunEvidence, old: str, new: str, is_many: bool, are_alike: bool) -> bool:
    """Returns whether `new` has taken over the history of `old`, whose every label it repeats.

    Someone who copies a colleague works beside them instead, and their labels come no earlier.
    """
    both = _side_by_side(run, old, new)
    if not both["labelled_at"].eq_missing(both["labelled_at_b"]).all():
        return False
    if are_alike or both.height < ENOUGH_CASES:
        return are_alike
    further = run.first_passes.filter(rater=new).join(both, on="unit", how="anti")["labelled_at"]
    goes_on = further.count() > 0 and (further > both["labelled_at"].max()).all()
    later_run, later_file = ((both[k] < both[f"{k}_b"]).all() for k in ("first_run", "delivery"))
    return later_run or (is_many and (later_file or goes_on))


def _close_pairs(run: RunEvidence) -> pl.DataFrame:
    """Returns the pairs who hardly differ, with the `rate` at which others differ from the two."""
    a, b, n, n_differ = (pl.col(name) for name in ("rater_a", "rater_b", "n", "n_differ"))
    pairs = run.labels.pairs
    close = (
        pairs.group_by("rater_a", "rater_b")
        .agg(n.sum(), n_differ.sum(), n_cases=n.max())
        .filter(pl.col("n_cases") >= ENOUGH_CASES, n_differ <= _MOST_DIFFERENT * n)
        .filter(a.is_in(list(run.people)), b.is_in(list(run.people)))
    )
    if close.is_empty():
        return close
    sides = pl.concat(pairs.select(n, n_differ, rater=side) for side in (a, b))
    totals = sides.group_by("rater").agg(n.sum(), n_differ.sum())

    def with_others(name: str) -> pl.Expr:
        return pl.col(f"{name}_a") + pl.col(f"{name}_b") - 2 * pl.col(name)

    return (
        close.join(totals, left_on="rater_a", right_on="rater", suffix="_a")
        .join(totals, left_on="rater_b", right_on="rater", suffix="_b")
        .with_columns(
            rater_a=pl.min_horizontal(a, b),
            rater_b=pl.max_horizontal(a, b),
            rate=with_others("n_differ") / with_others("n").clip(1),
        )
        .sort(n_differ / n, -n, a, b)
        .head(_MOST_PAIRS)
    )


def _identical_files(run: RunEvidence) -> dict[frozenset[str], list[str]]:
    """Returns the paths of two files with the same bytes, by the folded names of their raters."""
    alike: dict[str, dict[str, str]] = defaultdict(dict)
    for file in run.files:
        if file.sha256 and file.sole_rater and file.name == file.path:  # sheets share their bytes
            alike[file.sha256].setdefault(file.sole_rater, file.path)
    return {
        frozenset(raters): sorted((paths[rater] for rater in raters), key=lambda p: (len(p), p))
        for paths in alike.values()
        for raters in combinations(paths, 2)
    }


def _side_by_side(run: RunEvidence, a: str, b: str) -> pl.DataFrame:
    labels = run.first_passes
    return labels.filter(rater=a).join(labels.filter(rater=b), on="unit", suffix="_b")


def _same_boxes(both: pl.DataFrame) -> tuple[int, int]:
    """Counts two raters' cases with boxes, and the identical ones. Drawn boxes are never that."""
    has_boxes = pl.col("label").str.contains('"width":', literal=True)
    same = both.filter(has_boxes).select(pl.col("label") == pl.col("label_b")).to_series()
    return len(same), int(same.sum())


def _share_moments(run: RunEvidence, both: pl.DataFrame) -> bool:
    """Returns whether two raters' labels have the same times of day, which other raters' do not."""
    time = pl.col("labelled_at")
    same = both.filter(time == pl.col("labelled_at_b"))
    n_moments = same["labelled_at"].dt.time().n_unique()
    if n_moments < ENOUGH_CASES or same.height < _NEARLY_ALL * both.height:
        return False
    # A table may have one time for each case, which all its raters then share.
    pair = [both["rater"][0], both["rater_b"][0]]
    timed = run.first_passes.drop_nulls("labelled_at")
    labels = timed.filter(pl.len().over("unit") > 1).with_columns(
        is_shared=pl.len().over("unit", "labelled_at") > 1
    )
    others = labels.filter(~pl.col("rater").is_in(pair))["is_shared"]
    return 2 * others.sum() < len(others)
