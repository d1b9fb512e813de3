"""Reads answers of spans or boxes from their terms, and pairs the marks of every two on a case."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from agreement_core import limits
from agreement_core.config import Config
from agreement_core.engine.answers import are_answers
from agreement_core.engine.dictionary import CONFLICT, Dictionary, label_kind
from agreement_core.engine.groups import Groups
from agreement_core.errors import ConfigError
from agreement_core.model.marks import from_json, read_places, split_labels
from agreement_core.stats.arrays import Floats, Ints, batches, spans, sums
from agreement_core.stats.marks import (
    Marks,
    Paired,
    Step,
    count_agreed,
    pair_marks,
    sorted_distinct,
)
from agreement_core.support.toml import section

_MARKS_AT_ONCE = 4_000_000  # each counted once for every answer that it meets
_LEAST_BYTES_A_MARK = 32


class Answers(NamedTuple):
    """Some answers, parsed."""

    kind: str
    marks: Marks
    classes: pl.Series  # the term of each class number in `marks`
    offsets: Ints  # of each span, among the characters that are not whitespace
    lengths: Ints  # of each answer's text, in such characters; -1 if it is unknown


@dataclass(frozen=True)
class Panels:
    """The answers on some cases, with the marks of every two on a case paired."""

    answers: Answers  # in order of case
    sizes: Ints  # for each case, how many answers it has
    one: Ints  # the two answers of each couple
    other: Ints
    paired: Paired

    @cached_property
    def case(self) -> Ints:
        """The index of each answer's case."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def agreed(self) -> Paired:
        return self.paired.where(self.paired.step == Step.AGREED)

    @cached_property
    def per_case(self) -> tuple[Floats, Floats]:
        """Each case's marks and agreed marks."""
        marks, agreed = self.per_couple
        case, n = self.case[self.one], len(self.sizes)
        return sums(case, marks, n), sums(case, agreed, n)

    @cached_property
    def per_couple(self) -> tuple[Ints, Ints]:
        """Each couple's marks and agreed marks."""
        return count_agreed(self.answers.marks, self.one, self.other, self.paired)

    def per_answer(self, of_couples: Floats | Ints) -> Floats:
        """Adds up a figure over the couples that each answer is in."""
        n = len(self.case)
        return sums(self.one, of_couples, n) + sums(self.other, of_couples, n)


@dataclass(frozen=True)
class Comparer:
    """Compares the answers to one question."""

    dictionary: Dictionary
    question: int
    least_iou: float
    without: frozenset[str] = frozenset()  # classes whose marks are left out

    def in_batches(self, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Cuts rows of `unit, label` into whole units that fit in memory, sorted by content."""
        if not are_answers(rows["label"]).all():
            raise mixed_answers(self.dictionary.spelling(self.question))
        labels = self.dictionary.answers.labels(rows["label"])
        order = pl.DataFrame([rows["unit"], labels]).select(pl.arg_sort_by("unit", "label"))
        rows, labels = rows[order.to_series()], labels[order.to_series()]
        units = Groups.by([rows["unit"]])
        sizes = units.count()
        if sizes.max(initial=0) > limits.MAX_PAIRED_RATERS:
            raise _too_many_raters(self.dictionary.spelling(self.question), int(sizes.max()))
        cost = units.sum(labels.str.len_bytes() // _LEAST_BYTES_A_MARK + 1).to_numpy() * sizes
        starts = np.concatenate([[0], np.cumsum(sizes)])
        for part in batches(cost, _MARKS_AT_ONCE) if rows.height else ():
            yield rows[int(starts[part.start]) : int(starts[part.stop])]

    def panels(self, rows: pl.DataFrame) -> Panels:
        """Compares one of the batches. Aligning and counting mostly ask for the same in turn."""
        sizes, stored = Groups.by([rows["unit"]]).count(), self.dictionary.answers
        key = (
            self.question,
            self.least_iou,
            self.without,
            sizes.tobytes(),
            rows["label"].to_numpy().tobytes(),
        )
        if (last := stored.last_compared) is None or last[0] != key:
            place = np.arange(rows.height)
            one, other = spans(place + 1, np.repeat(np.cumsum(sizes), sizes) - place - 1)
            answers = self.read(rows["label"])
            paired = pair_marks(answers.marks, one, other, self.least_iou)
            stored.last_compared = last = key, Panels(answers, sizes, one, other, paired)
        found: Panels = last[1]
        return found

    def read(self, terms: pl.Series) -> Answers:
        """Parses answers. Spellings of one class meet here, which may leave repeats to drop."""
        parts = split_labels(self.dictionary.answers.labels(terms))
        if not (parts["kind"] == (kind := parts["kind"][0])).all():
            raise mixed_answers(self.dictionary.spelling(self.question))
        sizes, regions, names = from_json(kind, parts["marks"])
        offsets, lengths = read_places(parts["places"], sizes)
        given = self.dictionary.encode(label_kind(self.question), names)
        in_order = sorted(given.unique(), key=lambda term: self.dictionary.rows[term][1])
        classes = pl.Series(in_order, dtype=given.dtype)
        klass = np.argsort(in_order)[Groups.by([given]).index]
        answer = np.repeat(np.arange(len(sizes)), sizes)
        kept = sorted_distinct(answer, regions, klass)
        if self.without:
            ignored = [self.dictionary.number(label_kind(self.question), n) for n in self.without]
            kept = kept[~given.is_in(ignored).to_numpy()[kept]]
        marks = Marks(np.bincount(answer[kept], minlength=len(sizes)), regions[kept], klass[kept])
        return Answers(kind, marks, classes, offsets[kept], lengths)


@dataclass(frozen=True)
class Comparers:
    """Makes each question's `Comparer`."""

    dictionary: Dictionary
    config: Config

    def of(self, question: int) -> Comparer:
        settings = self.config.question(self.dictionary.spelling(question))
        return Comparer(self.dictionary, question, settings.iou)

    def batches(
        self, units: pl.DataFrame, rows: pl.DataFrame
    ) -> Iterator[tuple[Comparer, pl.DataFrame]]:
        """Yields in batches the rows of `unit, label` that answer a question on marks."""
        rows = rows.filter(pl.col("label") > CONFLICT)
        question = units["question"][rows["unit"]]
        for term in question.filter(are_answers(rows["label"])).unique().sort():
            comparer = self.of(term)
            yield from (
                (comparer, part) for part in comparer.in_batches(rows.filter(question == term))
            )


def mixed_answers(question: str) -> ConfigError:
    return ConfigError(
        f"The answers to '{question}' are of several kinds among labels, spans and boxes. Give "
        'one source another question with set = { question = "…" }, or name the one `scale` '
        f"under {section('questions', question)}."
    )


def _too_many_raters(question: str, n: int) -> ConfigError:
    return ConfigError(
        f"A case of question '{question}' has {n:,} answers; the limit for spans and boxes is "
        f"{limits.MAX_PAIRED_RATERS:,}. Check that `columns` maps case_id and rater rightly."
    )
