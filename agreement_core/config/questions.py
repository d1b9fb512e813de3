"""`[questions.NAME]`: what the labels of a question mean."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from agreement_core.config.base import Section, Text, Texts, require_distinct
from agreement_core.model.scales import SCALES, Scale, scale_for
from agreement_core.model.scales.base import DEFAULT_IOU
from agreement_core.support.normalize import fold


def _registered(name: object) -> object:
    if isinstance(name, str) and name in SCALES:
        return name
    *others, last = map(repr, SCALES)
    raise ValueError(f"Input should be {', '.join(others)} or {last}")


ScaleName = Annotated[str, BeforeValidator(_registered)]


class RubricClasses(Section):
    """`[questions.NAME.rubrics.VERSION]`: the keys that one rubric version has of its own."""

    classes: Texts
    weights: tuple[tuple[float, ...], ...] = ()


class Question(Section):
    scale: ScaleName | None = None  # nominal, unless its answers are sets
    classes: Texts = ()
    missing: Texts = ()
    abstain: Texts = ()
    # The label that each of some labels becomes, before anything else is made of it.
    recode: dict[Text, Text] = Field(default_factory=dict)
    separator: str | None = Field(default=None, min_length=1)
    # The credit for each pair of classes, from 0 to 1, with rows and columns in their order.
    weights: tuple[tuple[float, ...], ...] = ()
    # The advantage that a person may have over a model judge that still passes.
    judge_margin: float = Field(default=0.1, ge=0, lt=1)
    iou: float = Field(default=DEFAULT_IOU, gt=0, le=1)  # from which two boxes of a class agree
    rubrics: dict[str, RubricClasses] = Field(default_factory=dict)

    def under(self, rubric_version: str | None) -> Self:
        """Returns the settings with that version's `classes` and `weights`, if it has its own."""
        for version, own in self.rubrics.items():
            if rubric_version is not None and fold(version) == fold(rubric_version):
                return self.model_copy(update={**dict(own), "rubrics": {}})
        return self

    def after_recoding(self) -> Self:
        """Returns the settings for labels that are recoded already, and must not be again."""
        made = set(map(fold, self.recode.values()))
        kept = {old: new for old, new in self.recode.items() if fold(old) not in made}
        return self.model_copy(update={"recode": kept})

    @property
    def class_lists(self) -> list[tuple[str, ...]]:
        """Each rubric version's own `classes`, and then the question's."""
        return [*(own.classes for own in self.rubrics.values()), self.classes]

    @property
    def named_labels(self) -> list[str]:
        """The labels whose spelling the config gives. Of two spellings, the later holds."""
        classes = (name for names in self.class_lists for name in names)
        return [*filter(None, self.recode.values()), *classes]

    @field_validator("rubrics", mode="before")
    @classmethod
    def _versions_are_whole_and_distinct(cls, rubrics: object) -> object:
        for start, own in rubrics.items() if isinstance(rubrics, dict) else ():
            for rest in own if isinstance(own, dict) else ():
                if isinstance(own[rest], dict):  # TOML splits a bare key at each point
                    raise ValueError(f'put a version with a point in quotes: "{start}.{rest}"')
        require_distinct(rubrics if isinstance(rubrics, dict) else ())
        return rubrics

    @field_validator("recode", mode="before")
    @classmethod
    def _codes_are_quoted(cls, recode: object) -> object:
        for start, rest in recode.items() if isinstance(recode, dict) else ():
            if isinstance(rest, dict) and rest:  # TOML splits a bare key at each point
                raise ValueError(f'put a label with a point in quotes: "{start}.{min(rest)}"')
        return recode

    @model_validator(mode="after")
    def _keys_fit_the_scale(self) -> Self:
        self._check_keys()
        for version in self.rubrics:
            try:
                self.under(version)._check_keys()
            except ValueError as error:
                raise ValueError(f"under the rubric version '{version}', {error}") from None
        self._check_recode_gives_labels()
        return self

    def _check_keys(self) -> None:
        scale = scale_for("", self)
        self._check_each_label_has_one_meaning(scale)
        scale.check_settings()
        self._check_recode(scale)

    def _check_each_label_has_one_meaning(self, scale: Scale) -> None:
        listed: dict[str, str] = {}
        for key in ("classes", "missing", "abstain"):
            for label in getattr(self, key):
                earlier = listed.get(scale.identity(label))
                if earlier == key == "classes":
                    raise ValueError(
                        f"`classes` lists '{label}' twice (1.0 is 1, and a numeric scale compares "
                        "by value). Remove one."
                    )
                if earlier not in (None, key):
                    raise ValueError(f"'{label}' is in `{earlier}` and `{key}`. Keep it in one.")
                listed[scale.identity(label)] = key

    def _check_recode(self, scale: Scale) -> None:
        key = scale.identity
        no_answers = {key(x): name for name in ("missing", "abstain") for x in getattr(self, name)}
        targets: dict[str, str] = {}
        for old, new in self.recode.items():
            if not old:
                raise ValueError("`recode` renames an empty label, which is always missing.")
            if key(earlier := targets.setdefault(key(old), new)) != key(new):
                raise ValueError(
                    f"`recode` turns '{old}' into both '{earlier}' and '{new}' (letter case is "
                    "ignored, and 1.0 is 1). Remove one."
                )
            if key(old) in no_answers:
                raise ValueError(
                    f"'{old}' is in `{no_answers[key(old)]}` and `recode`. Keep it in one."
                )

    def _check_recode_gives_labels(self) -> None:
        """Each new name must be valid under some rubric version."""
        scales = [scale_for("", self.under(version)) for version in (None, *self.rubrics)]
        for old, new in self.recode.items():
            faults = [scale.declared[scale.identity(old)].fault for scale in scales]
            if all(faults):
                why = (faults[0] or "").replace("''", "the question")
                raise ValueError(f"`recode` turns '{old}' into '{new}', but {why}.")
