"""Describes a review in plain words."""

from agreement_core.model import coefficients
from agreement_core.reviews.review import WHOLE, Cause, Review, Subject
from agreement_core.support.text import counted

_MIX_READINGS = (
    "That is mainly because {}, not because raters disagree more. Either the cases have changed, "
    "or all raters have begun to miss {}. Labels alone cannot tell which."
)


def place(subject: Subject) -> str:
    """Returns a subject as a phrase, such as "all cases", "locale = ja" or "rater 'ana'"."""
    if subject == WHOLE:
        return "all cases"
    if subject.kind == "slice":
        return f"{subject.slice_name} = {subject.name}"
    return f"{subject.kind} '{subject.name}'"


def describe(review: Review) -> str:
    """Returns the review's description: what fell, by how much, and since when."""
    figures, subject = review.figures, review.subject
    coefficient = coefficients.coefficient(figures.model_dump())
    baseline, recent = (
        "undefined" if value is None else format(value, _digits(review))
        for value in (figures.baseline, figures.recent)
    )
    cases = counted(figures.n_cases, "case")
    fell = f"fell from {baseline} to {recent}, on {cases} since {review.since}."
    if figures.recent is None:
        gone = "nobody gave the class" if subject.kind == "class" else "every label is the same"
        fell = f"was {baseline}, and has no value on the {cases} since {review.since}, as {gone}."
    elif figures.baseline is None:
        fell = f"is {recent} on {cases} since {review.since}. Before, raters never differed."
    if figures.is_current:
        coefficient = f"After revisions, {coefficient}"
    match review.cause:
        case Cause.AGREEMENT_DROP:
            return f"{coefficient} of {place(subject)} {fell}"
        case Cause.RATER:
            return f"Agreement of {place(subject)} with the others, beyond chance, {fell}"
        case Cause.COVERAGE_DROP:
            return f"Double review of {place(subject)} {fell}"
        case Cause.BELOW_FLOOR if figures.recent is None:
            return (
                f"{coefficient} of {place(subject)} is undefined on {cases}, as every label is "
                f"the same, so nothing shows that it meets the floor of {baseline}."
            )
        case Cause.BELOW_FLOOR:
            return (
                f"{coefficient} of {place(subject)} is {recent} on {cases}, and its whole "
                f"interval, up to {figures.at_best:z.2f}, is under the floor of {baseline}."
            )
        case Cause.MIX_SHIFT:
            readings = (
                _MIX_READINGS.format("the class has become rarer", "it")
                if subject.kind == "class"
                else _MIX_READINGS.format("the labels vary less", "the rarer answers")
            )
            return f"{coefficient} of {place(subject)} {fell} {readings}"


def _digits(review: Review) -> str:
    return ".0%" if review.cause is Cause.COVERAGE_DROP else "z.2f"
