"""Describes a review in plain words."""

from agreement_core.model import coefficients
from agreement_core.reviews.review import WHOLE, Cause, Metric, Review, Subject
from agreement_core.support.text import counted, listed

_FLAGS = {
    "constant": "gives one label to nearly every case",
    "random": "agrees with the others little more than chance would",
    "inverted": "agrees with the others less often than chance would",
}
_FLAGS_ON_MARKS = {"constant": "marks next to nothing", "random": "hardly ever marks as others do"}
_STANDARDS = {Metric.WITH_PEOPLE.value: "the people", Metric.WITH_REFERENCE.value: "the reference"}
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


def is_share(metric: str) -> bool:
    """Returns whether a review's metric reads best as a percentage."""
    return metric.startswith(("share_", "accuracy"))


def figure(value: float | None, metric: str) -> str:
    """Returns a value of a review's metric as text."""
    digits = ".1%" if metric.startswith("accuracy") else ".0%" if is_share(metric) else "z.2f"
    return "undefined" if value is None else format(value, digits)


def describe(review: Review) -> str:
    """Returns what fell, by how much, and since when. It quotes no attribute but the slices."""
    words = _Words(review)
    match review.cause:
        case Cause.AGREEMENT_DROP:
            return f"{words.headline} {words.fell}{words.mix}"
        case Cause.RATER:
            return words.rater()
        case Cause.WEAK_START:
            return words.weak_start()
        case Cause.JUDGE_DROP:
            return words.judge()
        case Cause.ACCURACY_DROP:
            return words.accuracy()
        case Cause.COVERAGE_DROP:
            return f"Double review of {words.place} {words.fell}"
        case Cause.BELOW_FLOOR:
            return words.floor()
        case Cause.MIX_SHIFT:
            return words.mix_shift()


def unchecked(review: Review) -> str | None:
    """Returns a sentence on the labels that a recovered review leaves behind, if it leaves any."""
    if not review.n_unchecked:
        return None
    return f"It has recovered, but nobody has looked again at {review.n_unchecked:,} of its cases."


class _Words:
    """The phrases of one review, and a sentence for each cause."""

    def __init__(self, review: Review) -> None:
        self.review, self.figures, self.place = review, review.figures, place(review.subject)
        if review.within != WHOLE:
            self.place += f" in {place(review.within)}"
        self.baseline = figure(self.figures.baseline, self.figures.metric)
        self.recent = figure(self.figures.recent, self.figures.metric)
        self.how = "as F1" if self.figures.is_f1 else "beyond chance"
        self.cases = counted(self.figures.n_cases, "case")
        self.since = f"{self.cases} since {review.since}"

    @property
    def headline(self) -> str:
        if standard := _STANDARDS.get(self.figures.metric):
            return f"Agreement of {self.place} with {standard}, {self.how},"
        after = "After revisions, " * self.figures.is_current
        return f"{after}{coefficients.coefficient(self.figures.model_dump())} of {self.place}"

    @property
    def fell(self) -> str:
        if self.figures.recent is None:
            is_class = self.review.subject.kind == "class"
            gone = "nobody gave the class" if is_class else "every label is the same"
            return f"was {self.baseline}, and has no value on the {self.since}, as {gone}."
        if self.figures.baseline is None:
            return f"is {self.recent} on {self.since}. Before, raters never differed."
        return f"fell from {self.baseline} to {self.recent}, on {self.since}."

    @property
    def mix(self) -> str:
        if (level := self.figures.at_this_mix) is None:
            return ""
        return f" With the slices in today's shares, the earlier level would be {level:z.2f}."

    def rater(self) -> str:
        name, flag = self.review.subject.name, self.review.flag
        if flag is None:
            return f"Agreement of {self.place} with the others, {self.how}, {self.fell}"
        if flag in _FLAGS:
            fault = (_FLAGS_ON_MARKS if self.figures.is_f1 else _FLAGS)[flag]
            if self.review.is_on_gold:
                fault = "matches the gold little more than chance would"
            others = f", where the others reach {self.baseline}" * bool(self.figures.n_baseline)
            return (
                f"Rater '{name}' {fault}. Their agreement {self.how} is {self.recent} "
                f"on {self.since}{others}."
            )
        return (
            f"Rater '{name}' gave the same label as {listed(self.review.partners)} on "
            f"{self.recent} of {self.since}, where other pairs do on {self.baseline}. That is too "
            "often for working apart, and either may be the original."
        )

    def weak_start(self) -> str:
        if self.review.subject == WHOLE:
            return (
                f"{self.headline} is {self.recent} under the new rubric version, on {self.since}. "
                f"Under the last one it was {self.baseline}."
            )
        return (
            f"{self.headline}, which is new, is {self.recent} on {self.since}. The other cases "
            f"reach {self.baseline}."
        )

    def judge(self) -> str:
        if self.figures.metric in _STANDARDS:
            return f"{self.headline} {self.fell} No fall among the people accounts for that."
        return f"The share of cases that {self.place} answered {self.fell}"

    def accuracy(self) -> str:
        if self.figures.metric == Metric.ACCURACY:
            which = "On gold cases and those with one label"
        else:
            which = "Where raters agree with each other"
        return f"{which}, their accuracy against the reference on {self.place} {self.fell}"

    def floor(self) -> str:
        if self.figures.recent is None:
            return (
                f"{self.headline} is undefined on {self.cases}, as every label is the same, so "
                f"nothing shows that it meets the floor of {self.baseline}."
            )
        return (
            f"{self.headline} is {self.recent} on {self.cases}, and its whole interval, up to "
            f"{self.figures.at_best:z.2f}, is under the floor of {self.baseline}."
        )

    def mix_shift(self) -> str:
        if self.figures.harder:
            own, rest = self.figures.harder
            return (
                f"The share of {self.place} grew from {self.baseline} to {self.recent}, with "
                f"{self.since}. It was already harder than the rest, at {own:z.2f} against "
                f"{rest:z.2f}, so the headline falls even if no rater got worse."
            )
        readings = (
            _MIX_READINGS.format("the class has become rarer", "it")
            if self.review.subject.kind == "class"
            else _MIX_READINGS.format("the labels vary less", "the rarer answers")
        )
        return f"{self.headline} {self.fell} {readings}"
