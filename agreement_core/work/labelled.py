"""Reads cases and the labels that people gave them from the published results."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import polars as pl

from agreement_core.config import Config
from agreement_core.errors import UsageError, nearest
from agreement_core.model.scales import SCALES, Scale
from agreement_core.reviews.disputed import latest_config
from agreement_core.store.results import ResultsFile, require_tables
from agreement_core.support.normalize import fold

UNIT = ["question", "case_id", "case_version", "rubric_version"]
_CASES = f"""
    SELECT {", ".join(UNIT)}, label, basis, n_labels, needs_reassessment
    FROM case_labels WHERE question IN $questions"""
_LABELS = f"""
    SELECT case_no, question, label, rater, {{columns}}
    FROM labels JOIN wanted_cases USING ({", ".join(UNIT)})
    WHERE role IN $roles AND ({{where}})"""
_PEOPLE = ("independent", "discussed", "tiebreak")
IS_COUNTED = "status = 'counted' AND role <> 'discussed'"  # a first pass or a tiebreak


@dataclass(frozen=True)
class Question:
    """A question's scale and classes, over all its rubric versions."""

    name: str
    rubrics: list[dict[str, Any]]  # its rows of `questions`, the newest rubric version first

    @property
    def scale(self) -> type[Scale]:
        return SCALES[self.rubrics[0]["scale"]]

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(name for rubric in self.rubrics for name in rubric["classes"]))

    @property
    def has_one_class(self) -> bool:
        """Whether a label is one class, as a set, a list of marks or a continuous score is not."""
        return bool(self.classes) and not (self.scale.has_sets or self.scale.has_marks)


@dataclass(frozen=True)
class Labelled:
    """The cases of some questions in their newest versions, and the labels that people gave them.

    Cases are numbered as `case_no`, which is also their row in `cases`.
    """

    results: ResultsFile
    questions: dict[str, Question]
    hears_reviewed: bool = False  # whether labels that a rater's review withheld are evidence

    @classmethod
    def of(cls, results: ResultsFile, question: str | None) -> Self:
        """Takes all questions, or the one that a user named in any letter case."""
        require_tables(results, "labels")
        rows = results.sql("FROM latest_questions ORDER BY question, is_newest_rubric DESC")
        questions = {
            name: Question(name, rubrics.to_dicts())
            for (name,), rubrics in rows.group_by("question", maintain_order=True)
            if question is None or fold(name) == fold(question)
        }
        if question is not None and not questions:
            hint = nearest(question, rows["question"])
            raise UsageError(f"There is no question '{question}'. {hint}")
        return cls(results, questions)

    @cached_property
    def config(self) -> Config:
        return latest_config(self.results)

    @cached_property
    def cases(self) -> pl.DataFrame:
        """The rows of `case_labels`, in order of question and case."""
        rows = self.results.sql(_CASES, questions=list(self.questions))
        return rows.sort("question", "case_id").with_row_index("case_no")

    @cached_property
    def evidence(self) -> dict[str, pl.DataFrame]:
        """Each question's counted first passes and tiebreaks, without those that are withheld."""
        is_heard = "withheld_by IS NULL" + " OR withheld_by = 'review'" * self.hears_reviewed
        labels = self.labels(f"{IS_COUNTED} AND ({is_heard})")
        if len(self.questions) == 1 and labels.height:  # which spares a copy
            return dict.fromkeys(self.questions, labels)
        return {
            name: part for (name,), part in labels.partition_by("question", as_dict=True).items()
        }

    def labels(
        self,
        where: str,
        columns: Sequence[str] = (),
        cases: pl.DataFrame | None = None,
        roles: Sequence[str] = _PEOPLE,
    ) -> pl.DataFrame:
        """Returns the labels that meet a SQL condition, with more `columns` of `labels`.

        By default they are people's labels, on all cases.
        """
        wanted = (self.cases if cases is None else cases).select("case_no", *UNIT)
        self.results.db.register("wanted_cases", wanted.to_arrow())
        try:
            query = _LABELS.format(where=where, columns=", ".join(columns))
            return self.results.sql(query, roles=list(roles))
        finally:
            self.results.db.unregister("wanted_cases")
