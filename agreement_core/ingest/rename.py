"""Puts pseudonyms in place of forgotten raters' names: in records, in paths and in the config.

`forget --rater` does so to what the store holds, and every later run to what it is given. Both go
through these functions, so a row that is delivered again still matches the stored one.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace

import polars as pl

from agreement_core.config import Project
from agreement_core.config.raters import Roles
from agreement_core.config.renaming import with_pseudonyms
from agreement_core.errors import RefusedFileError
from agreement_core.ingest.locations import Found
from agreement_core.ingest.mapper import Mapper
from agreement_core.model.records import RESERVED, Records
from agreement_core.support.normalize import fold
from agreement_core.support.pseudonyms import Pseudonyms, is_distinctive

_MOST_NAMES = 5_000  # a column with more values is searched only for names found elsewhere


def renamed_project(project: Project, names: Pseudonyms) -> Project:
    """Returns the project as a run must see and record it."""
    if not names:
        return project
    config = with_pseudonyms(project.config, names)
    return project.model_copy(update={"config": config, "as_written": project.config})


def renamed_files(files: dict[str, Found], names: Pseudonyms) -> dict[str, Found]:
    """Returns the files under the paths that the ledger may keep."""
    if not names:
        return files
    renamed = (replace(f, path=names.in_path(f.path), address=f.path) for f in files.values())
    return {found.path: found for found in renamed}


def renamed_records(
    records: Records, mapper: Mapper, names: Pseudonyms, known: Collection[str] = ()
) -> Records:
    """Replaces the names in every column where that changes nothing of a label but its rater.

    `known` are names to look for besides those that the records themselves give away.
    """
    records = replace(records, frame=_with_headers_renamed(records.frame, mapper, names))
    # Aliases and roles are declared for the pseudonym, and would make it differ from the name.
    plain = mapper.config.model_copy(update={"raters": {}, "roles": Roles()})
    mapper = replace(mapper, config=plain)
    labels = _labels(records, mapper)
    columns = records.frame.drop(RESERVED, strict=False).get_columns()
    values = [column.drop_nulls().unique() for column in columns]
    candidates = [labels["rater"].drop_nulls().unique()]
    candidates += (each for each in values if len(each) <= _MOST_NAMES)
    found = {*known, *(cell.strip() for each in candidates for cell in each if names.of(cell))}
    if not found:
        return records
    wanted = labels.with_columns(_edited(labels["rater"], names.as_name))
    of_raters = {fold(n) for s in mapper.sources for n in s.columns.get("rater", ["rater"])}
    for column, distinct in zip(columns, values, strict=True):
        for edits in _edits(distinct, found, names):
            edited = records.frame[column.name].replace(edits)
            trial = replace(records, frame=records.frame.with_columns(edited))
            after = _labels(trial, mapper)
            is_harmless = after.with_columns(_edited(after["rater"], names.as_name)).equals(wanted)
            names_raters = fold(column.name) in of_raters or not after.equals(labels)
            if is_harmless and (names_raters or all(map(is_distinctive, found))):
                records, labels = trial, after
    return records


def _with_headers_renamed(frame: pl.DataFrame, mapper: Mapper, names: Pseudonyms) -> pl.DataFrame:
    """A header that is a short name counts as one only where the config takes it for a rater."""
    raters = {fold(name) for source in mapper.sources for name in getattr(source, "raters", ())}
    quoted = "".join(source.query or "" for source in mapper.sources)

    def renamed(header: str) -> str:
        new = names.of(header)
        return new if new and (new in raters or f'"{new}"' in quoted) else names.in_data(header)

    return frame.rename({name: renamed(name) for name in frame.columns if name not in RESERVED})


def _edits(values: pl.Series, found: set[str], names: Pseudonyms) -> Iterator[dict[str, str]]:
    """Yields new texts for the cells that are a name, and then for those that mention one."""
    spellings = list({form for name in found for form in (name.lower(), fold(name))})
    holding = values.filter(values.str.to_lowercase().str.contains_any(spellings)).to_list()
    whole = {cell: new for cell in holding if (new := names.of(cell))}
    inside = {c: new for c in holding if c not in whole and (new := names.in_data(c)) != c}
    yield from filter(None, (whole, inside))


def _labels(records: Records, mapper: Mapper) -> pl.DataFrame:
    """Returns the labels and rejections that the records give, as text, in order."""
    with suppress(RefusedFileError):
        mapped = mapper.stored(records, None)
        return pl.concat(rows.cast(pl.String) for m in mapped for rows in (m.labels, m.rejections))
    return pl.DataFrame(schema={"rater": pl.String})


def _edited(texts: pl.Series, edit: Callable[[str], str]) -> pl.Series:
    return texts.replace({text: edit(text) for text in texts.drop_nulls().unique()})
