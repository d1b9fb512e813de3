"""How doubtful each case's label is, on any scale."""

import polars as pl

from agreement_core.engine.groups import Groups
from agreement_core.engine.marks.published import disputed_marks
from agreement_core.store.coded_results import as_text
from agreement_core.work.consensus import likeliest
from agreement_core.work.labelled import Labelled, PublishedQuestion


def with_doubt(labelled: Labelled, hears_reviewed: bool = False) -> pl.DataFrame:
    """Returns the cases with what is known of their labels. A figure that does not apply is null.

    `likeliest` and `probability` are the consensus. `gap` is how far apart the labels lie, from 0
    to 1. `skill` is how often the best of the case's raters agrees with others, on all their work.
    """
    found = likeliest(labelled, hears_reviewed).rename({"label": "likeliest"})
    raters = labelled.results.sql("SELECT question, rater, agreement_with_others FROM raters")
    gaps, skills = [], []
    for question, labels in labelled.evidence(hears_reviewed):
        gaps.append(_gaps(labelled, question, labels))
        skills.append(_skills(raters.filter(question=question.name), labels))
    return labelled.cases.with_columns(
        *found,
        *labelled.by_case(gaps, gap=pl.Float64()),
        *labelled.by_case(skills, skill=pl.Float64()),
    )


def _skills(raters: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    rater = labels["rater"]
    named = raters.cast({"rater": rater.dtype}, strict=False).drop_nulls()
    skill = rater.replace_strict(named["rater"], named["agreement_with_others"], default=None)
    cases = Groups.by([labels["case_no"]])
    return pl.DataFrame([labels["case_no"][cases.members()], cases.max(skill).alias("skill")])


def _gaps(labelled: Labelled, question: PublishedQuestion, labels: pl.DataFrame) -> pl.DataFrame:
    scale = question.scale
    if not (scale.is_ordered or scale.has_marks or scale.has_sets):
        return pl.DataFrame(schema={"case_no": pl.UInt32, "gap": pl.Float64})
    labels = as_text(labels["case_no", "label"])
    if scale.has_marks:
        return _disputed(question, labels, labelled.config.question(question.name).iou)
    return _distances(question, labels) if scale.is_ordered else _unshared(labels)


def _distances(question: PublishedQuestion, labels: pl.DataFrame) -> pl.DataFrame:
    """Returns the range of each case's grades or scores, over that of the whole question."""
    if question.scale.is_numeric:
        place = pl.col("label").cast(pl.Float64, strict=False)
    else:
        place = pl.col("label").cast(pl.Enum(question.classes), strict=False).to_physical()
    spread = pl.col("place").max() - pl.col("place").min()
    scaled = labels.with_columns(place=place.cast(pl.Float64)).with_columns(
        pl.col("place") / spread
    )
    return scaled.group_by("case_no").agg(gap=spread.fill_nan(0))


def _unshared(labels: pl.DataFrame) -> pl.DataFrame:
    """Returns the share of the classes that anyone chose on each case that not everyone chose."""
    chosen = labels.select("case_no", pl.col("label").str.split("|"), size=pl.len().over("case_no"))
    votes = (
        chosen.explode("label")
        .group_by("case_no", "label")
        .agg(is_unshared=pl.len() < pl.first("size"))
    )
    return votes.group_by("case_no").agg(gap=pl.mean("is_unshared"))


def _disputed(question: PublishedQuestion, labels: pl.DataFrame, least_iou: float) -> pl.DataFrame:
    """Returns the share of each case's marks that are not agreed, over all pairs of answers."""
    answers = labels.select("case_no").with_row_index("one")
    couples = answers.join(answers.rename({"one": "other"}), "case_no").filter(
        pl.col("one") < pl.col("other")
    )
    one, other = (couples[side].cast(pl.Int64).to_numpy() for side in ("one", "other"))
    n_marks, n_disputed = disputed_marks(
        question.scale.name, labels["label"], one, other, least_iou
    )
    counted = couples.with_columns(n_marks=n_marks, n_disputed=n_disputed).group_by("case_no")
    return counted.agg(gap=(pl.sum("n_disputed") / pl.sum("n_marks")).fill_nan(0))
