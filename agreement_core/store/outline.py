"""The few facts about all labels on which the alignment of any one case depends."""

import datetime as dt
from typing import Self

import polars as pl
from pydantic import BaseModel

from agreement_core.config import Config
from agreement_core.engine.align.derive import (
    Probe,
    choose_types,
    mentioned,
    type_probe,
    unread_words,
)
from agreement_core.engine.align.scopes import Scope, survey_scopes
from agreement_core.engine.count import SCOPE
from agreement_core.model.codes import LabelState
from agreement_core.store.attributes import attribute_columns
from agreement_core.store.ledger import Ledger

# All labels, boiled down to a row for each rater that still says when each scope began.
_DIGEST = """
    SELECT question, rubric_version, rater, role, state,
        min(labelled_at) AS labelled_at, min(first_run) AS first_run, max(day) AS day
    FROM label_spans WHERE day <= $cutoff GROUP BY ALL
"""


class AlignmentState(BaseModel):
    cutoff: dt.date  # labels after this day do not count
    settings: str  # a digest of `slices` and `derive`
    rubrics: list[Scope]  # oldest first
    crowded: set[Scope]  # too many raters to count each pair by slice
    last_days: list[dt.date | None]  # of the newest label under each of `rubrics`
    types: dict[str, str]  # of the attributes that `derive` mentions
    unread_words: dict[str, int] = {}  # how many each has that `derive` reads as no value

    @classmethod
    def survey(cls, ledger: Ledger, config: Config, cutoff: dt.date) -> Self:
        digest = ledger.frame(_DIGEST, cutoff=cutoff)
        rubrics, crowded = survey_scopes(digest, ledger.dictionary)
        newest = digest.filter(state=LabelState.LABEL).group_by(SCOPE).agg(pl.max("day"))
        last_days = {(question, rubric): day for question, rubric, day in newest.rows()}
        probes = _probe_attributes(ledger, config)
        types = choose_types(probes, config.derive)
        return cls(
            cutoff=cutoff,
            settings=config.digest("slices", "derive"),
            rubrics=rubrics,
            crowded=crowded,
            last_days=list(map(last_days.get, rubrics)),
            types=types,
            unread_words=unread_words(probes, types),
        )

    @classmethod
    def stored(cls, ledger: Ledger) -> Self | None:
        text = ledger.value("SELECT outline FROM alignment")
        return cls.model_validate_json(text) if text else None

    def save(self, ledger: Ledger) -> None:
        ledger.execute("DELETE FROM alignment")
        ledger.execute("INSERT INTO alignment VALUES ($text)", text=self.model_dump_json())

    def continues(self, earlier: Self) -> bool:
        """Whether the cases that were aligned under `earlier` would come out the same now."""
        shared = set(self.rubrics) & set(earlier.rubrics)

        def order(outline: AlignmentState) -> list[Scope]:
            return [scope for scope in outline.rubrics if scope in shared]

        return (
            (self.settings, self.types) == (earlier.settings, earlier.types)
            and self.crowded & shared == earlier.crowded & shared
            and order(self) == order(earlier)
        )

    @property
    def newest_rubrics(self) -> dict[int, int]:
        return dict(self.rubrics)


def _probe_attributes(ledger: Ledger, config: Config) -> dict[str, Probe]:
    columns = attribute_columns(ledger)
    return {
        name: Probe(
            *ledger.rows(
                f"SELECT {type_probe('a')} FROM (SELECT DISTINCT {columns[name]} AS a FROM facts)"
            )[0]
        )
        for name in mentioned(config.derive, columns)
    }
