"""`agreement consensus`: each case's likeliest label, with raters weighed by skill."""

import polars as pl

from agreement_core.engine.groups import Groups
from agreement_core.errors import UsageError
from agreement_core.model.records import ANONYMOUS
from agreement_core.stats import consensus as stats
from agreement_core.store.results import ResultsFile
from agreement_core.support.text import listed
from agreement_core.work.labelled import IS_COUNTED, Labelled, Question

_FOUND = {"case_no": pl.UInt32, "label": pl.String, "probability": pl.Float64}


def consensus(results: ResultsFile, question: str | None = None) -> pl.DataFrame:
    """Returns `question, case_id, label, probability` for the questions whose label is a class."""
    asked = Labelled.of(results, question).questions
    fit = {name: each for name, each in asked.items() if each.has_one_class}
    if asked and not fit:
        raise UsageError(
            f"A consensus needs labels that are one class each, and those of {listed(asked)} are "
            "not. The table `case_labels` has each case's majority, or the mean of its scores."
        )
    labelled = Labelled(results, fit)
    found = likeliest(labelled)
    found = pl.concat([found, _withheld(labelled, found)]).sort("case_no")
    cases = labelled.cases["question", "case_id"][found["case_no"]]
    return cases.hstack(found.drop("case_no"))


def likeliest(labelled: Labelled) -> pl.DataFrame:
    """Returns `case_no, label, probability` for each case of such a question that has labels."""
    parts = [pl.DataFrame(schema=_FOUND)]
    for name, labels in labelled.evidence.items():
        if (question := labelled.questions[name]).has_one_class:
            parts.append(weigh(labels, "case_no", _n_declared(labelled, question)))
    return pl.concat(parts)


def weigh(labels: pl.DataFrame, case: str, n_declared: int = 0) -> pl.DataFrame:
    """Returns the consensus of one question's labels, whose cases the column `case` names."""
    # Votes without names are numbered within their case, so the numbers are no people.
    is_anonymous = labels["rater"].str.starts_with(ANONYMOUS)
    raters = Groups.of_texts(labels["rater"].set(is_anonymous, ANONYMOUS))
    cases, classes = Groups.of_texts(labels[case]), Groups.of_texts(labels["label"])
    found = stats.consensus(cases.index, raters.index, classes.index, max(classes.size, n_declared))
    codes = pl.Series(found.label).replace(stats.TIE, None).cast(pl.UInt32)
    return pl.DataFrame(
        [
            labels[case][cases.members()],
            labels["label"][classes.members()].gather(codes),
            pl.Series("probability", found.probability),
        ]
    )


def _withheld(labelled: Labelled, found: pl.DataFrame) -> pl.DataFrame:
    """Returns the cases whose labels have all lost their votes. On those, every class ties."""
    labels = labelled.labels(IS_COUNTED, cases=labelled.cases.join(found, "case_no", "anti"))
    parts = [pl.DataFrame(schema=_FOUND)]
    for (name,), own in labels.partition_by("question", as_dict=True).items():
        n_seen = labelled.evidence.get(name, own)["label"].n_unique()
        chance = 1 / max(n_seen, _n_declared(labelled, labelled.questions[name]))
        cases = own.select("case_no").unique()
        parts.append(cases.with_columns(label=pl.lit(None, pl.String), probability=chance))
    return pl.concat(parts)


def _n_declared(labelled: Labelled, question: Question) -> int:
    """Counts the declared classes. The published ones may include what only a model said."""
    declared = (
        labelled.config.question(question.name, rubric["rubric_version"]).classes
        for rubric in question.rubrics
    )
    return len(set().union(*declared))
