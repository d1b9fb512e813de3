"""Every condition worth trying on an attribute. None of this looks at the labels."""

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
from agreement_core.stats.arrays import Floats

# A value or a word that fewer cases have could point at one of them, so it is never named.
FEWEST_CASES = 20
_MOST_THRESHOLDS = 64
_MOST_PHRASES = 10_000  # of each length, commonest first
_LONGEST_PHRASE = 3
_LONGEST_VALUE = 200  # characters; beyond it a value is prose, and no name for a situation
_NOT_A_NUMBER = ["na", "n/a", "#n/a", "nan", "null"]
_TRUTHS = {"true": True, "t": True, "yes": True, "false": False, "f": False, "no": False}
_ID = re.compile(r"(^|[\W_])(id|idx|index|uuid|key|row|unnamed|column)[\W\d_]*$")


@dataclass(frozen=True)
class Family:
    """Conditions that differ in one argument: that of `arguments[i]` selects `selects[i]`."""

    condition: Callable[[Any], Condition]
    arguments: Sequence[Any]
    selects: Bits
    cost: float = 0.0  # in nats: what a condition must explain to be preferred to a simpler one


def families(attribute: pl.Series) -> list[Family]:
    """`attribute` has the text of each sampled case, or null."""
    found = [_common(family) for family in _families(attribute)]
    return [family for family in found if family.arguments]


def as_numbers(attribute: pl.Series) -> pl.Series | None:
    numbers = attribute.cast(pl.Float64, strict=False).fill_nan(None)
    rest = attribute.filter(numbers.is_null()).drop_nulls().unique()
    is_numeric = numbers.count() and rest.str.to_lowercase().is_in(_NOT_A_NUMBER).all()
    return numbers if is_numeric else None


def as_truths(attribute: pl.Series) -> pl.Series | None:
    if not attribute.unique().str.to_lowercase().is_in(list(_TRUTHS)).all():
        return None
    return attribute.str.to_lowercase().replace_strict(_TRUTHS, return_dtype=pl.Boolean)


def _families(attribute: pl.Series) -> Iterator[Family]:
    name = attribute.name
    if not attribute.count():
        return
    yield Family(lambda _: IsEmpty(name), [None], packed(attribute.is_null().to_numpy()[None]))
    if name == TEXT:
        yield from _phrases(attribute)
        yield from _thresholds(partial(HasLength, name), attribute.str.len_chars(), cost=3)
    elif (truths := as_truths(attribute)) is not None:
        yield _values(partial(Holds, name), truths, truths)
    elif (numbers := as_numbers(attribute)) is not None:
        finite = numbers.set(numbers.is_infinite().fill_null(False), None)
        yield _values(partial(Compares, name, "="), finite, finite)
        if not _is_id(numbers):
            yield from _thresholds(partial(Compares, name), numbers)
    else:
        short = attribute.set(attribute.str.len_chars().fill_null(0) > _LONGEST_VALUE, None)
        yield _values(partial(Is, name), short.str.to_lowercase(), short)


def _common(family: Family) -> Family:
    """Without what few cases meet. Choosing among many has its price."""
    kept = np.flatnonzero(size(family.selects) >= FEWEST_CASES)
    arguments = [family.arguments[at] for at in kept.tolist()]
    cost = family.cost + np.log(max(len(kept), 1))
    return Family(family.condition, arguments, family.selects[kept], cost)


def _is_id(numbers: pl.Series) -> bool:
    """An id's value may matter, where many cases share it. Its size does not."""
    given = numbers.drop_nulls()
    is_serial = given.n_unique() == len(given) and (given == given.round()).all()
    return bool(is_serial or _ID.search(numbers.name))


def _values(condition: Callable[[Any], Condition], keys: pl.Series, shown: pl.Series) -> Family:
    rows = pl.DataFrame({"key": keys, "shown": shown}).with_row_index("case").drop_nulls()
    groups = rows.group_by("key").agg("case", pl.col("shown").min())
    groups = groups.filter(pl.col("case").list.len() >= FEWEST_CASES).sort("key")
    return Family(condition, groups["shown"].to_list(), _bits(groups["case"], len(keys)))


def _thresholds(
    condition: Callable[[str, float], Condition], numbers: pl.Series, cost: float = 0
) -> Iterator[Family]:
    values = numbers.cast(pl.Float64).to_numpy()
    cuts = _cuts(values[np.isfinite(values)])
    above, below = packed(values > cuts[:, None]), packed(values <= cuts[:, None])
    # A cut near either end would be the value of a few cases.
    inner = np.minimum(size(above), size(below)) >= FEWEST_CASES
    for operator, selects in ((">", above), ("<=", below)):
        yield Family(partial(condition, operator), cuts[inner].tolist(), selects[inner], cost)


def _cuts(values: Floats) -> Floats:
    """Every value if they are few, else round numbers near their quantiles."""
    if len(distinct := np.unique(values)) > _MOST_THRESHOLDS:
        distinct = np.quantile(values, np.linspace(0, 1, _MOST_THRESHOLDS + 1), method="lower")
        spread = np.gradient(distinct)
        digits = -np.floor(np.log10(np.where(spread > 0, spread, 1))).astype(int)
        distinct = np.array(list(map(round, distinct.tolist(), digits.tolist())))
    return np.unique([float(f"{cut:.15g}") for cut in distinct])


def _phrases(texts: pl.Series) -> Iterator[Family]:
    """Single words, then longer phrases. A phrase is common only if the one that it extends is."""
    words = texts.str.to_lowercase().str.extract_all(f"[{LETTERS}]+")
    rows = pl.DataFrame({"word": words}).with_row_index("case").explode("word").drop_nulls()
    starts = rows.with_row_index("at").rename({"word": "phrase"})
    for length in range(1, _LONGEST_PHRASE + 1):
        common = (
            starts.group_by("phrase")
            .agg("case", "at")
            .filter(pl.col("case").list.len() >= FEWEST_CASES)
            .sort(pl.col("case").list.len(), "phrase", descending=[True, False])
            .head(_MOST_PHRASES)
        )
        selects = _bits(common["case"], len(texts))
        yield Family(partial(Contains, texts.name), common["phrase"].to_list(), selects, 3 * length)
        if length < _LONGEST_PHRASE:
            starts = _extended(common.explode("case", "at"), rows, length)


def _extended(starts: pl.DataFrame, words: pl.DataFrame, length: int) -> pl.DataFrame:
    starts = starts.filter(pl.col("at") + length < words.height)
    following = words[starts["at"] + length]
    longer = starts.with_columns(phrase=pl.col("phrase") + " " + following["word"])
    return longer.filter(starts["case"] == following["case"])


def _bits(cases: pl.Series, n_cases: int) -> Bits:
    """From a list of cases for each set."""
    sets = np.repeat(np.arange(len(cases)), cases.list.len().to_numpy())
    members = cases.explode().drop_nulls().to_numpy().astype(np.int64)
    return from_members(sets, members, len(cases), n_cases)
