"""Refuses a file that breaks a limit by itself, so that it cannot fail the whole run."""

from collections.abc import Iterator

import polars as pl

from agreement_core import limits
from agreement_core.config import Config
from agreement_core.engine.oversize import too_many_classes, too_many_raters, too_many_slice_values
from agreement_core.model.labels import Mapped
from agreement_core.model.marks import PART
from agreement_core.model.scales import scale_for
from agreement_core.support.normalize import fold, fold_slice

_SCOPE = ["question", "rubric_version"]


def broken_limits(mapped: Mapped, config: Config) -> Iterator[str]:
    """Yields the reason for each. Cheap tests come first, since nearly no file breaks any."""
    labels = mapped.labels
    if labels.height > limits.MAX_CLASSES and labels["label"].n_unique() > limits.MAX_CLASSES:
        yield from _of_classes(mapped, config)
    most = limits.MAX_RATERS_PER_CASE
    if labels.height > most and labels["rater"].n_unique() > most:
        given = labels.filter(role="independent", state="label")
        panels = given.group_by(*_SCOPE, "case_id", "case_version").agg(n=pl.n_unique("rater"))
        for question, n in panels.filter(pl.col("n") > most).sort("n")["question", "n"].rows():
            yield too_many_raters(question, n)
    yield from _of_slices(mapped.case_attributes, config)


def _of_classes(mapped: Mapped, config: Config) -> Iterator[str]:
    for question, version in sorted(mapped.labels[_SCOPE].unique().rows()):
        scale = scale_for(question, config.question(question, version))
        if scale.max_labels and question not in mapped.multilabel:
            own = mapped.labels.filter(question=question, rubric_version=version)["label"]
            labels = own.unique().drop_nulls().cast(pl.String)
            words = labels.filter(~labels.str.starts_with(PART))  # lists of marks are no classes
            if (n := len(set(map(scale.identity, words)))) > scale.max_labels:
                yield too_many_classes(question, n, scale.max_labels)


def _of_slices(attributes: pl.DataFrame, config: Config) -> Iterator[str]:
    most, derived = limits.MAX_SLICE_VALUES, set(map(fold, config.derive))
    for name in config.slices if attributes.height > most else ():
        if fold(name) in attributes and fold(name) not in derived:
            values = attributes[fold(name)].cast(pl.String).unique().drop_nulls()
            if len(values) > most and (n := len(set(map(fold_slice, values)))) > most:
                yield too_many_slice_values(name, n)
