"""Checks on revisions, which overrule the first pass in `case_labels`."""

from collections.abc import Iterator

import polars as pl

from agreement_core.checks.evidence import ENOUGH_CASES, QuestionEvidence
from agreement_core.model.codes import Role
from agreement_core.model.notes import Note
from agreement_core.support.text import counted

_FAR_WORSE = 0.3  # the agreement that is lost with each revised label, or in the headline
_REMEDY = (
    "A column that was sorted alone does this, and so do ids that are used again for other cases. "
    "Put the file right and run `agreement run --replace FILE`, or make the ids unique with "
    'columns = { case_id = ["week", "id"] } and set = { week = "{stem}" }.'
)


def harmful_revisions(question: QuestionEvidence) -> Iterator[Note]:
    """Finds revisions that ruin agreement, or that overturn what the raters had agreed on."""
    usage = question.usage.filter(role=Role.DISCUSSED).group_by("rater").agg(revised=pl.sum("n"))
    if usage["revised"].sum() < ENOUGH_CASES:
        return
    raters = _agreement_by_rater(question).join(usage, on="rater", how="left").fill_null(0)
    if harm := _lost_agreement(raters) or _fallen_headline(question) or _overturned(question):
        text = f"On '{question.name}', {harm}. {_REMEDY}"
        yield Note.blocker("revisions", text, question.name)


def _agreement_by_rater(question: QuestionEvidence) -> pl.DataFrame:
    """Returns `rater, n, lost`: their compared labels, and what agreement revisions cost."""
    n, size = pl.col("n"), pl.col("size")
    rows = question.by_rater.filter(size > 1).join(
        question.counts.patterns, on=["pattern", "label"]
    )
    agreed = n * (pl.col("k") - 1) / (size - 1)

    def share(comparison: str) -> pl.Expr:
        of = pl.col("comparison") == comparison
        return (agreed.filter(of).sum() / n.filter(of).sum()).fill_nan(None)

    first = n.filter(pl.col("comparison") == "independent").sum()
    lost = (first * (share("independent") - share("current"))).round(6)
    return rows.group_by("rater").agg(n=first, lost=lost)


def _lost_agreement(raters: pl.DataFrame) -> str | None:
    """Describes revised labels that agree far less, of one rater or else of all together."""
    lost, revised = pl.col("lost"), pl.col("revised")
    is_harmful = (
        (revised >= ENOUGH_CASES)
        & (lost >= _FAR_WORSE * revised)
        & (lost >= 3 * revised.sqrt())  # a second look gains and loses some by chance
        & (lost >= pl.min_horizontal(pl.col("n") / 50, 100))
    )
    worst = raters.filter(is_harmful).sort("revised", "rater", descending=[True, False])
    if worst.height:
        rater, n = worst["rater", "revised"].row(0)
        return f"'{rater}' revised {counted(n, 'label')}, and those now agree far less with others"
    if raters.select(pl.sum("n", "lost", "revised")).filter(is_harmful).height:
        return f"{counted(int(raters['revised'].sum()), 'revised label')} now agree far less"
    return None


def _fallen_headline(question: QuestionEvidence) -> str | None:
    """Describes a far lower headline. It finds harm to scores, which seldom match exactly."""
    if question.coverage["n_revised"] < ENOUGH_CASES:
        return None
    first, now = (question.overall(name).head(1) for name in ("independent", "current"))
    for before, after in zip(first.to_dicts(), now.to_dicts(), strict=False):
        if None in (before["value"], before["ci_low"], after["value"], after["ci_high"]):
            continue
        if before["value"] - after["value"] >= _FAR_WORSE and after["ci_high"] < before["ci_low"]:
            return f"revisions take agreement from {before['value']:.2f} to {after['value']:.2f}"
    return None


def _overturned(question: QuestionEvidence) -> str | None:
    """Describes changes to unanimous labels. It finds reused ids whose new labels agree too.

    Settling a dispute takes at most the labels on that case, so any more were on unanimous ones.
    """
    first = question.by_rater.filter(pl.col("size") > 1, comparison="independent")
    agreed = int(first.filter(~pl.col("is_split"))["n"].sum())
    revised = question.usage.filter(role=Role.DISCUSSED)["n"].sum()
    revised = min(revised, question.coverage["n_revised"])
    overturned = revised - (question.coverage["n_labels"] - agreed)
    if overturned >= max(2 * ENOUGH_CASES, agreed / 3):
        return (
            f"revisions change at least {overturned:,} of the {agreed:,} labels that were unanimous"
        )
    return None
