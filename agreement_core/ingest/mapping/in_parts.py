"""Maps a large file a part at a time, and keeps of its rows only what the verdict on it needs."""

from dataclasses import replace
from pathlib import PurePath

import polars as pl

from agreement_core.config import Config, FileSet
from agreement_core.errors import IndivisibleError
from agreement_core.ingest.mapping import parse
from agreement_core.ingest.mapping.labels import read_answers
from agreement_core.ingest.mapping.parsed import Parsed
from agreement_core.ingest.mapping.rejection import UNREADABLE_TIME
from agreement_core.model.labels import Mapped
from agreement_core.model.records import ROW_NUMBER, Records

_FIELDS_JUDGED = (ROW_NUMBER, "question", "sample_weight")
_ROWS_JUDGED = (ROW_NUMBER, "case_id", "question", "rubric_version", "label")
_REPEATED = "^(question|rubric_version|label)$"
_EXAMPLE_RECORDS = 2_000
_EXAMPLE_LABELS = 100  # of each question


class PartMapper:
    """Maps the parts of one plain table under one source."""

    def __init__(
        self, source: FileSet, config: Config, path: PurePath, day_first: bool | None
    ) -> None:
        self.source, self.config, self.path = source, config, path
        self._day_first, self._is_order_given = day_first, day_first is not None
        self._parts: list[Parsed] = []

    def add(self, records: Records) -> Mapped:
        """Returns the rows of the next part, with no verdict."""
        parsed = parse(records, self.source, self.config, self.path, day_first=self._day_first)
        mapped = parsed.mapped
        is_assumed = self._day_first is not None and not self._is_order_given
        if is_assumed and mapped.rejected["reason"].str.contains(UNREADABLE_TIME).any():
            raise IndivisibleError  # its dates may be in another order than those above
        self._day_first = mapped.day_first
        self._parts.append(self._reduced(parsed))
        return mapped

    def summary(self) -> Mapped:
        """Returns the whole file's verdict and rejected rows, with only examples of its labels."""
        parts, first = self._parts, self._parts[0]
        rejected = pl.concat(part.mapped.rejected for part in parts)
        mapped = replace(
            first.mapped,
            labels=pl.concat(part.mapped.labels for part in parts),
            rejected=rejected.sort("row_number", maintain_order=True),
            day_first=self._day_first,
        )
        rows = pl.concat(part.rows for part in parts)
        return replace(
            first,
            mapped=mapped,
            fields=pl.concat(part.fields for part in parts),
            rows=rows,
            readings=first.readings and read_answers(rows, self.config),
            notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        ).judged(self.config)

    def _reduced(self, parsed: Parsed) -> Parsed:
        labels, attributes = parsed.mapped.labels, parsed.mapped.case_attributes
        is_example = pl.struct(
            "rater", "role", pl.col("labelled_at").is_null()
        ).is_first_distinct() | (
            pl.col("label").is_not_null() & (pl.col("label").cum_count() <= _EXAMPLE_LABELS)
        ).over("question")
        mapped = replace(
            parsed.mapped,
            labels=copied(labels.filter(is_example)),
            case_attributes=copied(attributes.head(0 if self._parts else _EXAMPLE_RECORDS)),
        )
        fields, rows = (
            frame[[name for name in frame.columns if name in names]].with_columns(
                pl.col(ROW_NUMBER).cast(pl.Int32), pl.col(_REPEATED).cast(pl.Categorical)
            )
            for frame, names in ((parsed.fields, _FIELDS_JUDGED), (parsed.rows, _ROWS_JUDGED))
        )
        if "case_id" in rows:  # ids are only counted, and only where there are many questions
            rows = rows.with_columns(rows["case_id"].hash())
            rows = rows if "question" in rows else rows.drop("case_id")
        readings = parsed.readings and replace(parsed.readings, places=pl.Series())
        return replace(
            parsed, mapped=mapped, fields=fields, rows=rows, readings=readings, reason=None
        )


def copied(rows: pl.DataFrame) -> pl.DataFrame:
    """Returns a copy whose texts no longer keep those of the whole part in memory."""
    return rows.with_columns(pl.col(pl.String) + "")
