"""Which version of a case is the newest, and which labels failed to meet across versions."""

from collections.abc import Iterable

import polars as pl

from agreement_core.engine.dictionary import CONFLICT, TERM, Dictionary
from agreement_core.model.codes import LabelState, Role
from agreement_core.support.normalize import natural_key

CASE = ["case_no", "question"]

_IS_LABEL = pl.col("state") == LabelState.LABEL
_MADE_AT = pl.coalesce("labelled_at", pl.col("day").cast(pl.Datetime("us")))
# When a group of rows was first labelled; null if it never was.
FIRST_SIGHTING = [
    pl.when(_IS_LABEL).then(_MADE_AT).min().alias("first_at"),
    pl.when(_IS_LABEL).then("first_run").min().alias("first_run"),
]


def oldest_first(sightings: pl.DataFrame, version: str, dictionary: Dictionary) -> pl.DataFrame:
    """Orders versions by their first label, then the run that brought it, then naturally."""
    numbers: Iterable[int] = sightings[version].unique()
    ordered = sorted(
        numbers, key=lambda n: (natural_key(dictionary.spelling(n)), dictionary.spelling(n))
    )
    natural = pl.DataFrame({version: ordered}, {version: TERM}).with_row_index("natural")
    return sightings.join(natural, on=version).sort("first_at", "first_run", "natural")


def mark_versions(
    units: pl.DataFrame,
    rows: pl.DataFrame,
    ratings: pl.DataFrame,
    rubrics: list[tuple[int, int]],
    dictionary: Dictionary,
) -> pl.DataFrame:
    """Adds `newest` and `version_mismatch` to units, which are sorted by case and question.

    `rubrics` lists each question and rubric version, oldest first.
    """
    continues = pl.all_horizontal(pl.col(key) == pl.col(key).shift() for key in CASE)
    several = units.filter((continues | continues.shift(-1)).fill_null(False))
    if several.is_empty():
        return units.with_columns(newest=True, version_mismatch=False)
    rows = rows.join(several, on="unit", how="semi")
    superseded = several.join(_newest(rows, rubrics, dictionary), on="unit", how="anti")
    return units.with_columns(
        newest=~pl.col("unit").is_in(superseded["unit"].implode()),
        version_mismatch=pl.col("unit").is_in(_mismatched(several, ratings).implode()),
    )


def _newest(
    rows: pl.DataFrame, rubrics: list[tuple[int, int]], dictionary: Dictionary
) -> pl.DataFrame:
    sightings = rows.group_by(*CASE, "case_version").agg(FIRST_SIGHTING)
    versions = oldest_first(sightings, "case_version", dictionary)
    schema = {"question": TERM, "rubric_version": TERM}
    rubric_ranks = pl.DataFrame(rubrics, schema, orient="row").with_row_index("rubric_rank")
    return (
        rows.join(versions.unique(CASE, keep="last"), on=[*CASE, "case_version"], how="semi")
        .join(rubric_ranks, on=list(schema))
        .sort(_IS_LABEL, "rubric_rank")
        .unique(CASE, keep="last")
    )


def _mismatched(units: pl.DataFrame, ratings: pl.DataFrame) -> pl.Series:
    """Returns a unit for each case whose lone label has its partner in another version."""
    first_pass = ratings.filter(pl.col("role") == Role.INDEPENDENT, pl.col("first") > CONFLICT)
    labels = units.join(first_pass.select("unit", "rater"), on="unit")
    under_rubric = [*CASE, "rubric_version"]
    raters = pl.col("rater").n_unique()
    # A case that was compared under one rubric and has begun another is not a failure to meet.
    never_compared = pl.col("n_labels").max().over(CASE) == 1
    has_partner = (raters.over(under_rubric) > 1) | (never_compared & (raters.over(CASE) > 1))
    lone = labels.filter((pl.col("n_labels") == 1) & has_partner)
    return lone.sort("day", "unit").unique(under_rubric, keep="first")["unit"]
