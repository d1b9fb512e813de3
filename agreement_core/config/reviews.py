"""`[reviews]`: when to open a review, and whom to tell."""

from typing import Self

from pydantic import Field, model_validator

from agreement_core.config.base import Section, Text, Texts


class Floor(Section):
    """The least that a headline may be: the whole's, unless a class, slice or model is named."""

    at_least: float = Field(ge=-1, le=1)
    question: Text | None = None  # else every question
    class_: Text | None = Field(default=None, alias="class")
    slice: Text | None = None  # NAME=VALUE, or NAME for each of its values
    model: Text | None = None  # then it holds that model's kappa, and not the people's agreement

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        if self.class_ is not None and self.slice is not None:
            raise ValueError("a floor is for a `class` or for a `slice`. Write one floor for each.")
        if self.class_ is not None and self.model is not None:
            raise ValueError("a floor on a `model` holds for all classes together. Remove `class`.")
        return self

    def __str__(self) -> str:
        named = {
            "question": self.question,
            "model": self.model,
            "class": self.class_,
            "slice": self.slice,
        }
        subject = ", ".join(f"{kind} '{name}'" for kind, name in named.items() if name is not None)
        return f"{self.at_least:g} for {subject or 'the headline'}"


class Reviews(Section):
    min_drop: float = Field(default=0.05, ge=0, le=1)
    floors: tuple[Floor, ...] = ()
    notify: Texts = ()
