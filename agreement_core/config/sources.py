"""`[[sources]]` and `[[cases]]`: which files to read, and what their columns mean."""

import json
from typing import Any, Literal, Self, get_args

import pydantic
from pydantic import field_validator, model_validator

from agreement_core.config.addresses import Origin, VariableName
from agreement_core.config.base import Section, Text, Texts
from agreement_core.config.patterns import PLACEHOLDERS, placeholders

# Each but `table` names a module of `ingest/readers/tools/`. Readers are tried in this order.
Format = Literal[
    "doccano",
    "label_studio",
    "prodigy",
    "argilla",
    "coco",
    "potato",
    "mturk",
    "toloka",
    "appen",
    "table",
]
Field = Literal[
    "case_id",
    "rater",
    "label",
    "question",
    "case_version",
    "rubric_version",
    "role",
    "labelled_at",
    "sample_weight",
    "text",
]
FIELDS: tuple[Field, ...] = get_args(Field)

# Stands for a column in `columns` and `query`, where a table has no id but each row's position.
POSITION = "#position"

# The keys that match columns by name, each for one kind of cell.
_PATTERN_KEYS = ("label_columns", "tick_columns", "count_columns")
# The keys that reshape a table when it is read, whether it comes from a file or from memory.
LAYOUT_KEYS = ("explode", *_PATTERN_KEYS, "skip_columns", "collect", "anonymous")


class FileSet(Section):
    """The keys that `[[sources]]` and `[[cases]]` share: which files, and how to read them."""

    path: Origin
    format: Format | None = None
    encoding: str = "utf-8"
    delimiter: str | None = None
    sheet: str | None = None
    header_rows: int = pydantic.Field(default=1, ge=0, le=10)
    json_keys: Texts = ()
    query: str | None = None
    columns: dict[Field, Texts] = pydantic.Field(default_factory=dict)
    exclude: Texts = ()
    replace: bool = False
    token_env: VariableName = "LABEL_STUDIO_API_KEY"  # where a Label Studio address has its token

    @property
    def reading(self) -> str:
        """The settings that turn bytes into records. When they change, files are read again."""
        usual = f"{self.format} {self.encoding} {self.sheet} {self.uses_position}"
        # Reshaping looks for the columns of the fields, and may drop the rest.
        return usual + self.layout + (self._given("columns", "query") if self.reshapes else "")

    @property
    def layout(self) -> str:
        """The keys that say how the table is laid out, as JSON. It is empty if none is given."""
        return self._given("delimiter", "header_rows", "json_keys", *LAYOUT_KEYS)

    @property
    def reshapes(self) -> bool:
        """Whether any of LAYOUT_KEYS is given."""
        return any(getattr(self, key, None) for key in LAYOUT_KEYS)

    def _given(self, *keys: str) -> str:
        given = self.model_dump(include={*keys}, exclude_defaults=True)
        return json.dumps(given, sort_keys=True) if given else ""

    @property
    def uses_position(self) -> bool:
        return POSITION in self.named_columns or POSITION in (self.query or "")

    @property
    def named_columns(self) -> list[str]:
        return [name for names in self.columns.values() for name in names]

    @property
    def names_files(self) -> bool:
        """Whether `set` takes a value from the file's path, so that a rename changes its labels."""
        return False

    @field_validator("encoding")
    @classmethod
    def _is_a_text_encoding(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except (LookupError, UnicodeError):
            raise ValueError(f"'{encoding}' is no encoding; try 'cp1252' or 'utf-16'") from None
        return encoding

    @field_validator("delimiter")
    @classmethod
    def _is_one_character(cls, delimiter: str | None) -> str | None:
        if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n\0'):
            raise ValueError('it takes one ASCII character but a quote, such as ";" or "\\t"')
        return delimiter

    @field_validator("json_keys")
    @classmethod
    def _levels_differ(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if len({name.lower() for name in names if name}) < len(names):
            raise ValueError("give each level of keys a name of its own")
        return names

    @field_validator("columns")
    @classmethod
    def _only_ids_are_compound(cls, columns: dict[Field, Texts]) -> dict[Field, Texts]:
        for field, names in columns.items():
            if not names or (len(names) > 1 and field != "case_id"):
                raise ValueError(
                    f"{field} takes one column, and only case_id may take several. For a column "
                    "per rater or per question use `raters` or `questions`"
                )
        return columns


class Source(FileSet):
    """A `[[sources]]` entry, which describes files of labels."""

    raters: Texts = ()
    questions: Texts = ()
    set: dict[str, Text] = pydantic.Field(default_factory=dict)
    date_format: str | None = None
    recoded: bool = False  # its labels are what `recode` makes, as those of an adjudicator are
    explode: Texts = ()
    label_columns: Texts = ()
    tick_columns: Texts = ()
    count_columns: Texts = ()
    skip_columns: Texts = ()
    collect: bool = False
    anonymous: bool = False

    @property
    def reading(self) -> str:
        return super().reading + (self._given("questions") if self.collect else "")

    @property
    def pattern_key(self) -> str | None:
        """The one of `label_columns`, `tick_columns` and `count_columns` that is given."""
        return next((key for key in _PATTERN_KEYS if getattr(self, key)), None)

    @property
    def patterns(self) -> tuple[str, ...]:
        return self.label_columns or self.tick_columns or self.count_columns

    @property
    def fields_in_names(self) -> list[str]:
        """The fields, other than the label, that the patterns take from the columns' names."""
        return _fields_of(self.patterns[0]) if self.patterns else []

    @property
    def named_columns(self) -> list[str]:
        return [*super().named_columns, *self.raters, *self.questions]

    @property
    def names_files(self) -> bool:
        return any("{stem}" in value or "{folder}" in value for value in self.set.values())

    @model_validator(mode="after")
    def _each_field_has_one_origin(self) -> Self:
        if twice := sorted(self.columns.keys() & self.set.keys()):
            raise ValueError(f"both `columns` and `set` give {twice[0]}; keep one")
        if self.raters and {"rater", "label"} & {*self.columns, *self.set}:
            raise ValueError(
                "`raters` names columns that each hold one rater's labels, so `columns` and `set` "
                "cannot give rater or label too; keep one"
            )
        return self

    @model_validator(mode="before")
    @classmethod
    def _imply_keys(cls, keys: Any) -> Any:
        """Counts name no rater, and a vote with no name cannot be followed through a revision."""
        if isinstance(keys, dict) and (keys.get("count_columns") or keys.get("anonymous") is True):
            return {**keys, "anonymous": True, "replace": True}
        return keys

    @model_validator(mode="after")
    def _layout_keys_fit_together(self) -> Self:
        given = [key for key in (*_PATTERN_KEYS, "raters", "collect") if getattr(self, key)]
        if len(given) > 1:
            raise ValueError(f"`{given[0]}` and `{given[1]}` are two layouts; keep one")
        key, named = self.pattern_key, self.fields_in_names
        for field in [*named, "label"] if key else []:
            # The name may give one part of a compound id.
            if field in self.set or field not in self.columns.get(field, (field,)):  # type: ignore[call-overload]
                raise ValueError(f"`{key}` gives {field}, so `columns` and `set` cannot; keep one")
        if key and self.questions and "question" not in {*named, *self.columns}:
            raise ValueError(f"`questions` and `{key}` both name columns; use {{question}} in it")
        if self.skip_columns and not key:
            raise ValueError(f"`skip_columns` needs one of {', '.join(_PATTERN_KEYS)}")
        if self.query and (self.anonymous or self.collect):
            raise ValueError(
                "`anonymous`, `count_columns` and `collect` join rows by their case before "
                "`query` runs, so they cannot be used with it"
            )
        names_raters = self.raters or self.collect or "rater" in {*named, *self.columns, *self.set}
        if self.anonymous and names_raters:
            raise ValueError(
                "the votes of `anonymous` and `count_columns` have no rater, so no other key can "
                "name or need one"
            )
        return self

    @field_validator(*_PATTERN_KEYS, "skip_columns")
    @classmethod
    def _patterns_are_alike(
        cls, patterns: tuple[str, ...], info: pydantic.ValidationInfo
    ) -> tuple[str, ...]:
        allowed = [p for p in PLACEHOLDERS if p != "label" or info.field_name != "label_columns"]
        for pattern in patterns:
            names = placeholders(pattern)
            if len({*names} & {*allowed}) < len(names):
                listed = ", ".join(f"{{{name}}}" for name in allowed)
                raise ValueError(f"'{pattern}' can hold only {listed} in braces, each once")
            if info.field_name != "skip_columns" and _fields_of(pattern) != _fields_of(patterns[0]):
                raise ValueError(f"'{patterns[0]}' and '{pattern}' must name the same fields")
        return patterns

    @field_validator("set")
    @classmethod
    def _placeholders_are_known(cls, constants: dict[str, str]) -> dict[str, str]:
        for value in constants.values():
            if "{" in value.replace("{stem}", "").replace("{folder}", ""):
                raise ValueError(f"'{value}' can hold only {{stem}} and {{folder}} in braces")
        return constants


def _fields_of(pattern: str) -> list[str]:
    return sorted(name for name in placeholders(pattern) if name != "label")


class CaseFile(FileSet):
    """A `[[cases]]` entry: files of attributes, which are joined to the labels on `case_id`."""
