"""What the config and the reviews say about raters, in terms, and the rows that it applies to."""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import polars as pl

from agreement_core.config import Config
from agreement_core.engine.dictionary import GROUP, RATER, TERM, Dictionary


class Period(NamedTuple):
    """Some of one rater's work. Both days are included."""

    rater: int
    since: dt.date
    until: dt.date
    question: int | None = None  # None for every question
    ring: int | None = None  # shared by the raters who copy each other


_PERIOD = pl.Schema(
    {"rater": TERM, "since": pl.Date, "until": pl.Date, "of_question": TERM, "ring": TERM}
)


@dataclass(frozen=True)
class Roster:
    excluded: Sequence[Period] = ()  # these labels count for nothing
    reviewed: Sequence[Period] = ()  # these count in agreement, but lose or share their vote
    gold: Sequence[int] = ()  # the raters whose references make a case a control case
    groups: dict[int, int] = field(default_factory=dict)  # by rater
    # case_no, case_version, rater, rater_group: as the rows of the cases in hand name them
    given_groups: pl.DataFrame | None = None

    @classmethod
    def of(cls, config: Config, dictionary: Dictionary, reviewed: Sequence[Period] = ()) -> Self:
        raters = {dictionary.number(RATER, name): each for name, each in config.raters.items()}
        return cls(
            excluded=[
                Period(term, each.since or dt.date.min, each.until or dt.date.max)
                for term, rater in raters.items()
                for each in rater.exclude
            ],
            reviewed=reviewed,
            gold=[dictionary.number(RATER, name) for name in config.roles.gold],
            groups={
                term: dictionary.declare(GROUP, rater.group)
                for term, rater in raters.items()
                if rater.group
            },
        )

    def memberships(self, rows: pl.DataFrame, dictionary: Dictionary) -> pl.DataFrame | None:
        """Returns a row for each unit and rater with a group. The config's outranks the rows'."""
        if not self.groups and self.given_groups is None:
            return None
        keys = ["unit", "case_no", "question", "rubric_version", "case_version", "rater"]
        members = rows[keys].unique(["unit", "rater"], maintain_order=True)
        group = pl.col("rater").replace_strict(self.groups, default=None, return_dtype=TERM)
        if (given := self.given_groups) is not None:
            given = given.with_columns(dictionary.encode(GROUP, given["rater_group"]))
            members = members.join(given, ["case_no", "case_version", "rater"], "left")
            group = pl.coalesce(group, "rater_group")
        return members.with_columns(rater_group=group).drop_nulls("rater_group")


def as_frame(periods: Iterable[Period]) -> pl.DataFrame:
    return pl.DataFrame(list(periods), _PERIOD, orient="row")


def rows_within(rows: pl.DataFrame, periods: Sequence[Period]) -> pl.DataFrame:
    """Returns the index `row` of each of the labels that lie in a period, with its `ring`."""
    listed = as_frame(periods)
    theirs = rows["rater", "question", "day"].with_row_index("row").join(listed, on="rater")
    return theirs.filter(
        pl.col("day").is_between("since", "until"),
        (pl.col("question") == pl.col("of_question")).fill_null(True),
    ).select("row", "ring")


def are_within(rows: pl.DataFrame, periods: Sequence[Period]) -> pl.Series:
    """Marks the labels that lie in any of the periods."""
    marks = pl.repeat(False, rows.height, eager=True)
    if not periods:
        return marks
    return marks.scatter(rows_within(rows, periods)["row"].unique().sort(), True)
