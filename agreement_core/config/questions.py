"""`[questions.NAME]`: what the labels of a question mean."""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from agreement_core.config.base import Section, Texts
from agreement_core.support.normalize import fold

Scale = Literal["nominal", "ordinal", "interval", "ratio", "multilabel"]


class Question(Section):
    scale: Scale | None = None  # nominal, unless its answers are sets
    classes: Texts = ()
    missing: Texts = ()
    abstain: Texts = ()
    separator: str | None = Field(default=None, min_length=1)
    # The credit for each pair of classes, from 0 to 1, with rows and columns in their order.
    weights: tuple[tuple[float, ...], ...] = ()
    # The advantage that a person may have over a model judge that still passes.
    judge_margin: float = Field(default=0.1, ge=0, lt=1)

    @model_validator(mode="after")
    def _each_label_has_one_meaning(self) -> Self:
        listed: dict[str, str] = {}
        for key in ("classes", "missing", "abstain"):
            for label in getattr(self, key):
                earlier = listed.get(fold(label))
                if earlier == key == "classes":
                    raise ValueError(
                        f"`classes` lists '{label}' twice (letter case is ignored, and 1.0 is 1). "
                        "Remove one."
                    )
                if earlier not in (None, key):
                    raise ValueError(f"'{label}' is in `{earlier}` and `{key}`. Keep it in one.")
                listed[fold(label)] = key
        return self

    @model_validator(mode="after")
    def _classes_fit_the_scale(self) -> Self:
        if "" in self.classes:
            raise ValueError("`classes` lists an empty label, which is always missing. Remove it.")
        if self.scale not in ("interval", "ratio"):
            return self
        for label in self.classes:
            if not math.isfinite(number := _number(label)):
                raise ValueError(
                    f"class '{label}' is not a number, which scale = \"{self.scale}\" needs. "
                    'For words in order, use scale = "ordinal".'
                )
            if number < 0 and self.scale == "ratio":
                raise ValueError(f"class '{label}' is negative. Use scale = \"interval\".")
        return self

    @model_validator(mode="after")
    def _separator_fits_the_scale(self) -> Self:
        if self.separator and self.scale not in (None, "multilabel"):
            raise ValueError('`separator` splits sets. Remove it, or use scale = "multilabel".')
        return self

    @model_validator(mode="after")
    def _weights_fit_the_classes(self) -> Self:
        if not self.weights:
            return self
        if self.scale not in ("ordinal", "interval", "ratio"):
            raise ValueError(
                f"a {self.scale or 'nominal'} question has no near misses for `weights` to credit. "
                'Remove them, or use scale = "ordinal".'
            )
        size = len(self.classes)
        if not size:
            raise ValueError("`weights` needs `classes` to name its rows and columns. Add them.")
        if {len(self.weights), *map(len, self.weights)} != {size}:
            raise ValueError(f"`weights` needs {size} rows of {size} numbers, one for each class.")
        _check_credits(self.classes, self.weights)
        return self


def _check_credits(classes: tuple[str, ...], weights: tuple[tuple[float, ...], ...]) -> None:
    for i, row in enumerate(weights):
        for j, credit in enumerate(row):
            found = f"`weights` gives {credit:g} to '{classes[i]}' against '{classes[j]}'"
            if not 0 <= credit <= 1:
                raise ValueError(f"{found}. Use 0 for no credit, up to 1 for full agreement.")
            if i == j and credit != 1:
                raise ValueError(f"{found}. Weights are credit, not cost: put 1 on the diagonal.")
            if credit != weights[j][i]:
                raise ValueError(f"{found}, but {weights[j][i]:g} the other way. Make them equal.")


def _number(label: str) -> float:
    try:
        return float(label)
    except ValueError:
        return math.nan
