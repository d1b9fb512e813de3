"""Attributes that would make useful slices."""

import polars as pl

from agreement_core.guess.columns import Profile, is_named
from agreement_core.guess.draft import Setting
from agreement_core.mapping import Mapped
from agreement_core.mapping.mapped import FACT_KEYS

_MOST_SLICES = 5
_MOST_VALUES = 30
_FEWEST_CASES_A_VALUE = 5


def guess_slices(mapped: list[Mapped]) -> list[Setting]:
    if not mapped:
        return []
    facts = pl.concat([result.facts for result in mapped], how="diagonal")
    profile = Profile(facts, [name for name in facts.columns if name not in (*FACT_KEYS, "text")])
    most = min(_MOST_VALUES, facts["case_id"].n_unique() // _FEWEST_CASES_A_VALUE)
    slices = [
        name
        for name in profile.names
        if 2 <= facts[name].drop_nulls().n_unique() <= most
        # Slicing by a count, or by what was worked out from the labels, shows nothing.
        and not (profile.is_numeric(name) or is_named(name, "derived"))
        and not is_named(name, "remark")
        and not profile.varies_within("case_id", name)
    ]
    why = "attributes of the case with few values"
    return [Setting("slices", slices[:_MOST_SLICES], why)] if slices else []
