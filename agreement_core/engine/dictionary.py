"""Numbers for names. Pairing and counting work on integers; text returns for publishing."""

import hashlib
from collections.abc import Iterable, Mapping

import polars as pl

from agreement_core.config import Config, Question
from agreement_core.engine.answers import FIRST_ANSWER, AnswerTerms, are_answers, has_answers
from agreement_core.engine.groups import Groups
from agreement_core.engine.pattern_numbers import PatternNumbers
from agreement_core.model.marks import PART
from agreement_core.support.normalize import (
    MEMBER_SEPARATOR,
    differing_in_case,
    fold_label,
    fold_slice,
)

TERM = pl.Int32

EVERYTHING = 0  # the slice `all`
CONFLICT = 1  # stands in for a rater's label when nothing orders two different ones
REFERENCE = 2  # the rater that all reference labels are put under

QUESTION, RATER, GROUP = "question", "rater", "group"
PATTERN = "pattern"  # several terms in one, such as the classes that spans give one character
STAND_IN = "stand-in"  # for an answer of spans or boxes, in the counts that need a label
VERSION, RUBRIC = "version", "rubric"  # a case's version is exact text, and a rubric's is a name
# A term of this kind has a kind of label as its key, and a digest of the settings that its labels
# were numbered under as its spelling.
_SETTINGS = "settings"
_IDENTITY_KEYS = {"scale", "classes", "recode", "separator", "rubrics"}
_FIXED = [("slice:all", "all", "all"), ("", "conflict", "(conflict)"), ("", "ref", "reference")]


def label_kind(question: int) -> str:
    return f"label:{question}"


def slice_kind(name: str) -> str:
    return f"slice:{name}"


class Dictionary:
    """Each distinct name has one number and one spelling: the declared one, else the first met.

    A number is never taken back, because the history of each case's label refers to it. Whole
    answers of spans or boxes have terms too, but are kept in `answers` and not in `rows`.
    Patterns have numbers of their own, in `patterns`.
    """

    def __init__(
        self,
        rows: Iterable[tuple[str, str, str]] = (),
        answers: pl.Series | None = None,
        patterns: pl.Series | None = None,
    ) -> None:
        self.answers, self.patterns = AnswerTerms(answers), PatternNumbers(patterns)
        self.rows = list(rows) or list(_FIXED)  # kind, key, spelling; the position is the number
        self.unsaved = set() if rows else set(range(len(_FIXED)))
        self.is_respelled = False  # whether a term that may be published has a new spelling
        self._numbers = {(kind, key): number for number, (kind, key, _) in enumerate(self.rows)}
        self._spellings = pl.Series([], dtype=pl.String)
        self._cased: dict[str, frozenset[str]] = {}  # by kind, the labels whose letter case counts
        self._retired: dict[tuple[str, str], list[int]] = {}  # by kind and today's key

    def key(self, kind: str, spelling: str) -> str:
        """Returns what all spellings of one name share."""
        if kind in (VERSION, PATTERN, STAND_IN, _SETTINGS):
            return spelling
        if kind.startswith("slice:"):
            return fold_slice(spelling)
        return fold_label(spelling, self._cased.get(kind, frozenset()))

    def number(self, kind: str, spelling: str) -> int:
        if (known := self._numbers.get((kind, spelling))) is not None:
            return known
        key = self.key(kind, spelling)
        if (known := self._numbers.get((kind, key))) is not None:
            return known
        if retired := self._retired.pop((kind, key), None):
            number = min(retired, key=lambda term: self.spelling(term) != spelling)
            self._rewrite(number, key, spelling)
            return number
        number = self._numbers[kind, key] = len(self.rows)
        self.rows.append((kind, key, spelling))
        self.unsaved.add(number)
        return number

    def declare(self, kind: str, spelling: str) -> int:
        number = self.number(kind, spelling)
        self._rewrite(number, self.rows[number][1], spelling)
        return number

    def rename(self, number: int, spelling: str) -> None:
        """Gives a term another name altogether, so that its old one is unknown again."""
        self._rewrite(number, self.key(self.rows[number][0], spelling), spelling)

    def follow(self, settings: Mapping[int, Question]) -> None:
        """Tells labels apart as the `settings` of each declared question do, by its number.

        If a question's settings are new, its labels are retired. Each comes back, with its number,
        when it is next met, and takes the key and the spelling that a new store would give it.
        """
        lists = {label_kind(term): question.class_lists for term, question in settings.items()}
        self._cased = {
            kind: frozenset().union(*map(differing_in_case, each)) for kind, each in lists.items()
        }
        changed = self.record_settings(settings)
        for number, (kind, _, spelling) in enumerate(self.rows if changed else ()):
            if kind in changed:
                self._retired.setdefault((kind, self.key(kind, spelling)), []).append(number)
                self._rewrite(number, f"{MEMBER_SEPARATOR}{number}", spelling)  # no label's key

    def record_settings(self, settings: Mapping[int, Question]) -> set[str]:
        """Notes what labels are numbered under. Returns the kinds for which that is new."""
        now = {label_kind(term): _digest(question) for term, question in settings.items()}
        undeclared, changed = _digest(Question()), set()
        for kind in sorted({key for kind, key in self._numbers if kind == _SETTINGS} | now.keys()):
            is_known = (_SETTINGS, kind) in self._numbers
            number, digest = self.number(_SETTINGS, kind), now.get(kind, undeclared)
            if digest != (self.spelling(number) if is_known else undeclared):
                changed.add(kind)
            self._rewrite(number, kind, digest)
        return changed

    def refold(self) -> None:
        """Gives each rater, question and label the key that its spelling has today."""
        for number, (kind, key, spelling) in enumerate(self.rows):
            if key != spelling and kind.partition(":")[0] in (RATER, QUESTION, "label"):
                self._rewrite(number, self.key(kind, spelling), spelling)

    def _rewrite(self, number: int, key: str, spelling: str) -> None:
        kind, old_key, old_spelling = self.rows[number]
        if (key, spelling) == (old_key, old_spelling):
            return
        if self._numbers.get((kind, old_key)) == number:
            del self._numbers[kind, old_key]
        self.rows[number], self._numbers[kind, key] = (kind, key, spelling), number
        self.unsaved.add(number)
        if spelling != old_spelling:
            self._spellings = self._spellings.clear()
            self.is_respelled |= kind != _SETTINGS

    def spelling(self, number: int) -> str:
        if number >= FIRST_ANSWER:
            return str(self.decode(pl.Series([number])).item())
        return self.rows[number][2]

    def encode(self, kind: str, names: pl.Series) -> pl.Series:
        """Returns the term of each name. Of several new spellings, the commonest is kept."""
        if names.dtype == pl.String:
            names = names.cast(pl.Categorical(pl.Categories.random()))
        codes = names.to_physical()
        alike = Groups.by([codes])
        distinct = names[alike.members()].cast(pl.String)
        is_answer = distinct.str.starts_with(PART) & kind.startswith("label:")
        words = (is_answer.not_() & distinct.is_not_null()).arg_true()
        spellings, n = distinct[words].to_list(), alike.count()[words].tolist()
        numbers = [self._numbers.get((kind, name)) for name in spellings]
        new = (at for at, number in enumerate(numbers) if number is None)
        for at in sorted(new, key=lambda at: (-n[at], spellings[at])):
            numbers[at] = self.number(kind, spellings[at])
        terms = pl.repeat(None, alike.size, dtype=TERM, eager=True).alias(names.name)
        terms.scatter(words, pl.Series(numbers, dtype=TERM))
        if len(answers := is_answer.arg_true()):
            terms.scatter(answers, self.answers.encode(distinct[answers]))
        return terms[alike.index]

    def decode(self, numbers: pl.Series) -> pl.Series:
        if len(self.answers) and has_answers(numbers):
            at = are_answers(numbers).arg_true()
            words = self.decode(numbers.clone().scatter(at, None))
            return words.scatter(at, self.answers.shown(numbers[at]))
        spellings = self._spellings  # replaced and never changed, since threads decode at once
        if newer := self.rows[len(spellings) :]:
            added = pl.Series([row[2] for row in newer], dtype=pl.String)
            self._spellings = spellings = pl.concat([spellings, added], rechunk=True)
        return spellings.gather(numbers).rename(numbers.name)

    def slices(self, numbers: pl.Series) -> pl.DataFrame:
        """Returns `slice`, `slice_name` and `slice_value` for each distinct term."""
        found = [(number, *self.rows[number]) for number in numbers.unique()]
        return pl.DataFrame(
            [(number, kind.removeprefix("slice:"), value) for number, kind, _, value in found],
            schema={"slice": TERM, "slice_name": pl.String, "slice_value": pl.String},
            orient="row",
        )


def declare_spellings(dictionary: Dictionary, config: Config) -> None:
    """Makes the dictionary spell names, and tell labels apart, as the config does."""
    with_roles = [rater for _, raters in config.roles for rater in raters]
    columns = [rater for source in config.sources for rater in source.raters]
    for rater in (*columns, *with_roles, *config.raters):
        dictionary.declare(RATER, rater)
    settings = {dictionary.declare(QUESTION, name): each for name, each in config.questions.items()}
    dictionary.follow(settings)
    for term, question in settings.items():
        kind = label_kind(term)
        for label in {dictionary.key(kind, each): each for each in question.named_labels}.values():
            dictionary.declare(kind, label)


def _digest(question: Question) -> str:
    text = question.model_dump_json(include=_IDENTITY_KEYS, exclude_defaults=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def encode_labels(labels: pl.DataFrame, dictionary: Dictionary) -> pl.DataFrame:
    """Replaces names by terms. Rows come back grouped by question, as each has its own labels."""
    encoded = labels.with_columns(
        dictionary.encode(QUESTION, labels["question"]),
        dictionary.encode(VERSION, labels["case_version"]),
        dictionary.encode(RUBRIC, labels["rubric_version"]),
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
