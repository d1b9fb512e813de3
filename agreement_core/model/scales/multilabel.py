"""The multilabel scale: any set of classes, the empty one included.

A label is its members in order, joined by `MEMBER_SEPARATOR`. Results show them joined by `|`.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np
import polars as pl

from agreement_core.model.answers import ABSTAINED, Answer
from agreement_core.model.scales.base import Scale, Weighting, register
from agreement_core.stats.counts import CountMatrix
from agreement_core.stats.set_distances import Jaccard, Masi
from agreement_core.support.normalize import MEMBER_SEPARATOR


@register
class Multilabel(Scale):
    name = "multilabel"
    has_sets = True
    merges_votes = True
    weightings: ClassVar[Mapping[str, Weighting]] = {
        **Scale.weightings,
        "jaccard": Weighting(
            "shared members / members of either set", lambda scale: Jaccard(scale.members)
        ),
        "masi": Weighting(
            "Jaccard × 1, 2/3 or 1/3, as the sets are equal, nested or only overlap",
            lambda scale: Masi(scale.members),
        ),
    }
    rater_weights = "masi"

    def parse(self, text: str) -> Answer:
        return self.parse_list(text.split(self.settings.separator or "|"))

    def parse_list(self, members: list[str]) -> Answer:
        chosen: dict[str, str] = {}
        for text in filter(None, (each.replace(MEMBER_SEPARATOR, " ").strip() for each in members)):
            answer = self.declared.get(self.identity(text)) or super().parse(text)
            if answer.label is not None:
                chosen.setdefault(self.identity(answer.label), answer.label)
            elif answer.fault or answer is ABSTAINED or len(members) == 1:
                return answer
        label = MEMBER_SEPARATOR.join(chosen[key] for key in sorted(chosen))
        return Answer("label", label, is_set=True)

    def merge_votes(self, votes: Sequence[str]) -> str | None:
        """Returns the set of the classes that most votes hold, or None if any class ties."""
        members = [name for vote in votes if vote for name in vote.split(MEMBER_SEPARATOR)]
        keys = list(map(self.identity, members))
        spelling, ticks = dict(zip(keys, members, strict=True)), Counter(keys)
        if len(votes) / 2 in ticks.values():
            return None
        chosen = sorted(key for key, n in ticks.items() if n > len(votes) / 2)
        return MEMBER_SEPARATOR.join(spelling[key] for key in chosen)

    @cached_property
    def labels(self) -> pl.Series:
        return self.in_order(self.seen, declared=())  # `classes` declares members, not sets

    @classmethod
    def from_shown(cls, shown: str, classes: Collection[str]) -> str:
        parts = shown.split("|")
        return MEMBER_SEPARATOR.join(_rejoined(parts, classes) or parts)

    @classmethod
    def ambiguous_classes(cls, classes: Collection[str]) -> list[str]:
        joined = [name for name in classes if "|" in name]
        return [name for name in joined if _rejoined(name.split("|"), {*classes} - {name})]

    @cached_property
    def classes(self) -> pl.Series:
        return self.in_order(list(set().union(*self._sets)), self.settings.classes)

    @cached_property
    def members(self) -> CountMatrix:
        code = {name: at for at, name in enumerate(self.classes)}
        pairs = [(at, code[name]) for at, names in enumerate(self._sets) for name in names]
        label, member = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
        return CountMatrix.collect(len(self.labels), label, member, np.ones(len(label)))

    @property
    def alpha_weights(self) -> list[str]:
        return ["masi", "jaccard"]

    @cached_property
    def _sets(self) -> list[list[str]]:
        return [label.split(MEMBER_SEPARATOR) if label else [] for label in self.labels]


def _rejoined(parts: list[str], classes: Collection[str]) -> list[str] | None:
    """Returns the classes whose names split into `parts` at `|`, or None if there are none.

    A class's own name may hold `|`, so neighbouring parts may belong together.
    """
    up_to: dict[int, list[str]] = {0: []}
    for end in range(1, len(parts) + 1):
        for start in list(up_to):
            if (member := "|".join(parts[start:end])) in classes:
                up_to[end] = [*up_to[start], member]
                break
    return up_to.get(len(parts))
