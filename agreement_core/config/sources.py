"""`[[sources]]`, `[[cases]]` and `[roles]`: which files to read, and what their columns mean."""

from typing import Literal

from agreement_core.config.base import Section, Text, Texts

Format = Literal["table", "label_studio", "prodigy", "argilla", "doccano", "mturk", "toloka"]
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


class FileSet(Section):
    """Files that are read in the same way."""

    path: str
    format: Format | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    query: str | None = None
    columns: dict[Field, Texts] = {}
    exclude: Texts = ()
    replace: bool = False

    @property
    def reading(self) -> str:
        """The settings that turn bytes into records. When they change, files are read again."""
        return f"{self.format} {self.encoding} {self.sheet}"


class Source(FileSet):
    """Files of labels."""

    raters: Texts = ()
    questions: Texts = ()
    set: dict[str, Text] = {}
    date_format: str | None = None


class CaseFile(FileSet):
    """Files of attributes, joined to the labels on `case_id`."""


class Roles(Section):
    """Raters who are not independent people."""

    reference: Texts = ()
    model: Texts = ()
    tiebreak: Texts = ()
