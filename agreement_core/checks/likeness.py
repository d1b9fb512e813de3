"""Says what some labels or names look like: prose, grades, sets, or typos of each other."""

import re
from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal
from difflib import get_close_matches
from statistics import median

import numpy as np
import polars as pl

from agreement_core.support.cells import as_number
from agreement_core.support.normalize import MEMBER_SEPARATOR, fold

FEW_VALUES = 10  # with fewer, nothing can be said of what kind they are
GRADES = range(4, 12)  # three numbers are as often codes, and weights would flatter those
MOST_CLASSES_COMPARED = 200
SEPARATORS = "|;,\n"  # that people put between several labels in one cell

_PATH_STEP = " > "  # joins the levels of a class in a taxonomy
# How statistics packages have people write "no answer".
_MISSING_CODES = (9, 77, 88, 97, 98, 99, 999, 9999, -9, -99, -999)
_CLOSE_NAMES = 0.75
_MOST_TYPOS = 2
_TIMES_COMMONER = 10
_SHORTEST_WORD = 5  # shorter words a letter apart, as `spam` and `scam`, are often both meant

# Chinese and Japanese have no spaces, and about two characters to a word.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]+")


def joined_labels(labels: Collection[str]) -> tuple[str, str] | None:
    """Returns a label that is made of other labels, and the separator that joins them."""
    for separator in SEPARATORS:
        split = {label: label.split(separator) for label in labels if separator in label}
        if not split:
            continue
        alone = {fold(label) for label in labels}
        for label, parts in split.items():
            known = [fold(part) in alone for part in parts]
            if (any(known) if separator == "|" else all(known)) and not as_number(label):
                return label, separator
    return None


def looks_like_prose(labels: Collection[str], count: int) -> bool:
    """Returns whether distinct labels are long, and seldom repeat in their `count` rows.

    A case's own text repeats once for each of its raters.
    """
    if len(labels) < FEW_VALUES or any(_PATH_STEP in label for label in labels):
        return False
    words, novelty = median(len(_WORD.findall(label)) for label in labels), len(labels) / count
    return (words >= 5 and novelty >= 0.15) or (words >= 2 and novelty >= 0.9)


def are_comments(uses: Mapping[str, int]) -> bool:
    """Returns whether labels are phrases that are nearly all used once, given the uses of each.

    Unlike `looks_like_prose`, it can tell from the first few, if they are whole sentences.
    """
    if not uses or any(_PATH_STEP in label or MEMBER_SEPARATOR in label for label in uses):
        return False
    lone = [label for label, n in uses.items() if n == 1]
    if len(lone) < 0.8 * len(uses) or 4 * len(lone) < sum(uses.values()) or joined_labels(uses):
        return False
    words = median(len(_WORD.findall(label)) for label in lone)
    return words >= 5 or (words >= 3 and len(lone) >= FEW_VALUES)


def are_grades(labels: Collection[str]) -> bool:
    """Returns whether labels are whole numbers from a short scale, such as 1 to 5."""
    if len(labels) < GRADES.start or not all(fold(label).isdecimal() for label in labels):
        return False
    numbers = {Decimal(fold(label)) for label in labels}
    return len(numbers) >= GRADES.start and max(numbers) - min(numbers) + 1 in GRADES


def outlying_codes(numbers: pl.Series) -> list[int]:
    """Returns the usual codes for no answer that lie further from the rest than those spread.

    −1 is never far, so it need only be the one negative number, and off the steps of the rest.
    """
    is_code = numbers.is_in(list(map(float, _MISSING_CODES)))
    codes, rest = numbers.filter(is_code).unique().sort(), numbers.filter(~is_code).to_numpy()
    if not len(rest) or (low := rest.min()) == (high := rest.max()):
        return []
    reach = max(high - low, 3)
    found = [int(code) for code in codes if not low - reach < code < high + reach]
    first, *steps = np.diff(np.unique(rest))
    is_off_step = low == -1 and first >= 1 and len(steps) > 1 and first >= 2 * max(steps)
    return sorted([*found, *[-1] * bool(is_off_step)])


def likely_typos(uses: Mapping[str, int]) -> dict[str, str]:
    """Returns each label used once or twice, with the far commoner one that is a typo away."""
    if len(uses) > MOST_CLASSES_COMPARED:
        return {}
    return {
        rare: common
        for rare, few in uses.items()
        if few <= _MOST_TYPOS
        for common, many in uses.items()
        if many >= _TIMES_COMMONER * few and _is_a_typo(rare, common)
    }


def _is_a_typo(typed: str, meant: str) -> bool:
    """Returns whether one letter was added, dropped, changed or swapped inside a long word."""
    ours, theirs = fold(typed).split(), fold(meant).split()
    differing = [(a, b) for a, b in zip(ours, theirs, strict=False) if a != b]
    if len(ours) != len(theirs) or len(differing) != 1:
        return False
    a, b = differing[0]
    start = _shared_start(a, b)
    end = _shared_start(a[start:][::-1], b[start:][::-1])
    was, should = a[start : len(a) - end], b[start : len(b) - end]
    is_small = max(len(was), len(should)) == 1 or (len(was) == 2 and was[::-1] == should)
    # A first letter may turn the sense, as in `atypical`, and a last may number it, as in `tier_b`.
    is_inside = (
        start > 0
        and b[start - 1].isalpha()
        and (end > 0 or len(was) != len(should) or len(was) == 2)
    )
    return is_small and is_inside and len(b) >= _SHORTEST_WORD and (was + should).isalpha()


def _shared_start(a: str, b: str) -> int:
    shortest = min(len(a), len(b))
    return next((at for at in range(shortest) if a[at] != b[at]), shortest)


def closest_name(name: str, others: Iterable[str]) -> str | None:
    """Returns the one of `others` that `name` could be a misspelling of, if there is one."""
    spellings = {_bare(other): other for other in others}
    found = get_close_matches(_bare(name), spellings, n=1, cutoff=_CLOSE_NAMES)
    return spellings[found[0]] if found else None


def are_alike_names(one: str, other: str) -> bool:
    """Returns whether one name is the other with words added, as `ann.smith` is for `ann`."""
    ours, theirs = (set(re.findall(r"[^\W_]+", fold(name))) for name in (one, other))
    return ours <= theirs or theirs <= ours


def _bare(name: str) -> str:
    return re.sub(r"[\W_]+", "", fold(name)) or name
