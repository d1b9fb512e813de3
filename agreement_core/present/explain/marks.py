"""The table and the arithmetic behind a number on spans or boxes."""

from agreement_core.model.coefficients import COEFFICIENTS
from agreement_core.model.coefficients.worked import Step, figure
from agreement_core.present.explain.lookup import KEY, Row, related
from agreement_core.present.explain.tables import MOST_LABELS_SHOWN, Grid
from agreement_core.store.results import ResultsFile

_COLUMNS = {
    "n_marks": "marks",
    "n_agreed": "agreed",
    "n_boundary": "boundaries differ",
    "n_class": "class differs",
    "n_missed": "missed",
}
_WORDS = {
    "f1": "agreed marks / the marks of both sides",
    "precision": "agreed marks of {rater_a} / all the marks of {rater_a}",
    "recall": "agreed marks of {rater_b} / all the marks of {rater_b}",
}
_TITLE = "How the marks paired up: each counts once for every other answer on its case"


def explain_marks(results: ResultsFile, number: Row) -> tuple[list[Grid], list[Step]]:
    """Returns the split of the number's marks, which only pooled numbers have, and its steps."""
    if number["rater_a"] is not None:
        words = _WORDS[number["metric"]].format(**number)
        return [], [Step(number["metric"], words, None, figure(number["value"]))]
    rows = related(results, "marks", number, *KEY).sort(
        "n_marks", "class", descending=[True, False]
    )
    splits = {row["class"]: row for row in rows.to_dicts()}
    names = [number["class"]] if number["class"] else list(splits)[: MOST_LABELS_SHOWN + 1]
    cells = [[name or "(all)", *(f"{splits[name][n]:,}" for n in _COLUMNS)] for name in names]
    grid = Grid(_TITLE, [["class", *_COLUMNS.values()], *cells])
    return [grid], _steps(number, splits[number["class"]])


def _steps(number: Row, split: Row) -> list[Step]:
    name, value = number["metric"], figure(number["value"])
    if name == "mean_iou":
        return list(COEFFICIENTS[name].steps(number, None))
    if name == "krippendorff_alpha":
        observed, expected = figure(number["observed"]), figure(number["expected"])
        return [
            Step(
                "observed",
                "the share of characters to which two raters gave the same classes",
                None,
                observed,
            ),
            Step("expected", "the same for two characters drawn from all answers", None, expected),
            Step(
                name,
                "(observed − expected) / (1 − expected)",
                f"({observed} − {expected}) / (1 − {expected})",
                value,
            ),
        ]
    words, figures = "agreed / marks", "{n_agreed} / {n_marks}"
    if number["weights"] == "overlap":
        words, figures = (
            "(agreed + boundaries differ) / marks",
            "({n_agreed} + {n_boundary}) / {n_marks}",
        )
    if number["weighted"]:
        return [Step(name, f"{words}, each times its case's sample weight", None, value)]
    return [Step(name, words, figures.format(**split), value)]
