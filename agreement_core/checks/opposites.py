"""Finds raters who agree far less than careless work would, so that they must code differently.

Low agreement alone is for a floor to judge. One rater who differs from several gets a flag, which
needs others who agree; these checks serve two raters, or two teams.
"""

from collections.abc import Iterator

import polars as pl

from agreement_core.checks.evidence import ENOUGH_CASES, QuestionEvidence
from agreement_core.checks.vocabulary import disjoint_labels
from agreement_core.engine.score.anonymous import are_anonymous
from agreement_core.model.codes import Role
from agreement_core.model.marks import Figure, View
from agreement_core.model.notes import Note
from agreement_core.model.scales import Measure
from agreement_core.support.text import counted

# The most that the value, and the top of its interval, may be. Guessing gives an alpha of 0, and
# one contrary rater among three about -1/3.
_OPPOSED_ALPHA = -0.5, -1 / 3
_OPPOSED_F1 = 0.05, 0.1
_CONSTANT = 0.95  # the share of one label in the work of a rater who gets a flag instead


def opposed_labels(question: QuestionEvidence) -> Iterator[Note]:
    """Finds an alpha far below chance. Unlike kappa, it shows a swap of unequal classes too."""
    counts = question.counts
    if counts.scale.has_marks:
        return
    alpha = Measure("krippendorff_alpha", counts.scale.alpha_weights[0])
    if not (found := _surely_under(question, alpha, *_OPPOSED_ALPHA)):
        return
    n = pl.col("n")
    used = question.usage.filter(role=Role.INDEPENDENT).group_by("rater", "label").agg(n.sum())
    varied = used.group_by("rater").agg(share=n.max() / n.sum()).filter(pl.col("share") < _CONSTANT)
    if (
        varied.height > 1
        and not are_anonymous(counts.raters)
        and not any(disjoint_labels(question))
    ):
        yield Note.blocker(
            "opposed",
            f"On '{question.name}', alpha is {found}, far below what guessing gives. Raters who "
            "code the classes the other way round do this, or who use scales of other sizes, and "
            "so does an export of disputes only. Convert one side's labels with a `query` on its "
            "source.",
            question.name,
        )


def opposed_marks(question: QuestionEvidence) -> Iterator[Note]:
    """Finds raters who each make spans or boxes, and hardly ever the same."""
    if not question.counts.scale.has_marks:
        return
    if not (found := _surely_under(question, None, *_OPPOSED_F1)):
        return
    made = question.counts.sums.filter(view=View.RATER, figure=Figure.OWN, times=0)
    if made.filter(pl.col("n") > 0)["rater"].n_unique() > 1:
        yield Note.blocker(
            "opposed",
            f"On '{question.name}', F1 is {found}, so hardly any mark reaches `case_labels`. Ends "
            "that one tool includes and another does not do this, and so do boxes in other units "
            "and other names for the classes. The table `latest_marks` shows which. Convert one "
            f"side's marks, or join the names with `recode` under {question.section}.",
            question.name,
        )


def _surely_under(
    question: QuestionEvidence, measure: Measure | None, value: float, ci_high: float
) -> str | None:
    """Describes the pooled figure of the first pass, if it and its interval are that low."""
    rows = question.overall("independent", measure).filter(
        pl.col("rater_a").is_null(),
        pl.col("n_cases") >= ENOUGH_CASES,
        pl.col("value") <= value,
        pl.col("ci_high") < ci_high,
    )
    if rows.is_empty():
        return None
    return f"{rows['value'][0]:z.2f} on {counted(rows['n_cases'][0], 'case')}"
