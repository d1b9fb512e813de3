"""Gives each unit its value of each slice."""

from dataclasses import dataclass

import polars as pl

from agreement_core.config import Config
from agreement_core.errors import ConfigError, nearest
from agreement_core.pairing.derive import derive, mentioned
from agreement_core.pairing.groups import Groups
from agreement_core.pairing.terms import Terms, slice_kind
from agreement_core.spelling import fold

CASE_VERSION = ["case_no", "case_version"]


def slice_columns(config: Config) -> list[str]:
    return [f"slice_{place}" for place in range(len(config.slices))]


@dataclass(frozen=True)
class Slicer:
    config: Config
    types: dict[str, str]  # the SQL type of each attribute that `derive` mentions

    def add_slices(self, units: pl.DataFrame, facts: pl.DataFrame, terms: Terms) -> pl.DataFrame:
        """`facts` has `case_no`, `case_version` and the attributes named by `needed`."""
        if not self.config.slices:
            return units
        rows = self.attributes(units, facts)
        # Units and facts are grouped together, so that each finds the other by index.
        both = pl.concat([units[CASE_VERSION], rows[CASE_VERSION]])
        cases = Groups.by(both.get_columns())
        of_unit, facts_of = (
            cases.index[: units.height],
            Groups(cases.index[units.height :], cases.size),
        )
        for column, name in zip(slice_columns(self.config), self.config.slices, strict=True):
            kind = slice_kind(name)
            values = terms.encode(kind, _column(rows, fold(name)))
            low, high = facts_of.min(values), facts_of.max(values)
            value = low.scatter((low != high).arg_true(), terms.number(kind, "(mixed)"))
            value = value.fill_null(terms.number(kind, "(none)"))
            units = units.with_columns(value[of_unit].alias(column))
        return units

    def attributes(self, units: pl.DataFrame, facts: pl.DataFrame) -> pl.DataFrame:
        """The facts about each version of each case, with the derived ones beside them."""
        is_general = pl.col("case_version").is_null()
        rows = facts.filter(~is_general)
        if rows.height < facts.height:
            general = facts.filter(is_general).drop("case_version")
            spread = units.select(CASE_VERSION).unique().join(general, on="case_no")
            rows = pl.concat([rows, spread], how="diagonal")
        if not self.config.derive:
            return rows
        # An expression may join attributes that came from different files.
        filled = rows.with_columns(
            pl.col(name).fill_null(pl.col(name).min().over(CASE_VERSION))
            for name in self.types
            if rows[name].has_nulls()
        )
        return rows.with_columns(derive(filled, self.config.derive, self.types))


def needed(config: Config, attributes: list[str], names: tuple[str, ...]) -> list[str]:
    """The attributes from which `names` and the derived ones are made."""
    wanted = {*map(fold, names), *mentioned(config.derive, attributes)}
    return [attribute for attribute in attributes if attribute in wanted]


def check_attributes(config: Config, attributes: list[str]) -> None:
    known = [*attributes, *map(fold, config.derive)]
    shown = [name for name in config.show if fold(name) != "text"]
    for key, names in {"slices": config.slices, "show": shown}.items():
        for name in names:
            if fold(name) not in known:
                hint = nearest(name, known) or "The files have no columns besides the labels."
                raise ConfigError(
                    f"`{key}` names '{name}', which is no attribute of the cases "
                    f"and is not under [derive]. {hint}"
                )


def _column(rows: pl.DataFrame, name: str) -> pl.Series:
    return rows.get_column(name, default=pl.repeat(None, rows.height, dtype=pl.String, eager=True))
