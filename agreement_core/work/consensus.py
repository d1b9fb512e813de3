"""`agreement consensus`: each case's likeliest label, with raters weighed by skill."""

import polars as pl

from agreement_core.engine.groups import Groups
from agreement_core.errors import UsageError
from agreement_core.model.records import ANONYMOUS
from agreement_core.stats import consensus as stats
from agreement_core.store.coded_results import as_text
from agreement_core.store.results import ResultsFile
from agreement_core.support.text import listed
from agreement_core.work.labelled import (
    IS_COUNTED,
    Labelled,
    PublishedQuestion,
    asked_questions,
)


def consensus(results: ResultsFile, question: str | None = None) -> pl.DataFrame:
    """Returns `question, case_id, label, probability` for the questions whose label is a class."""
    asked = asked_questions(results, question)
    fit = {name: each for name, each in asked.items() if each.has_one_class}
    if asked and not fit:
        raise UsageError(
            f"A consensus needs labels that are one class each, and those of {listed(asked)} are "
            "not. The table `case_labels` has each case's majority, or the mean of its scores."
        )
    labelled = Labelled(results, fit)
    cases = labelled.cases["question", "case_id"].hstack(likeliest(labelled))
    cases = cases.filter(labelled.has_label(IS_COUNTED))
    if cases["probability"].has_nulls():  # all their votes are withheld, so every class ties
        chance = pl.col("question").replace_strict(_even_chances(labelled), default=None)
        cases = cases.with_columns(pl.col("probability").fill_null(chance))
    return as_text(cases.sort("question", "case_id"))


def likeliest(labelled: Labelled, hears_reviewed: bool = False) -> pl.DataFrame:
    """Returns each case's `label` and `probability`, which are null where it has no consensus."""
    found = [
        weigh(labels, "case_no", _n_declared(labelled, question))
        for question, labels in labelled.evidence(hears_reviewed)
        if question.has_one_class
    ]
    return labelled.by_case(found, label=labelled.labels["label"].dtype, probability=pl.Float64())


def weigh(labels: pl.DataFrame, case: str, n_declared: int = 0) -> pl.DataFrame:
    """Returns the consensus of one question's labels, whose cases the column `case` names.

    `rater` and `label` are enums or categoricals.
    """
    # Votes without names are numbered within their case, so the numbers are no people.
    is_anonymous = labels["rater"].cat.starts_with(ANONYMOUS)
    raters = Groups.by([labels["rater"].to_physical().set(is_anonymous, None)])
    cases, classes = Groups.by([labels[case]]), Groups.by([labels["label"]])
    found = stats.consensus(cases.index, raters.index, classes.index, max(classes.size, n_declared))
    codes = pl.Series(found.label).replace(stats.TIE, None).cast(pl.UInt32)
    return pl.DataFrame(
        [
            labels[case][cases.members()],
            labels["label"][classes.members()].gather(codes),
            pl.Series("probability", found.probability),
        ]
    )


def _even_chances(labelled: Labelled) -> dict[str, float]:
    """Returns one over the number of classes, for each question that has counted labels."""
    counted = labelled.where(IS_COUNTED, "case_no", "label", "withheld_by")
    label, is_heard = pl.col("label"), pl.col("withheld_by").is_null()
    seen = counted.group_by(labelled.cases["question"][counted["case_no"]]).agg(
        n_heard=label.filter(is_heard).n_unique(), n_given=label.n_unique()
    )
    return {
        name: 1 / max(n_heard or n_given, _n_declared(labelled, labelled.questions[name]))
        for name, n_heard, n_given in seen.iter_rows()
    }


def _n_declared(labelled: Labelled, question: PublishedQuestion) -> int:
    """Counts the declared classes. The published ones may include what only a model said."""
    declared = (
        labelled.config.question(question.name, rubric["rubric_version"]).classes
        for rubric in question.rubrics
    )
    return len(set().union(*declared))
