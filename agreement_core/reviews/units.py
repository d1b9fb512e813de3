"""Reads a review subject's own cases, which a night with nothing to review never needs."""

from collections.abc import Collection

import polars as pl

from agreement_core.engine.align.slices import slice_columns
from agreement_core.engine.dictionary import EVERYTHING, TERM
from agreement_core.engine.groups import Groups
from agreement_core.engine.patterns import find_patterns
from agreement_core.model.marks import written_class
from agreement_core.reviews.review import WHOLE, Subject
from agreement_core.reviews.window import Daily, Window
from agreement_core.store.daily import Selection
from agreement_core.support.normalize import MEMBER_SEPARATOR, fold


def counts_without(window: Window, subjects: Collection[Subject]) -> Daily:
    """Returns the counts less the cases of some slices and classes, and the labels of some raters.

    Rows that take cases back are appended, so the work grows with what is left out.
    """
    if not subjects or (units := units_of(window, subjects)).is_empty():
        return window.daily
    labels = window.stored.labels_of(units)
    parts = [window.daily, _count(window, units, labels, sign=-1)]
    raters = [term for subject, term in window.raters.items() if subject in subjects]
    others = labels.filter(~pl.col("rater").is_in(raters))
    others = others.join(units.filter("stays"), on="unit", how="semi")
    if not others.is_empty():
        panels = Groups.by([others["unit"]])
        patterns = find_patterns(others["label"], panels, window.dictionary)
        smaller = pl.DataFrame([others["unit"][panels.members()], patterns])
        parts.append(_count(window, units.drop("pattern").join(smaller, on="unit"), others, sign=1))
    return Daily(*(pl.concat(frames) for frames in zip(*parts, strict=True)))


def slices_reached(window: Window, subjects: Collection[Subject]) -> dict[Subject, pl.DataFrame]:
    """Returns `slice_name` and `slice_value` of the slices that each subject has any case in."""
    raters = {each: window.raters[each] for each in subjects if each in window.raters}
    terms = {s: window.stored.slices_of(select(window, [s])) for s in subjects if s not in raters}
    if raters:  # a crowd can have hundreds under review, so they share one query
        rows = window.stored.slices_of_raters(list(raters.values()))
        terms |= {each: rows.filter(rater=term)["slice"] for each, term in raters.items()}
    return {each: window.dictionary.slices(own).drop("slice") for each, own in terms.items()}


def usual_wait(window: Window, subject: Subject) -> int:
    """Returns the days within which nine in ten second labels were both made and delivered."""
    waits = window.stored.waits(window.days[0], select(window, [subject]))
    return int(waits.select(pl.col("days").quantile(0.9)).item() or 0)


def units_of(window: Window, subjects: Collection[Subject]) -> pl.DataFrame:
    """Returns the subjects' units. One that `stays` only loses a rater's label, or some marks."""
    partial = ("rater", "class") if window.has_marks else ("rater",)
    takes_cases = select(window, [subject for subject in subjects if subject.kind not in partial])
    units = window.stored.units(window.days.to_list(), select(window, subjects), takes_cases)
    return units.with_columns(stays=~pl.col("is_marked"))


def by_slice(window: Window, units: pl.DataFrame) -> pl.DataFrame:
    """Counts units by `day`, `pattern` and `weight`, for the whole and for each `slice`."""
    slices = [pl.lit(EVERYTHING, TERM), *map(pl.col, slice_columns(window.config))]
    n = pl.len().cast(pl.Int64)
    return pl.concat(
        units.group_by("day", s.alias("slice"), "pattern", "weight").agg(n=n) for s in slices
    )


def _count(window: Window, units: pl.DataFrame, labels: pl.DataFrame, sign: int) -> Daily:
    by_rater = labels.join(units, on="unit").group_by("day", "rater", "label", "pattern", "weight")
    counts = by_slice(window, units), by_rater.agg(n=pl.len().cast(pl.Int64))
    return Daily(*(rows.with_columns(pl.col("n") * sign) for rows in counts))


def select(window: Window, subjects: Collection[Subject]) -> Selection:
    """Returns the cases that belong to any of the subjects."""
    columns = dict(zip(map(fold, window.config.slices), slice_columns(window.config), strict=True))
    chosen = Selection()
    for subject in subjects:
        if subject == WHOLE:
            chosen.is_everything = True
        elif subject in window.slices:
            chosen.slices.append((columns[fold(subject.slice_name)], window.slices[subject]))
        elif subject in window.raters:
            chosen.raters.append(window.raters[subject])
        elif subject.kind == "class" and window.has_marks:
            chosen.marks.append(written_class(subject.name))
        elif subject.kind == "class":
            chosen.labels += _labels_with(window, subject.name)
    return chosen


def _labels_with(window: Window, klass: str) -> list[int]:
    rows, key = window.labels.iter_rows(), window.scale.identity
    return [term for term, label in rows if key(klass) in key(label).split(MEMBER_SEPARATOR)]
