"""Guesses each question's scale and classes from its labels, for `agreement init`."""

from collections import Counter

from agreement_core.ingest.infer.draft import Setting, Table
from agreement_core.ingest.mapping import Mapped
from agreement_core.ingest.mapping.likeness import GRADES, joined_labels, likely_typos
from agreement_core.ingest.mapping.text import NOT_APPLICABLE, toml_key, toml_string
from agreement_core.support.cells import as_number
from agreement_core.support.normalize import MEMBER_SEPARATOR, fold, natural_key

_MOST_CLASSES_LISTED = 50
_SKIPS = frozenset({"skip", "skipped", "abstain", "unsure"})
_RATING_WORDS = (
    ("none", "very low", "low", "mid", "medium", "high", "very high", "critical"),
    ("very poor", "poor", "bad", "fair", "ok", "good", "very good", "excellent"),
    ("strongly disagree", "disagree", "neutral", "agree", "strongly agree"),
    ("never", "rarely", "sometimes", "often", "always"),
    ("none", "mild", "moderate", "severe"),
)


def guess_questions(mapped: list[Mapped]) -> list[Table]:
    """Returns a `[questions.NAME]` section for each question in the mapped files."""
    labels: dict[str, Counter[str]] = {}
    names: dict[str, str] = {}
    spellings: dict[tuple[str, str], str] = {}
    for result in mapped:
        given = result.labels.group_by("question", "label", maintain_order=True).len().drop_nulls()
        # Commonest first, so that a class is spelled as most people spell it.
        counts = given.sort("len", descending=True, maintain_order=True).rows()
        for question, label, n in [*counts, *((*cell, 1) for cell in result.unsettled)]:
            name = names.setdefault(fold(question), question)
            uses = labels.setdefault(name, Counter())
            for member in filter(None, label.split(MEMBER_SEPARATOR)):
                uses[spellings.setdefault((name, fold(member)), member)] += n
    sets = {fold(name) for result in mapped for name in result.multilabel}
    return [
        Table(f"[questions.{toml_key(name)}]", _settings(uses, fold(name) in sets))
        for name, uses in labels.items()
    ]


def _settings(uses: Counter[str], is_multilabel: bool) -> list[Setting]:
    """Returns one question's keys, given how often each label was used."""
    gaps = [label for label in uses if fold(label) in NOT_APPLICABLE]
    skips = [label for label in uses if fold(label) in _SKIPS]
    typos = likely_typos(uses)
    labels = [label for label in uses if label not in (*gaps, *skips, *typos)]
    no_answers = [
        Setting("missing", gaps, "a gap; if it is a class, move it to `classes`"),
        Setting("abstain", skips, "no answer; if it is a class, move it to `classes`"),
    ]
    scale = [_with_typos(typos, setting) for setting in _scale(labels, is_multilabel)]
    return scale + [setting for setting in no_answers if setting.value]


def _with_typos(typos: dict[str, str], setting: Setting) -> Setting:
    """Adds the likely typos to the comment on `classes`.

    A typo is left out of `classes`, so its row is rejected and listed until someone fixes it.
    """
    if setting.key != "classes" or not typos:
        return setting
    pairs = ", ".join(f"{toml_string(a)} for {toml_string(b)}" for a, b in typos.items())
    return setting._replace(guess=f"{setting.guess}. Left out as typos: {pairs}")


def _scale(labels: list[str], is_multilabel: bool) -> list[Setting]:
    """Returns the keys `scale` and `classes`, and `separator` if cells join several labels."""
    if is_multilabel:
        return [Setting("scale", "multilabel", "answers are lists"), *_classes(labels)]
    if joined := joined_labels(labels):
        members = {fold(m): m.strip() for label in labels for m in label.split(joined[1])}
        return [
            Setting("scale", "multilabel", "some cells join several labels"),
            Setting("separator", joined[1]),
            *_classes([member for member in members.values() if member]),
        ]
    return _single_label(labels)


def _single_label(labels: list[str]) -> list[Setting]:
    """Guesses interval for numbers, ordinal for grades or well-known rating words, else nominal."""
    unordered = 'use "nominal" if they have no order'
    numbers = [float(number) for label in labels if (number := as_number(label))]
    if len(numbers) == len(labels) >= GRADES.start:
        low, high = min(numbers), max(numbers)
        if not all(map(float.is_integer, numbers)) or high - low + 1 >= GRADES.stop:
            return [Setting("scale", "interval", f"they are numbers; {unordered}")]
        grades = [str(grade) for grade in range(int(low), int(high) + 1)]
        return _ordinal(grades, f"they are whole numbers; {unordered}")
    for order in _RATING_WORDS:
        if len(labels) > 2 and all(fold(label) in order for label in labels):
            return _ordinal(sorted(labels, key=lambda x: order.index(fold(x))), unordered)
    ordered = 'use "ordinal" if the classes have an order'
    return [Setting("scale", "nominal", ordered), *_classes(labels)]


def _ordinal(grades: list[str], why: str) -> list[Setting]:
    return [Setting("scale", "ordinal", why), Setting("classes", grades, "add any unused grade")]


def _classes(labels: list[str]) -> list[Setting]:
    """Returns the key `classes`, unless there are too many to list."""
    if not 0 < len(labels) <= _MOST_CLASSES_LISTED:
        return []
    ordered = sorted(labels, key=lambda label: natural_key(fold(label)))
    return [Setting("classes", ordered, "those seen; any other label will be rejected")]
