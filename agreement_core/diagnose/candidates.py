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
    TEXT,
    Compares,
    Condition,
    Contains,
    HasLength,
    Holds,
    Is,
    IsEmpty,
)
from agreement_core.diagnose.phrases import common_phrases
from agreement_core.stats.arrays import Floats

# A value or a word that fewer cases have could point at one of them, so it is never named.
FEWEST_CASES = 20
_MOST_THRESHOLDS = 64
_RANGE_COST = 0.5  # "is 0" reads better than "is at most 0"
_WORD_COST = 3.0  # where a locale and its words select the same cases, the locale says more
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


def families(name: str, attribute: pl.Series) -> list[Family]:
    """`attribute` has the text of each sampled case, or null."""
    found = [_common(family) for family in _families(name, attribute)]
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


def _families(name: str, attribute: pl.Series) -> Iterator[Family]:
    if not attribute.count():
        return
    yield Family(lambda _: IsEmpty(name), [None], packed(attribute.is_null().to_numpy()[None]))
    if name == TEXT:
        for length, (phrases, selects) in enumerate(common_phrases(attribute, FEWEST_CASES), 1):
            yield Family(partial(Contains, name), phrases, selects, length * _WORD_COST)
        yield from _thresholds(partial(HasLength, name), attribute.str.len_chars(), _WORD_COST)
    elif (truths := as_truths(attribute)) is not None:
        yield _values(partial(Holds, name), truths, truths)
    elif (numbers := as_numbers(attribute)) is not None:
        finite = numbers.set(numbers.is_infinite().fill_null(False), None)
        yield _values(partial(Compares, name, "="), finite, finite)
        if numbers.drop_nulls().n_unique() > 2 and not _is_id(name, numbers):
            yield from _thresholds(partial(Compares, name), numbers, _RANGE_COST)
    else:
        short = attribute.set(attribute.str.len_chars().fill_null(0) > _LONGEST_VALUE, None)
        yield _values(partial(Is, name), short.str.to_lowercase(), short)


def _common(family: Family) -> Family:
    """Without what few cases meet. Choosing among many has its price."""
    kept = np.flatnonzero(size(family.selects) >= FEWEST_CASES)
    arguments = [family.arguments[at] for at in kept.tolist()]
    cost = family.cost + np.log(max(len(kept), 1))
    return Family(family.condition, arguments, family.selects[kept], cost)


def _is_id(name: str, numbers: pl.Series) -> bool:
    """An id's value may matter, where many cases share it. Its size does not."""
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
    condition: Callable[[str, float], Condition], numbers: pl.Series, cost: float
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
