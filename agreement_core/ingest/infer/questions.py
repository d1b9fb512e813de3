"""Guesses each question's scale and classes from its labels, for `agreement init`."""

import re
from collections import Counter, defaultdict

import polars as pl

from agreement_core.checks.likeness import (
    FEW_VALUES,
    GRADES,
    joined_labels,
    likely_typos,
    outlying_codes,
)
from agreement_core.ingest.infer.columns import GAPS, consistency
from agreement_core.ingest.infer.draft import Setting, Table
from agreement_core.ingest.infer.marks import marks_among
from agreement_core.ingest.mapping import Mapped
from agreement_core.support.cells import as_number
from agreement_core.support.normalize import MEMBER_SEPARATOR, fold, natural_key
from agreement_core.support.toml import section, toml_string

_MOST_CLASSES_LISTED = 50
_MOST_CODES = 1_000
_AGREED = 0.25  # above chance
_SKIPS = frozenset({"skip", "skipped", "abstain", "unsure"})
_TRUTHS = {"1": "1", "true": "1", "yes": "1", "y": "1", "0": "0", "false": "0", "no": "0", "n": "0"}
_NUMBERED = re.compile(r"([0-9]{1,2}) ?[-–:=(] ?[^\W\d]")  # as in `4 - Good`
_RATING_WORDS = (
    ("none", "very low", "low", "mid", "medium", "high", "very high", "critical"),
    ("very poor", "poor", "bad", "fair", "ok", "good", "very good", "excellent"),
    ("strongly disagree", "disagree", "neutral", "agree", "strongly agree"),
    ("never", "rarely", "sometimes", "often", "always"),
    ("none", "mild", "moderate", "severe"),
)


def truth_of(label: str) -> str | None:
    """Returns `1` or `0` for each common way to write yes or no, and None for any other label."""
    return _TRUTHS.get(fold(label))


def guess_questions(mapped: list[Mapped], one_hot: list[Mapped]) -> list[Table]:
    """Returns a `[questions.NAME]` section for each question in the mapped files.

    The lists in `one_hot` have one member each, so they are no sets.
    """
    columns = ("question", "case_id", "rater", "label")
    given = pl.concat(result.labels.select(columns) for result in mapped).drop_nulls("label")
    single = {fold(name) for result in one_hot for name in result.multilabel}
    sets = {fold(name) for result in mapped for name in result.multilabel} - single
    unsettled = [cell for result in mapped for cell in result.unsettled]
    spellings: dict[str, list[str]] = defaultdict(list)
    for name in given["question"].unique(maintain_order=True):
        spellings[fold(name)].append(name)
    tables = []
    for key, names in spellings.items():
        rows = given.filter(pl.col("question").is_in(names))
        counts = rows.group_by("label", maintain_order=True).len()
        # Commonest first, so that a class is spelled as most people spell it.
        labels = counts.sort("len", descending=True, maintain_order=True).rows()
        labels += [(cell, 1) for question, cell in unsettled if fold(question) == key]
        codes = _meant_apart(rows) if len(labels) <= _MOST_CLASSES_LISTED else set()
        uses: Counter[str] = Counter()
        usual: dict[str, str] = {}
        for label, n in labels:
            for member in filter(None, label.split(MEMBER_SEPARATOR)):
                uses[member if member in codes else usual.setdefault(fold(member), member)] += n
        n_sets = sum(n for label, n in labels if MEMBER_SEPARATOR in label)
        has_sets = key in sets or 20 * n_sets > rows.height
        settings = _settings(
            uses, is_multilabel=has_sets, are_codes=bool(codes) or _are_numbered_classes(rows)
        )
        kind, classes = marks_among(uses)
        if kind:
            settings = [Setting("scale", kind, "answers list such marks"), *_classes(classes)]
        tables.append(Table(section("questions", names[0]), settings))
    return tables


def _are_numbered_classes(rows: pl.DataFrame) -> bool:
    """Tells whether numbers are codes, on which raters match or else miss by any amount."""
    labels = rows["label"].unique()
    if not (GRADES.stop <= len(labels) <= _MOST_CODES and all(x.isdecimal() for x in labels)):
        return False
    matching = consistency(rows["case_id"], "#" + rows["label"].cast(pl.String)) or 0
    misses = rows.unique(["case_id", "label"]).filter(pl.len().over("case_id") > 1)
    nearness = consistency(misses["case_id"], misses["label"]) or 0
    return matching > _AGREED > nearness and misses.height >= 2 * FEW_VALUES


def _meant_apart(rows: pl.DataFrame) -> set[str]:
    """Returns labels such as `Aa` and `AA`, or `1.1` and `1.10`, that are no mere spellings.

    The sign is that raters each use both, and agree on which one a case gets.
    """
    variants = defaultdict(list)
    for label in rows["label"].unique():
        variants[as_number(label) or fold(label)].append(label)
    found: set[str] = set()
    for labels in (labels for labels in variants.values() if len(labels) > 1):
        if len({fold(label) if as_number(label) else label for label in labels}) < len(labels):
            continue
        some = rows.filter(pl.col("label").is_in(labels))
        of_both = some.group_by("rater").agg(pl.n_unique("label")).filter(pl.col("label") > 1)
        # As words, since `1.1` and `1.10` are no nearer for being equal as numbers.
        agreement = consistency(some["case_id"], "#" + some["label"].cast(pl.String)) or 0
        if of_both.height > 1 and some.height >= FEW_VALUES and agreement > _AGREED:
            found.update(labels)
    return found


def _settings(uses: Counter[str], is_multilabel: bool, are_codes: bool) -> list[Setting]:
    """Returns one question's keys, given how often each label was used."""
    gaps = [label for label in uses if fold(label) in GAPS]
    if "+" in uses and "-" in gaps:
        gaps.remove("-")
    gaps += _missing_codes([label for label in uses if label not in gaps])
    skips = [label for label in uses if fold(label) in _SKIPS]
    strays = _stray_words(uses, [label for label in uses if label not in (*gaps, *skips)])
    # A word that recurs is a way not to answer. Any other is a mistake, whose row a run lists.
    skips += [word for word in strays if uses[word] > 2]
    typos = likely_typos(uses)
    labels = [label for label in uses if label not in (*gaps, *skips, *strays, *typos)]
    recode = _one_spelling(labels)
    labels = [label for label in labels if label not in recode]
    others = [
        Setting("recode", recode, "the same answers, spelled in several ways"),
        Setting("missing", gaps, "a gap; if it is a class, move it to `classes`"),
        Setting("abstain", skips, "no answer; if it is a class, move it to `classes`"),
    ]
    scale = _nominal(labels) if are_codes and not is_multilabel else _scale(labels, is_multilabel)
    scale = [_with_typos(typos, setting) for setting in scale]
    return scale + [setting for setting in others if setting.value]


def _missing_codes(labels: list[str]) -> list[str]:
    """Returns numbers such as 99 that lie far outside a short scale."""
    numbers = {label: float(number) for label in labels if (number := as_number(label))}
    codes = outlying_codes(pl.Series(list(numbers.values()), dtype=pl.Float64))
    grades = [numbers.get(label) for label in labels if numbers.get(label) not in codes]
    if len(grades) >= GRADES.stop or any(grade is None or grade % 1 for grade in grades):
        return []
    return [label for label, number in numbers.items() if number in codes]


def _stray_words(uses: Counter[str], labels: list[str]) -> list[str]:
    """Returns the few words among scores, which would turn all the scores into classes."""
    words = [label for label in labels if not as_number(label)]
    is_few = len(words) <= 3 and 20 * sum(uses[word] for word in words) <= uses.total()
    return words if is_few and len(labels) - len(words) >= GRADES.start else []


def _one_spelling(labels: list[str]) -> dict[str, str]:
    """Returns the `recode` that joins `TRUE` with `1`, if yes and no are the only answers."""
    if not all(map(truth_of, labels)):
        return {}
    first = {truth_of(label): label for label in reversed(labels)}
    return {label: first[truth_of(label)] for label in labels if label != first[truth_of(label)]}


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
    are_halves = len(numbers) > 2 and {number % 1 for number in numbers} == {0, 0.5}
    if len(numbers) == len(labels) and (len(labels) >= GRADES.start or are_halves):
        low, high = min(numbers), max(numbers)
        if not all(map(float.is_integer, numbers)) or high - low + 1 >= GRADES.stop:
            return [Setting("scale", "interval", f"they are numbers; {unordered}")]
        grades = [str(grade) for grade in range(int(low), int(high) + 1)]
        return _ordinal(grades, f"they are whole numbers; {unordered}")
    for order in _RATING_WORDS:
        if len(labels) > 2 and all(fold(label) in order for label in labels):
            return _ordinal(sorted(labels, key=lambda x: order.index(fold(x))), unordered)
    numbered = {int(m[1]): label for label in labels if (m := _NUMBERED.match(label))}
    if len(numbered) == len(labels) and len(labels) in GRADES and max(numbered) < GRADES.stop:
        return _ordinal(
            [numbered[at] for at in sorted(numbered)], f"they are numbered; {unordered}"
        )
    return _nominal(labels)


def _nominal(labels: list[str]) -> list[Setting]:
    ordered = 'use "ordinal" if the classes have an order'
    return [Setting("scale", "nominal", ordered), *_classes(labels)]


def _ordinal(grades: list[str], why: str) -> list[Setting]:
    return [Setting("scale", "ordinal", why), Setting("classes", grades, "add any unused grade")]


def _classes(labels: list[str]) -> list[Setting]:
    """Returns the key `classes`, unless there are too many to list."""
    if not 0 < len(labels) <= _MOST_CLASSES_LISTED:
        return []
    ordered = sorted(labels, key=lambda label: (natural_key(fold(label)), label))
    return [Setting("classes", ordered, "those seen; any other label will be rejected")]
