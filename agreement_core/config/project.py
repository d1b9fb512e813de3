"""The whole of `agreement.toml`."""

import hashlib
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationInfo, field_validator

from agreement_core.config.addresses import Target
from agreement_core.config.base import Section, Texts, require_distinct
from agreement_core.config.questions import Question
from agreement_core.config.raters import Rater, Roles, published_names, without_aliases
from agreement_core.config.reviews import Reviews
from agreement_core.config.sources import CaseFile, Source
from agreement_core.support.normalize import fold

PERIOD_LENGTHS = {"day": "1d", "week": "1w", "month": "1mo"}  # by `trend`, as Polars writes them


class Publish(Section):
    parquet: Target | None = None
    labels: bool = False  # whether the table `labels` goes there too


class Checks(Section):
    accept: Texts = ()  # the ids of the blockers that are meant


class Config(Section):
    project: str = "agreement"
    sample: str | None = None
    slices: Texts = ()
    cluster: str | None = None  # the attribute whose cases are not independent
    show: Texts = ("text",)
    trend: Literal["day", "week", "month"] = "week"
    rater_group: str | None = None  # a column that gives each label's group
    derive: dict[str, str] = Field(default_factory=dict)
    sources: tuple[Source, ...] = ()
    cases: tuple[CaseFile, ...] = ()
    raters: dict[str, Rater] = Field(default_factory=dict)
    roles: Roles = Roles()  # with aliases replaced by the names that they stand for
    questions: dict[str, Question] = Field(default_factory=dict)
    checks: Checks = Checks()
    reviews: Reviews = Reviews()
    publish: Publish = Publish()

    @field_validator("slices")
    @classmethod
    def _each_slice_is_its_own(cls, slices: Texts) -> Texts:
        if "all" in map(fold, slices):
            raise ValueError(
                "'all' stands for all cases. Give that attribute a name under [derive]"
            )
        return tuple({fold(name): name for name in slices}.values())

    @field_validator("questions")
    @classmethod
    def _each_question_is_declared_once(cls, questions: dict[str, Question]) -> dict[str, Question]:
        require_distinct(questions)
        return questions

    @field_validator("raters")
    @classmethod
    def _each_name_is_one_rater(cls, raters: dict[str, Rater]) -> dict[str, Rater]:
        published_names(raters)
        return raters

    @field_validator("roles")
    @classmethod
    def _roles_name_no_alias(cls, roles: Roles, info: ValidationInfo) -> Roles:
        return without_aliases(roles, info.data.get("raters", {}))

    @property
    def has_groups(self) -> bool:
        return bool(self.rater_group) or any(rater.group for rater in self.raters.values())

    def question(self, name: str, rubric_version: str | None = None) -> Question:
        """Returns a question's settings: in general, or as they hold for one rubric version."""
        key = fold(name)
        declared = (found for title, found in self.questions.items() if fold(title) == key)
        return next(declared, Question()).under(rubric_version)

    def public_json(self) -> str:
        """Returns the config as runs record it: without `notify`, whose addresses hold secrets."""
        return self.model_dump_json(exclude={"reviews": {"notify"}}, exclude_defaults=True)

    def digest(self, *sections: str) -> str:
        """Returns a digest of the named sections, or of all that is public."""
        text = self.model_dump_json(include=set(sections)) if sections else self.public_json()
        return hashlib.sha256(text.encode()).hexdigest()[:16]


class Project(Section):
    """A config and where it lives."""

    config: Config
    folder: Path  # what the config's paths are relative to
    store: Path
    config_path: Path | None = None  # None when there is no file, and `config` is the defaults
    as_written: Config | None = None  # if `config` has pseudonyms for forgotten raters
