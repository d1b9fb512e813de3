"""Numbers for names. Pairing and counting work on integers; text returns for publishing."""

from collections.abc import Iterable

import polars as pl

from agreement_core.config import Config
from agreement_core.engine.groups import Groups
from agreement_core.support.normalize import fold, fold_slice

TERM = pl.Int32

EVERYTHING = 0  # the slice `all`
CONFLICT = 1  # stands in for a rater's label when nothing orders two different ones
REFERENCE = 2  # the rater that all reference labels are put under

QUESTION, RATER, VERSION, PATTERN = "question", "rater", "version", "pattern"
_FIXED = [("slice:all", "all", "all"), ("", "conflict", "(conflict)"), ("", "ref", "reference")]


def label_kind(question: int) -> str:
    return f"label:{question}"


def slice_kind(name: str) -> str:
    return f"slice:{name}"


class Dictionary:
    """Each distinct name has one number and one spelling: the declared one, else the first met."""

    def __init__(self, rows: Iterable[tuple[str, str, str]] = ()) -> None:
        self.rows = list(rows) or list(_FIXED)  # kind, key, spelling; the position is the number
        self.unsaved = set() if rows else set(range(len(_FIXED)))
        self._numbers = {(kind, key): number for number, (kind, key, _) in enumerate(self.rows)}
        self._spellings = pl.Series([], dtype=pl.String)

    def number(self, kind: str, spelling: str) -> int:
        if (known := self._numbers.get((kind, spelling))) is not None:
            return known
        folded = fold_slice if kind.startswith("slice:") else fold
        key = spelling if kind in (VERSION, PATTERN) else folded(spelling)
        number = self._numbers.setdefault((kind, key), len(self.rows))
        if number == len(self.rows):
            self.rows.append((kind, key, spelling))
            self.unsaved.add(number)
        return number

    def declare(self, kind: str, spelling: str) -> int:
        number = self.number(kind, spelling)
        if self.spelling(number) != spelling:
            self.rows[number] = (kind, self.rows[number][1], spelling)
            self.unsaved.add(number)
            self._spellings = self._spellings.clear()
        return number

    def rename(self, number: int, spelling: str) -> None:
        """Gives a term another name altogether, so that its old one is unknown again."""
        kind, key, _ = self.rows[number]
        del self._numbers[kind, key]
        self.rows[number] = (kind, spelling, spelling)
        self._numbers[kind, spelling] = number
        self.unsaved.add(number)
        self._spellings = self._spellings.clear()

    def spelling(self, number: int) -> str:
        return self.rows[number][2]

    def encode(self, kind: str, names: pl.Series) -> pl.Series:
        """Among spellings that arrive together, the commonest is kept."""
        if names.dtype == pl.String:
            names = names.cast(pl.Categorical(pl.Categories.random()))
        codes = names.to_physical()
        alike = Groups.by([codes])
        seen = zip(
            (-alike.count()).tolist(), names[alike.members()], range(alike.size), strict=True
        )
        numbers: list[int | None] = [None] * alike.size
        for _, name, group in sorted(each for each in seen if each[1] is not None):
            numbers[group] = self.number(kind, name)
        return pl.Series(names.name, numbers, TERM)[alike.index]

    def decode(self, numbers: pl.Series) -> pl.Series:
        if newer := self.rows[len(self._spellings) :]:
            self._spellings.extend(pl.Series([row[2] for row in newer], dtype=pl.String))
        return self._spellings.gather(numbers).rename(numbers.name)

    def slices(self, numbers: pl.Series) -> pl.DataFrame:
        """`slice`, `slice_name` and `slice_value` for each distinct number."""
        found = [(number, *self.rows[number]) for number in numbers.unique()]
        return pl.DataFrame(
            [(number, kind.removeprefix("slice:"), value) for number, kind, _, value in found],
            schema={"slice": TERM, "slice_name": pl.String, "slice_value": pl.String},
            orient="row",
        )


def declare_spellings(dictionary: Dictionary, config: Config) -> None:
    roles = config.roles
    columns = [rater for source in config.sources for rater in source.raters]
    for rater in (*columns, *roles.reference, *roles.model, *roles.tiebreak, *config.raters):
        dictionary.declare(RATER, rater)
    for name, question in config.questions.items():
        kind = label_kind(dictionary.declare(QUESTION, name))
        for label in (*filter(None, question.recode.values()), *question.classes):
            dictionary.declare(kind, label)


def encode_labels(labels: pl.DataFrame, dictionary: Dictionary) -> pl.DataFrame:
    """Rows come back grouped by question, since each question has its own labels."""
    encoded = labels.with_columns(
        dictionary.encode(QUESTION, labels["question"]),
        dictionary.encode(VERSION, labels["case_version"]),
        dictionary.encode(VERSION, labels["rubric_version"]),
        dictionary.encode(RATER, labels["rater"]),
        pl.col("role", "state").to_physical(),
    )
    if encoded.is_empty():
        return encoded.with_columns(label=pl.lit(None, TERM))
    is_one = encoded["question"].min() == encoded["question"].max()
    return pl.concat(
        rows.with_columns(dictionary.encode(label_kind(rows["question"][0]), rows["label"]))
        for rows in ([encoded] if is_one else encoded.partition_by("question"))
    )
