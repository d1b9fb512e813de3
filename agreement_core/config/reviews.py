"""`[reviews]`: when to open a review, and whom to tell."""

from pydantic import Field

from agreement_core.config.base import Section, Text, Texts


class Floor(Section):
    at_least: float = Field(ge=-1, le=1)
    class_: Text | None = Field(default=None, alias="class")


class Reviews(Section):
    min_drop: float = Field(default=0.05, ge=0, le=1)
    floors: tuple[Floor, ...] = ()
    notify: Texts = ()
