"""Measures how the values of a table's columns vary, which shows what each column holds."""

import re
from functools import cache
from statistics import median

import polars as pl

from agreement_core.checks.likeness import are_grades, looks_like_prose
from agreement_core.ingest.infer.marks import is_of_marks
from agreement_core.ingest.infer.names import is_named, stem_of
from agreement_core.ingest.readers.header import field_named, written_name
from agreement_core.support.cells import BLANKS, NOT_APPLICABLE, as_number
from agreement_core.support.normalize import fold

FILE = "#file"  # a column of the profiled table: the file that each row came from
ABOVE_CHANCE = 0.1  # the `consistency` that is more than a coincidence
GAPS = NOT_APPLICABLE | {"-", "--", ".", "?", "<no annotation>", "<na>"}

_MOST_CLASSES = 100
_VALUES_READ = 2_000  # of a column, where all of them would say no more
_NO_VALUE = GAPS | set(map(fold, BLANKS))
_PERSONAL = re.compile(r"\S+@\S+\.\w+|\d{1,3}(\.\d{1,3}){3}|([0-9a-f]{0,4}:){3,7}[0-9a-f]{0,4}")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.]\d{4}.*|.*\d\d:\d\d:\d\d.*")
_JOINERS = re.compile(r"[|;,#]")


def consistency(units: pl.Series, values: pl.Series) -> float | None:
    """Returns how much more alike two values of one unit are than any two: 1 at most, 0 by chance.

    Numbers also get credit for being near. It is None where nothing varies or can be compared.
    """
    rows = pl.DataFrame({"unit": units, "value": values.cast(pl.String)}).drop_nulls()
    rows = rows.filter(pl.len().over("unit") > 1)
    if rows["value"].n_unique() < 2:
        return None
    pairs = (pl.col("len").cast(pl.Float64) * (pl.col("len") - 1)).sum()

    def alike(*keys: str) -> float:
        return float(rows.group_by(keys).len().select(pairs).item())

    by_chance = alike("value") / (rows.height * (rows.height - 1))
    as_classes = (alike("unit", "value") / alike("unit") - by_chance) / (1 - by_chance)
    ranks = rows.select("unit", pl.col("value").cast(pl.Float64, strict=False).rank()).drop_nulls()
    if ranks.height < 0.9 * rows.height or ranks["value"].n_unique() < 2:
        return as_classes
    within = ranks.group_by("unit").agg(pl.var("value")).select(pl.mean("value")).item() or 0
    return max(as_classes, float(1 - within / ranks.select(pl.var("value")).item()))


def is_moment(value: str) -> bool:
    """Tells whether a value is written like a date or a time of day."""
    return bool(_MOMENT.fullmatch(value))


class Profile:
    """Statistics on the columns of one table. `names` are those that hold any value."""

    def __init__(self, table: pl.DataFrame, names: list[str]) -> None:
        self.table = table
        self.values = cache(self._values)
        self.distinct = cache(self._distinct)
        self.is_numeric = cache(self._is_numeric)
        self.could_be_labels = cache(self._could_be_labels)
        self._members = cache(self._set_members)
        self.names = [name for name in names if self.values(name)]

    def named(self, *kinds: str) -> list[str]:
        """Returns the columns whose names suggest a kind, with an exact match first."""
        found = [name for name in self.names if is_named(name, *kinds)]
        return sorted(found, key=lambda name: fold(name) not in kinds)

    def repeats(self, *names: str) -> bool:
        """Tells whether over a tenth of the rows repeat another's values in these columns."""
        return self.distinct(*names) < 0.9 * self.table.select(names).drop_nulls().height

    def is_key(self, name: str) -> bool:
        """Tells whether nearly every row has a value of its own in a column."""
        return self.distinct(name) >= 0.9 * self.table.height - 1 and not self.repeats(name)

    def varies_within(self, key: str, name: str) -> bool:
        """Tells whether rows with the same `key` ever differ in the column `name`."""
        if key == name:
            return False
        pairs = self.table.select(key, name).drop_nulls().unique()
        return pairs[key].n_unique() < pairs.height

    def is_categorical(self, name: str) -> bool:
        most = min(_MOST_CLASSES, max(3, self.table[name].count() / 2))
        return len(self._members(name)) <= most

    def is_graded(self, name: str) -> bool:
        """Tells whether a column holds grades such as 1 to 5, and is no confidence or time."""
        return are_grades(self.values(name)) and not is_named(name, "effort")

    def is_personal(self, name: str) -> bool:
        """Tells whether a column holds e-mail or IP addresses, or says that it does."""
        some = sorted(self.values(name))[:20]
        return is_named(name, "personal") or any(map(_PERSONAL.fullmatch, some))

    def is_prose(self, name: str) -> bool:
        count = min(self.table[name].count(), _VALUES_READ * 5)
        return not self.is_categorical(name) and looks_like_prose(self.values(name), count)

    def is_serial(self, name: str) -> bool:
        """Tells whether a column counts its rows upwards, as an index does."""
        numbers = self.table[name].cast(pl.Int64, strict=False).drop_nulls()
        return len(numbers) > 2 and numbers.is_sorted() and self.is_key(name)

    def shares_values(self, name: str, other: "Profile", theirs: str) -> bool:
        """Tells whether two columns hold the same classes, or scores of the same size."""
        a, b = self._members(name), other._members(theirs)
        if self.is_categorical(name) and other.is_categorical(theirs):
            common = len(a & b)
            is_within = common > 1 and common >= 0.75 * min(len(a), len(b))
            return 2 * common >= len(a | b) or (is_within and 4 * common >= len(a | b))
        if self.is_numeric(name) and other.is_numeric(theirs):
            x, y = ([float(as_number(value) or 0) for value in values] for values in (a, b))
            return min(x) <= median(y) <= max(x) and min(y) <= median(x) <= max(y)
        return 2 * len(a & b) >= len(a | b)

    def alike(self, names: list[str]) -> list[str]:
        """Returns the largest group of columns that share their values, as raters' do."""
        groups = ([b for b in names if self.shares_values(a, self, b)] for a in names[:30])
        found = max(groups, key=len, default=[])
        # One who used a single class, or few cases, still belongs with the others.
        pool = set().union(*map(self._members, found))
        stems = {stem_of(name) for name in found}
        return [
            name
            for name in names
            if name in found
            or (stem_of(name) in stems and not is_named(name, "case_id"))
            or (self._members(name) <= pool and not self.is_numeric(name))
        ]

    @property
    def fields(self) -> dict[str, str]:
        """The columns that spell a field, such as `Case ID`, which need no guess."""
        return {key: name for name in self.table.columns if (key := field_named(name))}

    def longest_text(self, names: list[str]) -> str | None:
        """Returns the wordiest column, leaving out a judge's reasoning and sparse remarks."""
        full = (name for name in names if 2 * self.table[name].count() > self.table.height)
        names = [n for n in full if not is_named(n, "reasoning") and not self.is_nested(n)]
        words = {name: self.table[name].str.count_matches(" ").mean() for name in names}
        wordy = {name: mean for name, mean in words.items() if isinstance(mean, float) and mean > 3}
        return max(wordy, key=wordy.__getitem__, default=None)

    def lists_votes(self, name: str) -> bool:
        """Tells whether a column's cells often list a label twice, as no set does."""
        cells = self.table[name].drop_nulls().head(_VALUES_READ).str.strip_chars("[]")
        members = cells.str.split(",").list.eval(pl.element().str.strip_chars())
        repeating = (members.list.n_unique() < members.list.len()).sum()
        return repeating > 0.2 * len(members) and not self.is_numeric(name)

    def is_nested(self, name: str) -> bool:
        """Tells whether a column holds JSON objects, or lists of objects or of lists."""
        cells = self.table[name].drop_nulls().head(_VALUES_READ)
        return 2 * cells.str.contains(r"""^(\{\s*["']|\[\s*[\[{])""").sum() > len(cells)

    def _could_be_labels(self, name: str) -> bool:
        """Tells whether a column holds classes or scores, and not times, remarks or addresses."""
        title = written_name(name)
        if any(is_of_marks(value.removeprefix('["')) for value in self.values(name)):
            return True
        if is_named(title, "remark", "reasoning") and not is_named(title, "label"):
            return not self.is_prose(name) and not is_named(title, "remark") and self._is_full(name)
        if self.is_nested(name) or self.is_personal(name) or self.is_prose(name):
            return False
        if all(map(is_moment, self.values(name))):
            return False
        is_telling = is_named(title, "label", "one_rater")
        return is_telling or self.is_categorical(name) or self.is_numeric(name)

    def _is_full(self, name: str) -> bool:
        return 2 * self.table[name].count() > self.table.height and self.is_categorical(name)

    def _is_numeric(self, name: str) -> bool:
        return all(map(as_number, self.values(name)))

    def _distinct(self, *names: str) -> int:
        return self.table.select(list(dict.fromkeys(names))).drop_nulls().n_unique()

    def _values(self, name: str) -> frozenset[str]:
        found = self.table[name].drop_nulls().unique(maintain_order=True).head(_VALUES_READ)
        return frozenset(map(fold, found)) - _NO_VALUE

    def _set_members(self, name: str) -> frozenset[str]:
        """Returns the values, with lists and joined labels taken apart if that leaves fewer."""
        values = self.values(name)
        if self.is_numeric(name):
            return values
        parts = {part.strip(" []'\"") for value in values for part in _JOINERS.split(value)} - {""}
        return frozenset(parts) if 0 < len(parts) <= len(values) else values
