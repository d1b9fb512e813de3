"""`[questions.NAME]`: what the labels of a question mean."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from agreement_core.config.base import Section, Texts
from agreement_core.model.scales import SCALES, Scale, scale_for


def _registered(name: object) -> object:
    if isinstance(name, str) and name in SCALES:
        return name
    *others, last = map(repr, SCALES)
    raise ValueError(f"Input should be {', '.join(others)} or {last}")


ScaleName = Annotated[str, BeforeValidator(_registered)]


class Question(Section):
    scale: ScaleName | None = None  # nominal, unless its answers are sets
    classes: Texts = ()
    missing: Texts = ()
    abstain: Texts = ()
    separator: str | None = Field(default=None, min_length=1)
    # The credit for each pair of classes, from 0 to 1, with rows and columns in their order.
    weights: tuple[tuple[float, ...], ...] = ()
    # The advantage that a person may have over a model judge that still passes.
    judge_margin: float = Field(default=0.1, ge=0, lt=1)

    @model_validator(mode="after")
    def _keys_fit_the_scale(self) -> Self:
        scale = scale_for("", self)
        self._check_each_label_has_one_meaning(scale)
        scale.check_settings()
        return self

    def _check_each_label_has_one_meaning(self, scale: Scale) -> None:
        listed: dict[str, str] = {}
        for key in ("classes", "missing", "abstain"):
            for label in getattr(self, key):
                earlier = listed.get(scale.identity(label))
                if earlier == key == "classes":
                    raise ValueError(
                        f"`classes` lists '{label}' twice (letter case is ignored, and 1.0 is 1). "
                        "Remove one."
                    )
                if earlier not in (None, key):
                    raise ValueError(f"'{label}' is in `{earlier}` and `{key}`. Keep it in one.")
                listed[scale.identity(label)] = key
