"""Lists the rows of the cases that were given two sample weights, in one file or in several."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.ingest.mapper import Mapper
from agreement_core.model.notes import Note
from agreement_core.model.records import ROW_NUMBER
from agreement_core.store.catalog import Catalog
from agreement_core.store.set_aside import cases_with_two_weights, replace_rejections
from agreement_core.support.text import counted

_REASON = "its case has two different values of sample_weight; give all its rows the same one"
_CASES_THAT_BLOCK = 20
_ROWS = pl.Schema({"path": pl.String(), "row_number": pl.Int64()})


def reject_two_weights(catalog: Catalog, mappers: Mapping[int, Mapper]) -> Iterator[Note]:
    """Puts those rows in `rejected_rows`, and returns the notes on them. Align first."""
    cases, rows = cases_with_two_weights(catalog.ledger), [_ROWS.to_frame()]
    batches = set(cases["batch_id"])
    for file in catalog.files:
        is_involved = any(held.batch_id in batches for held in catalog.held(file))
        if not is_involved or file.file_id not in mappers:
            continue
        with suppress(RefusedFileError):  # the note still counts its cases
            for _, part in catalog.parts(file.places):
                bad = mappers[file.file_id].cases(part).join(cases, on="case_id", how="semi")
                numbers = part.frame[ROW_NUMBER][bad["position"]]
                rows.append(pl.DataFrame({"path": file.name, "row_number": numbers}, _ROWS))
    replace_rejections(catalog.ledger, _REASON, pl.concat(rows).unique(maintain_order=True))
    return weight_notes(cases["case_id"].n_unique())


def weight_notes(n: int) -> Iterator[Note]:
    """Yields the note on `n` cases with two weights, which is a blocker if they are many."""
    if n:
        text = (
            f"Left out for having two different sample weights: {counted(n, 'case')}. "
            "A weight belongs to the case, so give all its rows the same one. "
            'If the column means something else, use set = { sample_weight = "1" }.'
        )
        yield Note.blocker("weights", text) if n >= _CASES_THAT_BLOCK else Note("weights", text)
