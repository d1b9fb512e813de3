"""`[[sources]]`, `[[cases]]` and `[roles]`: which files to read, and what their columns mean."""

from typing import Literal, Self, get_args

import pydantic
from pydantic import field_validator, model_validator

from agreement_core.config.addresses import Origin, VariableName
from agreement_core.config.base import Section, Text, Texts

# Each but `table` names a module of `ingest/readers/tools/`. Readers are tried in this order.
Format = Literal["doccano", "label_studio", "prodigy", "argilla", "mturk", "toloka", "table"]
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


class FileSet(Section):
    """The keys that `[[sources]]` and `[[cases]]` share: which files, and how to read them."""

    path: Origin
    format: Format | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    query: str | None = None
    columns: dict[Field, Texts] = pydantic.Field(default_factory=dict)
    exclude: Texts = ()
    replace: bool = False
    token_env: VariableName = "LABEL_STUDIO_API_KEY"  # where a Label Studio address has its token

    @property
    def reading(self) -> str:
        """The settings that turn bytes into records. When they change, files are read again."""
        return f"{self.format} {self.encoding} {self.sheet} {self.uses_position}"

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

    @field_validator("set")
    @classmethod
    def _placeholders_are_known(cls, constants: dict[str, str]) -> dict[str, str]:
        for value in constants.values():
            if "{" in value.replace("{stem}", "").replace("{folder}", ""):
                raise ValueError(f"'{value}' can hold only {{stem}} and {{folder}} in braces")
        return constants


class CaseFile(FileSet):
    """A `[[cases]]` entry: files of attributes, which are joined to the labels on `case_id`."""


class Roles(Section):
    """The `[roles]` table, which names the raters who are not independent people."""

    reference: Texts = ()
    model: Texts = ()
    tiebreak: Texts = ()
