"""`[questions.NAME]`: what the labels of a question mean."""

from typing import Literal

from agreement_core.config.base import Section, Texts

Scale = Literal["nominal", "ordinal", "interval", "ratio", "multilabel"]


class Question(Section):
    scale: Scale | None = None  # nominal, unless its answers are sets
    classes: Texts = ()
    missing: Texts = ()
    abstain: Texts = ()
    separator: str | None = None
