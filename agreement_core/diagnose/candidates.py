"""Lists the conditions worth trying on an attribute: its values, thresholds and phrases.

None of this looks at the labels.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from agreement_core.diagnose.bitsets import Bits, from_members, packed, size
from agreement_core.diagnose.conditions import (
    LETTERS,
    TEXT,
    Compares,
    Condition,
    Contains,
    HasLength,
    Holds,
    Is,
    IsEmpty,
)
from agreement_core.stats.arrays import Flags, Floats, Ints, distinct

# A value or a word that fewer cases have could point at one of them, so it is never named.
FEWEST_CASES = 20
# A coarse threshold has so few digits, and so many values on each side, that it identifies nobody.
FEWEST_VALUES = 3
_COARSE_DIGITS = 2
_MOST_THRESHOLDS = 64
_LONGEST_PHRASE = 3  # words
_MOST_PHRASES = 10_000  # of each length
_RANGE_COST = 0.5  # "is 0" reads better than "is at most 0"
_WORD_COST = 3.0  # where a locale and its words select the same cases, the locale says more
_LONGEST_VALUE = 200  # characters; beyond it a value is prose, and no name for a situation
_NOT_A_NUMBER = ["na", "n/a", "#n/a", "nan", "null"]
_TRUTHS = {"true": True, "t": True, "yes": True, "false": False, "f": False, "no": False}
_ID = re.compile(r"(^|[\W_])(id|idx|index|uuid|key|row|unnamed|column)[\W\d_]*$")


@dataclass(frozen=True)
class Family:
    """Conditions of one form, such as "locale is X".

    `condition(arguments[i])` is met by the sampled cases in `selects[i]`.
    """

    condition: Callable[[Any], Condition]
    arguments: Sequence[Any]
    selects: Bits
    cost: float = 0.0  # in nats: what a condition must explain to be preferred to a simpler one

    def where(self, is_kept: Callable[[Condition], bool]) -> "Family":
        """Returns the family with only the conditions that pass a test."""
        kept = [at for at, each in enumerate(self.arguments) if is_kept(self.condition(each))]
        arguments = [self.arguments[at] for at in kept]
        return Family(self.condition, arguments, self.selects[kept], self.cost)


def families(name: str, attribute: pl.Series, *, coarse: bool = False) -> list[Family]:
    """Returns the conditions on an attribute, given its text or null for each sampled case.

    With `coarse`, thresholds are round numbers that cannot be a customer's number or the like.
    """
    found = [_common(family) for family in _families(name, attribute, coarse)]
    return [family for family in found if family.arguments]


def as_numbers(attribute: pl.Series) -> pl.Series | None:
    """Returns the attribute as numbers, or None if it holds anything else."""
    numbers = attribute.cast(pl.Float64, strict=False).fill_nan(None)
    rest = attribute.filter(numbers.is_null()).drop_nulls().unique()
    is_numeric = numbers.count() and rest.str.to_lowercase().is_in(_NOT_A_NUMBER).all()
    return numbers if is_numeric else None


def as_truths(attribute: pl.Series) -> pl.Series | None:
    """Returns the attribute as booleans, or None if it holds anything else."""
    if not attribute.unique().str.to_lowercase().is_in(list(_TRUTHS)).all():
        return None
    return attribute.str.to_lowercase().replace_strict(_TRUTHS, return_dtype=pl.Boolean)


def _families(name: str, attribute: pl.Series, coarse: bool) -> Iterator[Family]:
    if not attribute.count():
        return
    yield Family(lambda _: IsEmpty(name), [None], packed(attribute.is_null().to_numpy()[None]))
    if name == TEXT:
        for length, (phrases, selects) in enumerate(_common_phrases(attribute, FEWEST_CASES), 1):
            yield Family(partial(Contains, name), phrases, selects, length * _WORD_COST)
        yield from _thresholds(partial(HasLength, name), attribute.str.len_chars(), _WORD_COST)
    elif (truths := as_truths(attribute)) is not None:
        yield _values(partial(Holds, name), truths, truths)
    elif (numbers := as_numbers(attribute)) is not None:
        finite = numbers.set(numbers.is_infinite().fill_null(False), None)
        yield _values(partial(Compares, name, "="), finite, finite)
        if numbers.drop_nulls().n_unique() > 2 and not _is_id(name, numbers):
            yield from _thresholds(partial(Compares, name), numbers, _RANGE_COST, coarse)
    else:
        short = attribute.set(attribute.str.len_chars().fill_null(0) > _LONGEST_VALUE, None)
        yield _values(partial(Is, name), short.str.to_lowercase(), short)


def _common(family: Family) -> Family:
    """Drops the conditions that few cases meet, and adds the cost of choosing among the rest."""
    kept = np.flatnonzero(size(family.selects) >= FEWEST_CASES)
    arguments = [family.arguments[at] for at in kept.tolist()]
    cost = family.cost + np.log(max(len(kept), 1))
    return Family(family.condition, arguments, family.selects[kept], cost)


def _is_id(name: str, numbers: pl.Series) -> bool:
    """Returns whether the numbers are ids, on which a threshold would mean nothing."""
    given = numbers.drop_nulls()
    is_serial = given.n_unique() == len(given) and (given == given.round()).all()
    return bool(is_serial or _ID.search(name))


def _values(condition: Callable[[Any], Condition], keys: pl.Series, shown: pl.Series) -> Family:
    rows = pl.DataFrame({"key": keys, "shown": shown}).with_row_index("case").drop_nulls()
    groups = rows.group_by("key").agg("case", pl.col("shown").min())
    groups = groups.filter(pl.col("case").list.len() >= FEWEST_CASES).sort("key")
    members = groups.with_row_index("group").explode("case")
    group, case = (members[name].to_numpy().astype(np.int64) for name in ("group", "case"))
    selects = from_members(group, case, groups.height, len(keys))
    return Family(condition, groups["shown"].to_list(), selects)


def _thresholds(
    condition: Callable[[str, float], Condition],
    numbers: pl.Series,
    cost: float,
    coarse: bool = False,
) -> Iterator[Family]:
    values = numbers.cast(pl.Float64).to_numpy()
    finite = values[np.isfinite(values)]
    cuts = _coarsened(_cuts(finite), finite) if coarse else _cuts(finite)
    above, below = packed(values > cuts[:, None]), packed(values <= cuts[:, None])
    # A cut near either end would be the value of a few cases.
    inner = np.minimum(size(above), size(below)) >= FEWEST_CASES
    for operator, selects in ((">", above), ("<=", below)):
        yield Family(partial(condition, operator), cuts[inner].tolist(), selects[inner], cost)


def _cuts(values: Floats) -> Floats:
    """Returns the thresholds to try: every value, or if they are many, rounded quantiles."""
    if len(cuts := np.unique(values)) > _MOST_THRESHOLDS:
        cuts = np.quantile(values, np.linspace(0, 1, _MOST_THRESHOLDS + 1), method="lower")
        spread = np.gradient(cuts)
        digits = -np.floor(np.log10(np.where(spread > 0, spread, 1))).astype(int)
        cuts = np.array(list(map(round, cuts.tolist(), digits.tolist())))
    return np.unique([float(f"{cut:.15g}") for cut in cuts])


def _coarsened(cuts: Floats, values: Floats) -> Floats:
    """Rounds thresholds to their leading digits, and drops those that set few values apart."""
    rounded, values = np.unique([float(f"{c:.{_COARSE_DIGITS}g}") for c in cuts]), np.unique(values)
    n_below = np.searchsorted(values, rounded, side="right")
    kept: Floats = rounded[np.minimum(n_below, len(values) - n_below) >= FEWEST_VALUES]
    return kept


def _common_phrases(texts: pl.Series, fewest_uses: int) -> Iterator[tuple[list[str], Bits]]:
    """Yields the common words and the texts that hold each, then the same for pairs, and so on.

    Only a common phrase is extended by another word, as in the Apriori algorithm.
    """
    lists = texts.fill_null("").str.to_lowercase().str.extract_all(f"[{LETTERS}]+")
    words = lists.explode().drop_nulls()
    text = np.repeat(np.arange(len(texts)), lists.list.len().to_numpy())
    word = words.cast(pl.Categorical(pl.Categories.random())).to_physical().to_numpy().astype(int)

    start, phrase = np.arange(len(words)), word
    for length in range(1, _LONGEST_PHRASE + 1):
        is_kept = _commonest(np.bincount(phrase), fewest_uses)[phrase]
        start = start[is_kept]
        (found,), phrase = distinct(phrase[is_kept])
        example = np.empty(len(found), dtype=np.int64)
        example[phrase] = start
        parts = [words.gather(example + offset) for offset in range(length)]
        spelled = pl.select(pl.concat_str(parts, separator=" ")).to_series()
        order = spelled.arg_sort().to_numpy()  # so that ties never depend on the order of cases
        holders = from_members(phrase, text[start], len(found), len(texts))
        yield spelled.gather(order).to_list(), holders[order]

        if length < _LONGEST_PHRASE:
            goes_on = np.append(text, -1)[start + length] == text[start]
            start = start[goes_on]
            _, phrase = distinct(phrase[goes_on], word[start + length])


def _commonest(uses: Ints, fewest: int) -> Flags:
    if len(uses) > _MOST_PHRASES:
        fewest = max(fewest, np.partition(uses, -_MOST_PHRASES)[-_MOST_PHRASES] + 1)
    return uses >= fewest
