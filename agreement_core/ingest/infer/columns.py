"""Guesses what a table's columns hold, from their names and from how their values vary."""

import re
from functools import cache

import polars as pl

from agreement_core.ingest.mapping.likeness import are_grades
from agreement_core.ingest.mapping.text import NOT_APPLICABLE
from agreement_core.support.cells import as_number
from agreement_core.support.normalize import fold

_PERSON = r"rater|annotator|worker|coder|judge|reviewer|label+er|grader|assessor|agent|user|who"
_CASE = r"case|item|task|unit|example|sample|ticket|doc|document|trace|record|subject|image|file"
_NAMES = {
    "case_id": rf"({_CASE})( ?(id|no|number|key|name))?|.* id|id|uuid|key",
    "rater": rf"({_PERSON})( ?(id|name|email))?",
    "label": r"(.* )?(label|answer|class|category|intent|verdict|rating|score|grade|tags?)s?",
    "labelled_at": r"(label+ed|annotated|submitted|updated|created)( (at|on))?|timestamp|date|time",
    "derived": r".*\b(maj|majority|consensus|agree\w*|count|total|mean|average|sum)\b.*",
    "reference": r".*\b(gold\w*|final|reference|adjudicated|truth)\b.*",
    "model": r".*\b((chat)?gpt\w*|gemini|llama\d*|llm|model|preds?|predict\w*|auto\w*)\b.*",
    "remark": r"(.* )?(comments?|notes?|remarks?|memo)( \w)?",
    "reasoning": r".*\b(reason\w*|rationale|explanation|justification|critique)\b.*",
    "effort": r".*\b(conf\w*|certainty|time|seconds?|secs?|ms|minutes?|duration|round)\b.*",
}
_MOST_CLASSES = 100


def is_named(name: str, kind: str) -> bool:
    """Tells whether a column's or a file's name suggests a kind, which is a key of `_NAMES`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.removeprefix("data."))
    return bool(re.fullmatch(_NAMES[kind], " ".join(re.findall(r"[^\W_]+", spaced.lower()))))


class Profile:
    """Statistics on the columns of one table. `names` are those that hold any value."""

    def __init__(self, table: pl.DataFrame, names: list[str]) -> None:
        self.table = table
        self.names = [name for name in names if table[name].count()]
        self.values = cache(self._values)

    def named(self, kind: str) -> list[str]:
        """Returns the columns whose names suggest a kind, with an exact match first."""
        found = [name for name in self.names if is_named(name, kind)]
        return sorted(found, key=lambda name: fold(name) != kind)

    def repeats(self, *names: str) -> bool:
        """Tells whether over a tenth of the rows repeat another's values in these columns."""
        filled = self.table.select(names).drop_nulls()
        return filled.n_unique() < 0.9 * filled.height

    def varies_within(self, key: str, name: str) -> bool:
        """Tells whether rows with the same `key` ever differ in the column `name`."""
        pairs = self.table.select(key, pl.col(name).alias("#value")).drop_nulls().unique()
        return pairs[key].n_unique() < pairs.height

    def is_categorical(self, name: str) -> bool:
        values = self.values(name)
        return len(values) <= min(_MOST_CLASSES, max(3, self.table[name].count() / 2))

    def is_numeric(self, name: str) -> bool:
        return all(map(as_number, self.values(name) - NOT_APPLICABLE))

    def shares_values(self, name: str, other: "Profile", theirs: str) -> bool:
        """Tells whether a column and another table's hold the same classes, or both scores."""
        if self.is_categorical(name) and other.is_categorical(theirs):
            a, b = self.values(name), other.values(theirs)
            return 2 * len(a & b) >= len(a | b) and len(a | b) > 1
        return self.is_numeric(name) and other.is_numeric(theirs) and is_named(name, "label")

    def is_graded(self, name: str) -> bool:
        """Tells whether a column holds grades such as 1 to 5, and is no confidence or time."""
        return are_grades(self.values(name) - NOT_APPLICABLE) and not is_named(name, "effort")

    def alike(self, names: list[str]) -> list[str]:
        """Returns the largest group of columns that share their values, as raters' do."""
        usable = [name for name in names if self.is_categorical(name) or self.is_numeric(name)]
        groups = ([b for b in usable if self._share_values(a, b)] for a in usable[:_MOST_CLASSES])
        return max(groups, key=len, default=[])

    def longest_text(self, names: list[str]) -> str | None:
        """Returns the wordiest column, leaving out a judge's reasoning and sparse remarks."""
        full = (name for name in names if 2 * self.table[name].count() > self.table.height)
        names = [name for name in full if not is_named(name, "reasoning")]
        words = {name: self.table[name].str.count_matches(" ").mean() for name in names}
        wordy = {name: mean for name, mean in words.items() if isinstance(mean, float) and mean > 3}
        return max(wordy, key=wordy.__getitem__, default=None)

    def _share_values(self, a: str, b: str) -> bool:
        if self.is_categorical(a) and self.is_categorical(b):
            ours, theirs = self.values(a), self.values(b)
            return 2 * len(ours & theirs) >= len(ours | theirs)
        # Continuous scores seldom coincide, so only `score_1` and `score_2` tell.
        return re.sub(r"([0-9]+|[ _][a-zA-Z])$", "", a) == re.sub(r"([0-9]+|[ _][a-zA-Z])$", "", b)

    def _values(self, name: str) -> frozenset[str]:
        return frozenset(map(fold, self.table[name].drop_nulls().unique()))
