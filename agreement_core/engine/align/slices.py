"""Gives each unit its value of each slice, and its cluster."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from agreement_core.config import Config
from agreement_core.engine.align.derive import derive, mentioned
from agreement_core.engine.dictionary import Dictionary, slice_kind
from agreement_core.engine.groups import Groups
from agreement_core.errors import ConfigError, nearest
from agreement_core.support.normalize import fold, fold_slice

CASE = "#case"  # `case_no` in a frame of attributes, where a column may well have that name
CASE_VERSION = [CASE, "case_version"]


def slice_columns(config: Config) -> list[str]:
    return [f"slice_{place}" for place in range(len(config.slices))]


def grouping_names(config: Config) -> tuple[str, ...]:
    """Returns the attributes by which cases are counted: the slices, and any cluster."""
    return (*config.slices, config.cluster) if config.cluster else config.slices


@dataclass(frozen=True)
class Slicer:
    config: Config
    types: dict[str, str]  # the SQL type of each attribute that `derive` mentions
    known: Sequence[str] = ()  # all attributes, for the message about a mistyped one

    def add_slices(
        self, units: pl.DataFrame, case_attributes: pl.DataFrame, dictionary: Dictionary
    ) -> pl.DataFrame:
        """Adds a column for each slice, and `cluster`, from the attributes named by `needed`."""
        if not grouping_names(self.config):
            return units
        rows = self.attributes(units, case_attributes)
        # Units and attributes are grouped together, so that each finds the other by index.
        both = pl.concat([case_versions(units), rows[CASE_VERSION]])
        cases = Groups.by(both.get_columns())
        of_unit, attributes_of = (
            cases.index[: units.height],
            Groups(cases.index[units.height :], cases.size),
        )
        for column, name in zip(slice_columns(self.config), self.config.slices, strict=True):
            kind = slice_kind(name)
            values = dictionary.encode(kind, _column(rows, fold(name)))
            low, high = attributes_of.min(values), attributes_of.max(values)
            value = low.scatter((low != high).arg_true(), dictionary.number(kind, "(mixed)"))
            value = value.fill_null(dictionary.number(kind, "(none)"))
            units = units.with_columns(value[of_unit].alias(column))
        if self.config.cluster:
            clusters = attributes_of.min(_cluster_numbers(_column(rows, fold(self.config.cluster))))
            units = units.with_columns(cluster=clusters[of_unit])
        return units

    def attributes(self, units: pl.DataFrame, case_attributes: pl.DataFrame) -> pl.DataFrame:
        """Returns the attributes of each version of each case, with the derived ones."""
        is_general = pl.col("case_version").is_null()
        rows = case_attributes.filter(~is_general)
        if rows.height < case_attributes.height:
            general = case_attributes.filter(is_general).drop("case_version")
            spread = case_versions(units).unique().join(general, on=CASE)
            rows = pl.concat([rows, spread], how="diagonal")
        if not self.config.derive:
            return rows
        # An expression may join attributes that came from different files.
        filled = rows.with_columns(
            pl.col(name).fill_null(pl.col(name).min().over(CASE_VERSION))
            for name in self.types
            if rows[name].has_nulls()
        )
        return rows.with_columns(derive(filled, self.config.derive, self.types, self.known))


def case_versions(units: pl.DataFrame) -> pl.DataFrame:
    return units["case_no", "case_version"].rename({"case_no": CASE})


def needed(config: Config, attributes: list[str], names: tuple[str, ...]) -> list[str]:
    """Returns the attributes from which `names` and the derived ones are made."""
    wanted = {*map(fold, names), *mentioned(config.derive, attributes)}
    return [attribute for attribute in attributes if attribute in wanted]


def check_attributes(config: Config, attributes: list[str], only_typos: bool = False) -> None:
    """Refuses unknown names of attributes in the config; with `only_typos`, just near misses."""
    known = [*attributes, *map(fold, config.derive)]
    shown = [name for name in config.show if fold(name) != "text"]
    if (column := config.rater_group) and fold(column) not in attributes:
        hint = nearest(column, attributes, only_typos=only_typos)
        if hint or not only_typos:
            raise ConfigError(
                f"`rater_group` names '{column}', which is no column of the labels' rows. "
                f"{hint or 'Give each rater a `group` under [raters.NAME] instead.'}"
            )
    cluster = [config.cluster] if config.cluster else []
    for key, names in {"slices": config.slices, "show": shown, "cluster": cluster}.items():
        for name in (name for name in names if fold(name) not in known):
            hint = nearest(name, known, only_typos=only_typos)
            if hint or not only_typos:
                raise ConfigError(
                    f"`{key}` names '{name}', which is no attribute of the cases and is not under "
                    f"[derive]. {hint or 'The files have no columns besides the labels.'}"
                )


def _cluster_numbers(values: pl.Series) -> pl.Series:
    """Returns a positive digest of each value. Clusters are too many for the dictionary."""
    distinct = values.drop_nulls().unique()
    digests = (hashlib.blake2b(fold_slice(v).encode(), digest_size=7).digest() for v in distinct)
    numbers = pl.Series([1 + int.from_bytes(digest) for digest in digests], dtype=pl.Int64)
    return values.replace_strict(distinct, numbers, default=None, return_dtype=pl.Int64)


def _column(rows: pl.DataFrame, name: str) -> pl.Series:
    return rows.get_column(name, default=pl.repeat(None, rows.height, dtype=pl.String, eager=True))
