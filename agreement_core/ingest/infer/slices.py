"""Attributes that would make useful slices."""

import polars as pl

from agreement_core.ingest.infer.columns import Profile, is_named
from agreement_core.ingest.infer.draft import Setting
from agreement_core.ingest.mapping import Mapped
from agreement_core.model.labels import ATTRIBUTE_KEYS

_MOST_SLICES = 5
_MOST_VALUES = 30
_FEWEST_CASES_A_VALUE = 5


def guess_slices(mapped: list[Mapped]) -> list[Setting]:
    if not mapped:
        return []
    case_attributes = pl.concat([result.case_attributes for result in mapped], how="diagonal")
    profile = Profile(
        case_attributes,
        [name for name in case_attributes.columns if name not in (*ATTRIBUTE_KEYS, "text")],
    )
    most = min(_MOST_VALUES, case_attributes["case_id"].n_unique() // _FEWEST_CASES_A_VALUE)
    slices = [
        name
        for name in profile.names
        if 2 <= case_attributes[name].drop_nulls().n_unique() <= most
        # Slicing by a count, or by what was worked out from the labels, shows nothing.
        and not (profile.is_numeric(name) or is_named(name, "derived"))
        and not is_named(name, "remark")
        and not profile.varies_within("case_id", name)
    ]
    why = "attributes of the case with few values"
    return [Setting("slices", slices[:_MOST_SLICES], why)] if slices else []
