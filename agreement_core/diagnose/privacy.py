"""Keeps personal values out of situations.

A project publishes the attributes in `slices` and `show` by choice. Of any other attribute, a
situation names no e-mail or IP address, and no value at all if there are many, as with customers.
"""

import re
from collections.abc import Collection, Mapping, Sequence

import polars as pl

from agreement_core.config import Config
from agreement_core.diagnose.candidates import FEWEST_VALUES, Family, as_numbers, families
from agreement_core.diagnose.conditions import LETTERS, Compares, Condition, Contains, Is
from agreement_core.support.normalize import fold

MOST_VALUES = 50

_GROUPS = r"[0-9a-f]{1,4}(?::[0-9a-f]{1,4}){0,7}"
_ADDRESS = re.compile(
    rf"""
    (?<![^\s@]) [^\s@]+ (?:@|%40) [\w.-]*? [^\W\d_]{{2}} [\w.-]*  # e-mail, but not prompt@v1.2
    | (?<!\d) \d{{1,3}} (?:\.\d{{1,3}}){{3}} (?!\d)  # IPv4
    | (?<![^\W_]) (?:  # IPv6: whole, or with a gap
        (?:[0-9a-f]{{1,4}}:){{7}}[0-9a-f]{{1,4}} | {_GROUPS}::(?:{_GROUPS})? | ::{_GROUPS}
    ) (?![^\W_])
    """,
    re.IGNORECASE | re.VERBOSE,
)


def chosen(config: Config) -> set[str]:
    """Returns the attributes that a project has chosen to publish."""
    # Situations read attributes as the files have them, so one that `[derive]` replaces,
    # perhaps to mask it, is not what the project chose.
    return {*map(fold, (*config.slices, *config.show))} - {*map(fold, config.derive)}


class Privacy:
    """Decides which conditions a project may publish."""

    def __init__(self, config: Config, many_valued: Collection[str]) -> None:
        """`many_valued` are the attributes with more than MOST_VALUES values over all cases."""
        self._chosen, self._many_valued = chosen(config), many_valued

    def families(self, name: str, attribute: pl.Series) -> tuple[list[Family], str | None]:
        """Returns the conditions that may be tried on an attribute, and why any others may not."""
        if name in self._chosen:
            return families(name, attribute), None
        if name in self._many_valued:
            found = families(name, attribute, coarse=True)
            allowed = [family.where(lambda each: not _names_a_value(each)) for family in found]
            withheld = f"its values, since it has more than {MOST_VALUES} and is not in `show`"
        else:
            found, words = families(name, attribute), _address_words(attribute)
            allowed = [family.where(lambda each: not _quotes(each, words)) for family in found]
            withheld = "its e-mail or IP addresses, since it is not in `show`"
        is_whole = all(
            len(a.arguments) == len(b.arguments) for a, b in zip(found, allowed, strict=True)
        )
        return [family for family in allowed if family.arguments], None if is_whole else withheld

    def singles_out(self, conditions: Sequence[Condition], sample: Mapping[str, pl.Series]) -> bool:
        """Returns whether two thresholds enclose so few values that they as good as name one."""
        name = conditions[0].attribute
        limits = {
            each.operator: each.number
            for each in conditions
            if type(each) is Compares and each.attribute == name
        }
        if limits.keys() != {">", "<="} or name in self._chosen:
            return False
        numbers = as_numbers(sample[name])
        assert numbers is not None
        inside = numbers.filter(numbers.is_between(limits[">"], limits["<="], closed="right"))
        return inside.n_unique() < FEWEST_VALUES and name in self._many_valued


def _names_a_value(condition: Condition) -> bool:
    if isinstance(condition, Compares):
        return condition.operator == "="
    return isinstance(condition, Is | Contains)


def _address_words(attribute: pl.Series) -> set[str]:
    """Returns the words that the addresses in an attribute's values are made of."""
    found = [each for value in attribute.drop_nulls().unique() for each in _ADDRESS.findall(value)]
    words = pl.Series([" ".join(found)]).str.to_lowercase().str.extract_all(f"[{LETTERS}]+")
    return set(words[0])


def _quotes(condition: Condition, address_words: set[str]) -> bool:
    """Returns whether a condition holds an address, or a word of one."""
    if isinstance(condition, Contains):
        return not address_words.isdisjoint(condition.phrase.split())
    return isinstance(condition, Is) and bool(_ADDRESS.search(condition.value))
