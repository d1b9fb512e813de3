"""The `Scale` base class, whose defaults suit an answer that is one of some unordered classes."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

import numpy as np
import polars as pl

from agreement_core.model.answers import ABSTAINED, MISSING, Answer, invalid
from agreement_core.model.coefficients import COEFFICIENTS, Rows
from agreement_core.stats import distances
from agreement_core.stats.arrays import Floats, Ints
from agreement_core.stats.coefficients import CaseSums, Formula
from agreement_core.stats.counts import CountMatrix
from agreement_core.stats.distances import Distance
from agreement_core.support.cells import as_number, quoted
from agreement_core.support.normalize import differing_in_case, displayed, fold_label

DEFAULT_IOU = 0.5
_SPREADSHEET_ERRORS = frozenset({"#value!", "#ref!", "#div/0!", "#name?", "#num!", "#null!"})


class Settings(Protocol):
    """The keys of `[questions.NAME]`, as `config.Question` has parsed them."""

    scale: str | None
    classes: tuple[str, ...]
    missing: tuple[str, ...]
    abstain: tuple[str, ...]
    recode: dict[str, str]
    separator: str | None
    weights: tuple[tuple[float, ...], ...]
    judge_margin: float
    iou: float


class Measure(NamedTuple):
    """The names of a coefficient and of its weights, as the result tables publish them."""

    metric: str
    weights: str = "nominal"


class Weighting(NamedTuple):
    """One way to credit a pair of labels, which is one value of the column `weights`."""

    description: str  # the credit's formula, as `agreement explain` prints it
    distance: Callable[[Any], Distance]  # builds the distance, given the scale
    by_rank: bool = False  # whether labels are first replaced by their mid-ranks in each slice


EXACT_MATCH = Weighting(
    "1 for the same label, else 0", lambda scale: distances.Nominal(len(scale.labels))
)


class Scale:
    """One kind of answer, set up for one question.

    A scale checks the question's config keys, parses its cells, numbers its labels, and says which
    distances and coefficients apply. Only the last two need `seen`, the distinct labels given.
    """

    name: ClassVar[str]
    is_ordered: ClassVar[bool] = False  # labels lie on a line, at `values`
    is_numeric: ClassVar[bool] = False  # and each is the number that it spells
    has_sets: ClassVar[bool] = False  # an answer may hold several classes
    has_marks: ClassVar[bool] = False  # an answer lists regions, each with a class
    has_classes: ClassVar[bool] = True  # results have rows by class, and count tables
    merges_votes: ClassVar[bool] = False  # `merge_votes` may find a majority part by part
    max_labels: ClassVar[int | None] = None  # a question with more distinct labels is refused

    # Every value of `weights` that the scale has, and which of them serves each purpose.
    weightings: ClassVar[Mapping[str, Weighting]] = {"nominal": EXACT_MATCH}
    rater_weights: ClassVar[str] = "nominal"  # for a rater's or a model's kappa with the others
    raw_weights: ClassVar[str] = "nominal"  # for a rater's raw agreement with the others

    def __init__(self, question: str, settings: Settings, seen: Sequence[str] = ()) -> None:
        self.question, self.settings, self.seen = question, settings, seen
        self._distances: dict[str, Distance] = {}

    @classmethod
    def create(cls, question: str, settings: Settings, seen: Sequence[str] = ()) -> Scale:
        """Returns the scale for a question. An override may choose a subclass to suit `seen`."""
        return cls(question, settings, seen)

    # Checking the config

    def check_settings(self) -> None:
        """Raises ValueError, with the remedy, if the question's keys do not fit the scale."""
        self.check_classes()
        self.check_separator()
        if self.settings.iou != DEFAULT_IOU and self.settings.scale is not None:
            self.check_iou()
        if self.settings.weights:
            self.check_weights()

    def check_classes(self) -> None:
        if "" in self.settings.classes:
            raise ValueError("`classes` lists an empty label, which is always missing. Remove it.")

    def check_separator(self) -> None:
        if self.settings.separator and not self.has_sets:
            raise ValueError('`separator` splits sets. Remove it, or use scale = "multilabel".')

    def check_iou(self) -> None:
        raise ValueError('`iou` says when two boxes agree. Remove it, or use scale = "boxes".')

    def check_weights(self) -> None:
        raise ValueError(
            f"a {self.settings.scale or 'nominal'} question has no near misses for `weights` to "
            'credit. Remove them, or use scale = "ordinal".'
        )

    # Parsing a cell

    def identity(self, label: str) -> str:
        """Returns the key that two spellings share if they are the same label."""
        return fold_label(label, self._cased)

    @cached_property
    def _cased(self) -> frozenset[str]:
        return differing_in_case(self.settings.classes)

    @property
    def takes_numbers(self) -> bool:
        """Whether every label must be a number."""
        return False

    @property
    def takes_any_word(self) -> bool:
        """Whether an answer is a single word of any kind, unless `classes` is declared."""
        return self.has_classes and not (self.is_ordered or self.has_sets)

    @property
    def ready_labels(self) -> re.Pattern[str] | None:
        """A pattern for cells that are both a valid label and its identity, so need no parsing."""
        return None

    @cached_property
    def declared(self) -> dict[str, Answer]:
        """The meaning of each label in `classes`, `missing`, `abstain` or `recode`, by identity.

        A label is recoded once, so two labels can trade places.
        """
        settings, key = self.settings, self.identity
        listed = {
            **{key(name): Answer("label", name, is_set=self.has_sets) for name in settings.classes},
            **dict.fromkeys(map(key, settings.missing), MISSING),
            **dict.fromkeys(map(key, settings.abstain), ABSTAINED),
        }
        return listed | {
            key(old): listed.get(key(new)) or (self.parse_one(new) if new else MISSING)
            for old, new in settings.recode.items()
        }

    def parse(self, text: str) -> Answer:
        """Returns the answer in a cell that is not blank, declared in the config, or a list."""
        if self.settings.classes and as_number(text):  # `2,0` is the class `2`
            key = self.identity(text.replace(",", ".").replace("−", "-"))
        else:
            key = self.identity(text)
        return self.declared.get(key) or self.parse_one(text)

    def parse_one(self, text: str) -> Answer:
        """Returns the answer that one label is, given that the config does not list it."""
        if self.settings.classes:
            return invalid(
                f"label {quoted(text)} is not in `classes` of '{self.question}'; fix it, or list "
                "it in `classes`, `missing` or `abstain`"
            )
        if text.startswith(('{"', '[{"', "[[")):
            return invalid(
                f"label {quoted(text)} is nested JSON; pick the label with `query`, or set "
                'scale = "spans" or "boxes" if it lists those'
            )
        if text.casefold() in _SPREADSHEET_ERRORS:
            return invalid(f"label {quoted(text)} is a spreadsheet's error; fix its formula")
        return Answer("label", text, is_set=self.has_sets)

    def parse_list(self, members: list[str]) -> Answer:
        """Returns the answer in a cell such as `["a", "b"]`.

        A list of one is read as its member instead, unless the scale `has_sets`.
        """
        if not members:
            return MISSING
        return invalid(f'several labels, but the scale is {self.name}; set scale = "multilabel"')

    # Numbering the labels

    @cached_property
    def labels(self) -> pl.Series:
        """All labels in order, unused declared classes included. A label's code is its index."""
        return self.in_order(self.seen, self.settings.classes)

    def encode(self, labels: pl.Series) -> Ints:
        """Returns the code of each label."""
        return labels.cast(self._enum).to_physical().to_numpy().astype(np.int64)

    @cached_property
    def shown(self) -> pl.Series:
        """The `labels` as the result tables spell them."""
        return pl.Series([displayed(label) for label in self.labels], dtype=pl.String)

    @classmethod
    def from_shown(cls, shown: str, classes: Collection[str]) -> str:
        """Returns the label that the result tables spell as `shown`."""
        return shown

    @classmethod
    def ambiguous_classes(cls, classes: Collection[str]) -> list[str]:
        """Returns the classes that `from_shown` cannot tell from some other label."""
        return []

    @cached_property
    def classes(self) -> pl.Series:
        """The classes, in order. Each is also scored on its own, against the rest."""
        return self.labels

    @cached_property
    def members(self) -> CountMatrix:
        """A row for each label, holding the indices of the `classes` that it chooses."""
        return CountMatrix.of_one(np.arange(len(self.labels)))

    @cached_property
    def values(self) -> Floats:
        """The position of each label on a line. Only a scale that `is_ordered` has them."""
        raise TypeError(f"Labels on the scale '{self.name}' have no order.")

    def in_order(self, seen: Sequence[str], declared: Sequence[str]) -> pl.Series:
        """Returns both kinds of label, sorted as declared, or else by number, or else by text."""
        key = self.identity
        if declared:
            unused = {key(name): name for name in declared}
            place = {each: at for at, each in enumerate(unused)}
            spelt = unused | {key(name): name for name in seen}
            keys = sorted(spelt, key=lambda each: (place.get(each, len(place)), each))
            return pl.Series([spelt[each] for each in keys], dtype=pl.String)
        labels = pl.Series(seen, dtype=pl.String)
        numbers = as_numbers(labels)
        if numbers.has_nulls():
            return pl.Series(sorted(seen, key=lambda name: (key(name), name)), dtype=pl.String)
        return pl.DataFrame({"number": numbers, "label": labels}).sort("number", "label")["label"]

    @cached_property
    def _enum(self) -> pl.Enum:
        return pl.Enum(self.labels)

    # Reaching a case's label, for which the scale is set up without `seen`

    def merge_votes(self, votes: Sequence[str]) -> str | None:
        """Returns the label made of the parts that most votes have, or None if there is a tie.

        It is asked only where no whole label has more than half of the votes.
        """
        return None

    def scores(self, labels: pl.Series) -> Floats:
        """Returns the number that each label of an ordered scale adds to a case's mean.

        That is the number that it spells, or among grades with names its place, counted from 1.
        """
        classes = pl.Series(self.settings.classes, dtype=pl.String)
        if not as_numbers(classes).has_nulls():
            return as_numbers(labels).to_numpy()
        places = {self.identity(name): place for place, name in enumerate(classes, 1)}
        return np.array([places.get(self.identity(name), np.nan) for name in labels], np.float64)

    # Choosing what to publish

    @property
    def weights(self) -> list[str]:
        """The weights under which every coefficient is published."""
        return ["nominal"]

    @property
    def alpha_weights(self) -> list[str]:
        """Further weights for Krippendorff's alpha, with the one that suits the scale first."""
        return ["nominal"]

    def headline(self, n_raters: int) -> Measure:
        """Returns the one coefficient that stands for the question."""
        return Measure("krippendorff_alpha", self.alpha_weights[0])

    def measures(self, rows: Rows) -> list[Measure]:
        """Returns the coefficients to publish in one kind of row, each under all of its weights."""
        found = [
            Measure(each.name, weights)
            for each in COEFFICIENTS.values()
            if rows in each.published and (self.is_numeric or not each.needs_numbers)
            for weights in (self.weights if each.takes_weights else ["nominal"])
            if weights == "nominal" or rows not in Rows.BY_CLASS
        ]
        if rows is Rows.POOLED:
            found += [Measure("krippendorff_alpha", weights) for weights in self.alpha_weights]
        return list(dict.fromkeys(found))

    def distance(self, weights: str) -> Distance:
        """Returns the distance between label codes under the weights of this name."""
        if weights not in self._distances:
            weighting = self.weightings[weights] if len(self.labels) > 1 else EXACT_MATCH
            self._distances[weights] = weighting.distance(self)
        return self._distances[weights]

    def formula(self, measure: Measure) -> Formula:
        """Returns the function that computes a measure from counts."""
        return COEFFICIENTS[measure.metric].formula

    def case_sums(self, panel: CountMatrix) -> CaseSums:
        """Returns named numbers for each case, given a row of label codes for each.

        Coefficients that need more than a distance between two labels are computed from these.
        """
        return {}

    def strata(self) -> tuple[list[str], CountMatrix]:
        """Returns the kinds of label whose shares show whether compared cases are a fair sample.

        That is a phrase for each kind, and a row for each label with the kinds that it belongs to.
        """
        return [f"the label '{name}'" for name in self.classes], self.members

    def notes(self) -> Iterator[tuple[str, str]]:
        """Yields the topic and text of each note on how the labels were scored."""
        yield from ()


SCALES: dict[str, type[Scale]] = {}
_Registered = TypeVar("_Registered", bound=type[Scale])


def register(scale: _Registered) -> _Registered:
    """Makes the decorated class's `name` a valid value of the config key `scale`."""
    SCALES[scale.name] = scale
    return scale


def as_numbers(labels: pl.Series) -> pl.Series:
    """Returns each label as a float, or null if it is not a finite number."""
    numbers = labels.cast(pl.Float64, strict=False)
    return (numbers + numbers * 0).fill_nan(None)  # "inf" and "nan" are words
