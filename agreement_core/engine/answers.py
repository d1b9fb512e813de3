"""The dictionary's terms for whole answers of spans or boxes.

Such answers hardly ever repeat, so there are about as many as labels. They stay in one column of
text, and are numbered from FIRST_ANSWER, so that no Python code ever runs over all of them.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl

from agreement_core.model.marks import PART, split_labels

FIRST_ANSWER = 2**30
_FORGOTTEN = f"{PART}forgotten{PART}(forgotten){PART}"


def are_answers(terms: pl.Series) -> pl.Series:
    return (terms >= FIRST_ANSWER).fill_null(False)


def has_answers(terms: pl.Series) -> bool:
    highest: Any = terms.max()
    return highest is not None and bool(highest >= FIRST_ANSWER)


class AnswerTerms:
    """The labels that `model/marks.py` describes. A label's term is FIRST_ANSWER plus its place."""

    def __init__(self, labels: pl.Series | None = None) -> None:
        self._labels = pl.Series("label", labels if labels is not None else [], pl.String).rechunk()
        self._n_saved = len(self._labels)
        self._changed: set[int] = set()
        self.last_compared: tuple[Any, Any] | None = None  # see `engine/marks/panels.py`

    def __len__(self) -> int:
        return len(self._labels)

    def encode(self, labels: pl.Series) -> pl.Series:
        """Returns the term of each label, and numbers the new ones in order."""
        wanted = labels.alias("label").to_frame()
        known = self._labels.to_frame().with_row_index("place")
        if len(self):
            known = known.filter(pl.col("label").is_in(wanted["label"].implode()))
        new = wanted.unique(maintain_order=True).join(known, "label", "anti", maintain_order="left")
        places = pl.concat([known, new.with_row_index("place", len(self))])
        self._labels = pl.concat([self._labels, new["label"]], rechunk=True)
        found = wanted.join(places, "label", maintain_order="left")["place"]
        return found.cast(pl.Int32) + FIRST_ANSWER

    def labels(self, terms: pl.Series) -> pl.Series:
        return self._labels.gather(terms - FIRST_ANSWER)

    def shown(self, terms: pl.Series) -> pl.Series:
        """Returns each answer as the JSON list that results show."""
        return split_labels(self.labels(terms))["marks"]

    def forget_all_but(self, kept: Collection[int]) -> None:
        """Blanks every other answer. Its number stays taken."""
        places = np.setdiff1d(np.arange(len(self)), np.array(list(kept)) - FIRST_ANSWER)
        places = places[(self._labels.gather(places) != _FORGOTTEN).to_numpy()]
        self._labels = self._labels.clone().scatter(places, _FORGOTTEN)
        self._changed.update(places.tolist())

    def take_unsaved(self) -> pl.DataFrame | None:
        """Returns the rows of the ledger's `dictionary` that changed since the last call."""
        if not self._changed and self._n_saved == len(self):
            return None
        places = np.union1d(np.fromiter(self._changed, int), np.arange(self._n_saved, len(self)))
        self._n_saved, self._changed = len(self), set()
        terms = pl.Series("term", places + FIRST_ANSWER, pl.Int32)
        parts = split_labels(self.labels(terms))
        return parts.select(terms, "kind", key="places", spelling="marks")
