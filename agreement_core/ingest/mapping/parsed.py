"""Records that are parsed row by row, and the verdict on those of one file taken together."""

from dataclasses import dataclass, field, replace

import polars as pl

from agreement_core.config import Config
from agreement_core.ingest.mapping.distinct import Distinct
from agreement_core.ingest.mapping.evidence import check_file
from agreement_core.ingest.mapping.labels import Reading, multilabel_questions
from agreement_core.ingest.mapping.rejection import too_many_rejected
from agreement_core.model.labels import Mapped
from agreement_core.model.notes import Note, Severity


@dataclass(frozen=True)
class Parsed:
    """What mapping makes of each row, with what is needed to judge the rows as one file."""

    mapped: Mapped  # with no refusal, notes or multi-label questions yet
    fields: pl.DataFrame  # a row for each record
    # A row for each label, bad ones too, and what each answers. A file of attributes has none.
    rows: pl.DataFrame = field(default_factory=pl.DataFrame)
    readings: Distinct[Reading] | None = None
    reason: pl.Series | None = None  # why each of `rows` is rejected, if any is
    kept_questions: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()  # made while parsing

    def judged(self, config: Config) -> Mapped:
        """Returns the mapped rows with the notes on them, and any reason to refuse their file."""
        too_many = too_many_rejected(self.mapped.rejected, self.fields)
        if (readings := self.readings) is None:
            return replace(self.mapped, refusal=too_many)
        notes = check_file(self.kept_questions, readings, self.rows, self.fields, config)
        notes += self.notes
        refusals = (note.text for note in notes if note.severity is Severity.REFUSAL)
        return replace(
            self.mapped,
            multilabel=multilabel_questions(readings, self.rows),
            refusal=next(refusals, too_many),
            notes=tuple(note.text for note in notes if note.severity is Severity.NOTE),
            unsettled=tuple(
                (reading.rubric.name, (reading.cell or "").strip())
                for reading in readings.values
                if reading.answer.may_be_a_class
            ),
        )
