"""Finds the columns that a config names."""

import json
from collections import defaultdict
from collections.abc import Collection

import polars as pl

from agreement_core.errors import RefusedFileError, nearest
from agreement_core.ingest.readers.header import field_named, written_name
from agreement_core.ingest.readers.registry import READERS, without_prefix
from agreement_core.model.records import BOOKKEEPING, DATA, RESERVED, Records
from agreement_core.support.normalize import fold

_NAMES_LISTED = 12


class Columns:
    """Looks up a file's columns by any name that a config may call them."""

    def __init__(self, records: Records) -> None:
        self.frame = records.frame
        self.names = [name for name in self.frame.columns if name not in RESERVED]
        self._reader = READERS[records.format]
        self._by_key: dict[str, list[str]] = defaultdict(list)
        for name in self.names:
            for key in {fold(name), fold(written_name(name))}:
                self._by_key[key].append(name)
        exact = set(self._by_key)
        for name in self.names:
            if (field := field_named(written_name(name))) and field not in exact:
                self._by_key[field].append(name)

    def named(self, name: str) -> pl.Series | None:
        """Returns the column of exactly this name, in any letter case, if there is one."""
        found = self._by_key.get(fold(name), [])
        if len(found) > 1:
            choices = " or ".join(f"'{each}'" for each in found[:_NAMES_LISTED])
            raise RefusedFileError(
                f"The header has '{name}' {len(found)} times. Rename all but one, or in the "
                f"config (`columns`, `raters` or `questions`) call it {choices}."
            )
        return self.frame[found[0]] if found else None

    def find(self, wanted: str) -> pl.Series | None:
        """Returns the column that a config means, also by a tool's own name or a JSON path."""
        for name in self._names_for(wanted):
            if (column := self.named(name)) is not None:
                return column
        return self._nested(wanted)

    def require(self, wanted: str, remedy: str) -> pl.Series:
        """Returns what `find` finds, or refuses the file with a message ending in `remedy`."""
        if (column := self.find(wanted)) is None:
            raise self.missing(wanted, remedy)
        return column

    def missing(self, wanted: str, remedy: str) -> RefusedFileError:
        listed = ", ".join(f"'{name[:40]}'" for name in self.names[:_NAMES_LISTED]) or "nothing"
        more = ", …" if len(self.names) > _NAMES_LISTED else ""
        hint = nearest(wanted, (name[:40] for name in self.names))
        return RefusedFileError(
            f"There is no column '{wanted}': the header has {listed}{more}. {hint} {remedy}"
        )

    def _names_for(self, wanted: str) -> list[str]:
        """Returns the names that a config's column may have in the records, likeliest first."""
        if not self._reader.is_export:
            return [wanted]
        field = self._reader.field_names.get(fold(wanted), wanted)
        return [DATA + wanted, wanted, without_prefix(wanted), BOOKKEEPING + wanted, field]

    def _nested(self, wanted: str) -> pl.Series | None:
        """Reads `meta.locale` as the key `locale` of the JSON objects in the column `meta`."""
        outer, _, key = wanted.rpartition(".")
        if not outer:
            return None
        # A key at a time, so that JSON which is kept as a string inside JSON is reached too.
        if (column := self.named(outer)) is None and (column := self._nested(outer)) is None:
            return None
        path = f"$[{json.dumps(key, ensure_ascii=False)}]"
        try:
            return column.str.json_path_match(path).alias(wanted)
        except pl.exceptions.PolarsError:  # no JSON path can spell this key
            return None


def making_room(frame: pl.DataFrame, fields: Collection[str]) -> pl.DataFrame:
    """Prefixes with `data.` each column that spells one of the fields which a layout will add."""
    taken = set(map(fold, frame.columns))

    def moved(name: str) -> str:
        while fold(name) in taken:
            name = DATA + name
        return name

    return frame.rename(
        {n: moved(n) for n in frame.columns if field_named(written_name(n)) in fields}
    )
