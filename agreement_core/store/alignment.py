"""The few things known of all labels on which the alignment of any one case depends."""

import datetime as dt
from typing import Self

import polars as pl
from pydantic import BaseModel

from agreement_core.config import Config
from agreement_core.engine.align.derive import choose_types, unread_words
from agreement_core.engine.align.roster import Period, Roster, as_frame
from agreement_core.engine.align.scopes import SCOPE, Scope, survey_scopes
from agreement_core.engine.count import LARGE_PANEL
from agreement_core.engine.dictionary import Dictionary
from agreement_core.engine.score.among_raters import FEWEST_SHARED_CASES
from agreement_core.model.answers import Stray
from agreement_core.model.codes import LabelState, Role
from agreement_core.model.scales import Scale, default_name, scale_for
from agreement_core.store.attributes import probe_types
from agreement_core.store.evidence import load_free_text
from agreement_core.store.ledger import Ledger

# All labels, reduced to a row for each rater that still says when each scope began.
# Excluded labels keep their scope in being, but neither date it nor add to its raters.
_BY_RATER = f"""
    SELECT question, rubric_version, rater, role, if(EXISTS (
            FROM excluded AS e WHERE e.rater = s.rater AND day BETWEEN since AND until
        ), {LabelState.UNLABELLED}, state) AS state,
        min(labelled_at) AS labelled_at, min(first_run) AS first_run, max(day) AS day
    FROM label_spans AS s WHERE day <= $cutoff GROUP BY question, rubric_version, rater, role, 5
"""


class ScopeState(BaseModel):
    """One question under one rubric version."""

    scope: Scope
    is_crowded: bool  # it has too many raters to count each pair by slice
    is_unpaired: bool = False  # it has large panels, but no pair of raters that could be scored
    newest_label_on: dt.date | None
    version: str = ""  # changes whenever any of its cases is aligned again
    counts_version: str = ""  # changes only when its counts then come out otherwise


class AlignmentState(BaseModel):
    """What the stored units were aligned under."""

    cutoff: dt.date  # labels after this day do not count
    states: list[ScopeState]  # by question, and then oldest first
    types: dict[str, str]  # of the attributes that `derive` mentions
    unread_words: dict[str, int]  # how many each has that `derive` reads as no value
    free_text: list[int] = []  # the questions that were left out, as their answers are comments
    strays: list[Stray] = []  # the labels that were left out
    excluded: list[Period] = []  # the work that the config excludes
    with_sets: list[int] = []  # the questions whose answers show that they are multi-label

    @classmethod
    def survey(cls, ledger: Ledger, config: Config, cutoff: dt.date) -> Self:
        """Works out the state from the labels as they are now."""
        excluded = list(Roster.of(config, ledger.dictionary).excluded)
        by_rater = ledger.frame(_BY_RATER, cutoff=cutoff, excluded=as_frame(excluded))
        free_text = load_free_text(ledger, config, cutoff)
        by_rater = by_rater.filter(~pl.col("question").is_in(free_text))
        scopes, crowded = survey_scopes(by_rater, ledger.dictionary)
        newest = by_rater.filter(state=LabelState.LABEL).group_by(SCOPE).agg(pl.max("day"))
        days = {(question, rubric): day for question, rubric, day in newest.rows()}
        unpaired = _unpaired(ledger, by_rater, cutoff)
        probes = probe_types(ledger, config.derive)
        types = choose_types(probes, config.derive)
        states = [
            ScopeState(
                scope=s,
                is_crowded=s in crowded,
                is_unpaired=s in unpaired,
                newest_label_on=days.get(s),
            )
            for s in scopes
        ]
        return cls(
            cutoff=cutoff,
            states=states,
            types=types,
            unread_words=unread_words(probes, types),
            free_text=free_text,
            excluded=excluded,
        )

    @classmethod
    def stored(cls, ledger: Ledger) -> Self | None:
        text = ledger.value("SELECT state FROM alignment")
        return cls.model_validate_json(text) if text else None

    def save(self, ledger: Ledger) -> None:
        ledger.execute("DELETE FROM alignment")
        ledger.execute("INSERT INTO alignment VALUES ($text)", text=self.model_dump_json())

    def scales(self, config: Config, dictionary: Dictionary) -> dict[Scope, Scale]:
        """Returns each scope's scale, as far as it is known without its labels."""
        found = {}
        for scope in self.scopes:
            question, rubric = map(dictionary.spelling, scope)
            settings = config.question(question, rubric)
            name = settings.scale or default_name(scope[0] in self.with_sets)
            found[scope] = scale_for(question, settings.model_copy(update={"scale": name}))
        return found

    @property
    def scopes(self) -> list[Scope]:
        return [each.scope for each in self.states]

    @property
    def crowded(self) -> set[Scope]:
        return {each.scope for each in self.states if each.is_crowded}

    @property
    def unpaired(self) -> set[Scope]:
        return {each.scope for each in self.states if each.is_unpaired}

    @property
    def versions(self) -> dict[Scope, str]:
        return {each.scope: each.version for each in self.states}

    @property
    def counts_versions(self) -> dict[Scope, str]:
        return {each.scope: each.counts_version for each in self.states}

    @property
    def newest_rubrics(self) -> dict[int, int]:
        """Each question's newest rubric version."""
        return dict(self.scopes)


def _unpaired(ledger: Ledger, by_rater: pl.DataFrame, cutoff: dt.date) -> set[Scope]:
    """Returns the scopes with a large panel in which no rater has enough labels for any pair."""
    sizes = by_rater.group_by(SCOPE).agg(n=pl.n_unique("rater"))
    return {
        (question, rubric)
        for question, rubric, n_raters in sizes.filter(pl.col("n") > LARGE_PANEL).rows()
        # Where there are more labels than this limit, some rater has enough within it.
        if ledger.value(
            f"""WITH given AS (
                SELECT case_no, rater FROM labels
                WHERE question = {question} AND rubric_version = {rubric} AND day <= $cutoff
                    AND role IN ({Role.INDEPENDENT}, {Role.DISCUSSED}) AND rater IS NOT NULL
                LIMIT {FEWEST_SHARED_CASES * n_raters}
            )
            SELECT NOT EXISTS (
                SELECT 1 FROM given GROUP BY rater HAVING count(*) >= {FEWEST_SHARED_CASES}
            )
            AND EXISTS (SELECT 1 FROM given GROUP BY case_no HAVING count(*) > {LARGE_PANEL})""",
            cutoff=cutoff,
        )
    }
