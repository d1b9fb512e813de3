"""The common words and phrases of some texts, and which texts hold each."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from agreement_core.diagnose.bitsets import Bits, from_members
from agreement_core.diagnose.conditions import LETTERS
from agreement_core.stats.arrays import Flags, Ints, distinct

_LONGEST = 3  # words
_MOST = 10_000  # of each length


def common_phrases(texts: pl.Series, fewest_uses: int) -> Iterator[tuple[list[str], Bits]]:
    """Single words, then pairs, and so on. A phrase is common only if the one it extends is."""
    lists = texts.fill_null("").str.to_lowercase().str.extract_all(f"[{LETTERS}]+")
    words = lists.explode().drop_nulls()
    text = np.repeat(np.arange(len(texts)), lists.list.len().to_numpy())
    word = words.cast(pl.Categorical(pl.Categories.random())).to_physical().to_numpy().astype(int)

    start, phrase = np.arange(len(words)), word
    for length in range(1, _LONGEST + 1):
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

        if length < _LONGEST:
            goes_on = np.append(text, -1)[start + length] == text[start]
            start = start[goes_on]
            _, phrase = distinct(phrase[goes_on], word[start + length])


def _commonest(uses: Ints, fewest: int) -> Flags:
    if len(uses) > _MOST:
        fewest = max(fewest, np.partition(uses, -_MOST)[-_MOST] + 1)
    return uses >= fewest
