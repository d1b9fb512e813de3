"""A question's labels as numbers, and the distances that its scale gives them."""

from functools import cached_property

import numpy as np
import polars as pl

from agreement_core.config import Question
from agreement_core.errors import ConfigError
from agreement_core.stats.arrays import Floats, Ints, locate
from agreement_core.stats.bags import CountMatrix
from agreement_core.stats.distances import Distance, Linear, Nominal, Quadratic, Ratio, Tabulated
from agreement_core.stats.set_distances import Jaccard, Masi
from agreement_core.support.normalize import MEMBER_SEPARATOR, displayed, fold

# Undeclared numbers with more values than 0 to 100 has are measurements, not classes.
MOST_DISCRETE_VALUES = 101
# The ratio metric has no shortcut: it visits every pair of values.
MOST_RATIO_VALUES = 2_000


class Scale:
    """Label i is `labels[i]`. Classes are the labels, or the members of labels that are sets."""

    def __init__(self, question: str, settings: Question, seen: list[str]) -> None:
        self.question, self.settings = question, settings
        self.kind = settings.scale or "nominal"
        self.numeric = self.kind in ("interval", "ratio")
        declared = () if self.kind == "multilabel" else settings.classes
        self.labels = _in_order(seen, declared)
        self.continuous = self.numeric and not declared and len(seen) > MOST_DISCRETE_VALUES
        self._distances: dict[str, Distance] = {}

    def encode(self, labels: pl.Series) -> Ints:
        if self.continuous:  # far quicker than looking up a million texts
            return locate(labels.cast(pl.Float64, strict=False).to_numpy(), self.values)
        return labels.cast(self._enum).to_physical().to_numpy().astype(np.int64)

    @cached_property
    def shown(self) -> pl.Series:
        """The labels as they are published."""
        return pl.Series([displayed(label) for label in self.labels], dtype=pl.String)

    @cached_property
    def classes(self) -> pl.Series:
        if self.kind != "multilabel":
            return self.labels
        return _in_order(list(set().union(*self._sets)), self.settings.classes)

    @cached_property
    def members(self) -> CountMatrix:
        """For each label, the classes that it says yes to."""
        if self.kind != "multilabel":
            return CountMatrix.of_one(np.arange(len(self.labels)))
        code = {name: at for at, name in enumerate(self.classes)}
        pairs = [(at, code[name]) for at, names in enumerate(self._sets) for name in names]
        label, member = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
        return CountMatrix.collect(len(self.labels), label, member, np.ones(len(label)))

    @cached_property
    def values(self) -> Floats:
        """Where each label lies: at its number on a numeric scale, else at its place in order."""
        numbers = _as_numbers(self.labels)
        if numbers.has_nulls() and (self.numeric or not self.settings.classes):
            word = self.labels.filter(numbers.is_null())[0]
            remedy = "list it under `missing`" if self.numeric else "list its `classes` in order"
            raise self._unfit(f"'{word}' is not a number", remedy)
        if self.kind == "ratio" and (numbers < 0).any():
            raise self._unfit("some labels are negative", 'use scale = "interval"')
        return numbers.to_numpy() if self.numeric else np.arange(len(numbers), dtype=np.float64)

    @property
    def weights(self) -> list[str]:
        """The weights under which every coefficient is published."""
        if self.continuous:
            return ["quadratic"]
        if self.kind in ("nominal", "multilabel"):
            return ["nominal"]
        return ["nominal", "linear", "quadratic", *(["custom"] if self.settings.weights else [])]

    @property
    def levels(self) -> list[str]:
        """Krippendorff's metrics for this scale, with the one that suits it best first."""
        if self.kind == "multilabel":
            return ["masi", "jaccard"]
        if self.kind == "ratio":
            return ["ratio", "interval"] if len(self.labels) <= MOST_RATIO_VALUES else ["interval"]
        return [self.kind]

    def distance(self, weights: str) -> Distance:
        """Ordinal alpha ranks the labels for itself, so it needs only their order."""
        if weights not in self._distances:
            self._distances[weights] = self._build(weights)
        return self._distances[weights]

    def _build(self, weights: str) -> Distance:
        if weights == "nominal" or len(self.labels) < 2:
            return Nominal(len(self.labels))
        if weights == "custom":
            return Tabulated(np.array(self.settings.weights, dtype=np.float64))
        if self.kind == "multilabel":
            return {"jaccard": Jaccard, "masi": Masi}[weights](self.members)
        if weights == "ratio":
            return Ratio(self.values)
        return Linear(self.values) if weights == "linear" else Quadratic(self.values)

    @cached_property
    def _enum(self) -> pl.Enum:
        return pl.Enum(self.labels)

    @cached_property
    def _sets(self) -> list[list[str]]:
        return [label.split(MEMBER_SEPARATOR) if label else [] for label in self.labels]

    def _unfit(self, cause: str, remedy: str) -> ConfigError:
        return ConfigError(
            f"Question '{self.question}' is {self.kind}, but {cause}. "
            f"In [questions.{self.question}], {remedy}."
        )


def _in_order(seen: list[str], declared: tuple[str, ...]) -> pl.Series:
    """As declared, else by number, else by folded text. Declared classes count, used or not."""
    if declared:
        unused = {fold(name): name for name in declared}
        place = {key: at for at, key in enumerate(unused)}
        spelt = unused | {fold(name): name for name in seen}
        keys = sorted(spelt, key=lambda key: (place.get(key, len(place)), key))
        return pl.Series([spelt[key] for key in keys], dtype=pl.String)
    labels = pl.Series(seen, dtype=pl.String)
    numbers = _as_numbers(labels)
    if numbers.has_nulls():
        return pl.Series(sorted(seen, key=lambda name: (fold(name), name)), dtype=pl.String)
    return pl.DataFrame({"number": numbers, "label": labels}).sort("number", "label")["label"]


def _as_numbers(labels: pl.Series) -> pl.Series:
    numbers = labels.cast(pl.Float64, strict=False)
    return (numbers + numbers * 0).fill_nan(None)  # "inf" and "nan" are words
