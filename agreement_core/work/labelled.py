"""Reads cases and the labels that people gave them from the published results."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from agreement_core.engine.groups import Groups
from agreement_core.errors import UsageError, nearest
from agreement_core.model.scales import SCALES, Scale
from agreement_core.store.coded_results import read_coded
from agreement_core.store.results import ResultsFile, latest_config, require_tables
from agreement_core.support.normalize import fold

STATUS, ROLE, WITHHELD_BY = pl.col("status"), pl.col("role"), pl.col("withheld_by")
IS_A_PERSON = ROLE.is_in(["independent", "discussed", "tiebreak"])
IS_COUNTED = (STATUS == "counted") & ROLE.is_in(["independent", "tiebreak"])


@dataclass(frozen=True)
class PublishedQuestion:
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


Evidence = tuple[PublishedQuestion, pl.DataFrame]  # with its `case_no`, `rater` and `label`


class Labelled:
    """The cases of some questions in their newest versions, and the labels that they were given.

    Cases are numbered as `case_no`, which is also their row in `cases`. Names are enums.
    """

    def __init__(self, results: ResultsFile, questions: dict[str, PublishedQuestion]) -> None:
        self.results, self.questions = results, questions
        self.config = latest_config(results)
        self.cases, self.labels = read_coded(results, list(questions))

    def evidence(self, hears_reviewed: bool = False) -> Iterator[Evidence]:
        """Yields each question's counted first passes and tiebreaks, if it has any.

        Withheld labels are left out, except those under a rater's review if `hears_reviewed`.
        """
        is_heard = WITHHELD_BY.is_null() | WITHHELD_BY.is_in(["review"] * hears_reviewed)
        labels = self.where(IS_COUNTED & is_heard, "case_no", "rater", "label")
        if len(self.questions) == 1 and labels.height:  # which spares a copy
            yield next(iter(self.questions.values())), labels
            return
        labels = labels.with_columns(self.cases["question"][labels["case_no"]])
        for (name,), own in labels.partition_by("question", as_dict=True).items():
            yield self.questions[name], own

    def where(self, condition: pl.Expr, *columns: str) -> pl.DataFrame:
        """Returns some columns of the labels that meet a condition."""
        return self.labels.lazy().filter(condition).select(columns).collect()

    def count_labels(self, condition: pl.Expr) -> pl.Series:
        """Counts each case's labels that meet a condition."""
        case_no = self.where(condition, "case_no").to_series()
        return pl.Series(np.bincount(case_no, minlength=self.cases.height))

    def has_label(self, condition: pl.Expr) -> pl.Series:
        """Marks the cases that have a label which meets a condition."""
        return self.count_labels(condition) > 0

    def by_case(self, parts: list[pl.DataFrame], **columns: pl.DataType) -> pl.DataFrame:
        """Puts rows with a `case_no` in the order of `cases`, with nulls for a case without one."""
        rows = pl.concat([pl.DataFrame(schema={"case_no": pl.UInt32(), **columns}), *parts])
        return rows.drop("case_no")[Groups.numbered(rows["case_no"], self.cases.height).members()]


def asked_questions(results: ResultsFile, question: str | None) -> dict[str, PublishedQuestion]:
    """Returns all questions, or the one that a user named in any letter case."""
    require_tables(results, "labels")
    rows = results.sql("FROM latest_questions ORDER BY question, is_newest_rubric DESC")
    questions = {
        name: PublishedQuestion(name, rubrics.to_dicts())
        for (name,), rubrics in rows.group_by("question", maintain_order=True)
        if question is None or fold(name) == fold(question)
    }
    if question is not None and not questions:
        hint = nearest(question, rows["question"])
        raise UsageError(f"There is no question '{question}'. {hint}")
    return questions
