"""Numbers and names in sentences, written the same way everywhere."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from agreement_core.model.coefficients import coefficient
from agreement_core.support.text import counted

# The columns of `coverage` that count labels which were read and not used.
LEFT_OUT = {
    "n_missing": "missing",
    "n_abstained": "abstained",
    "n_duplicate": "duplicate",
    "n_conflict": "conflicting",
    "n_revised": "revised later",
    "n_outranked": "blank but answered in another row",
}


def estimate(row: Mapping[str, Any], interval: str = "") -> str:
    """A value with its interval, or the state that stands in its place."""
    if row["status"] != "ok":
        return str(row["status"])
    return f"{row['value']:z.2f} ({interval}{row['ci_low']:z.2f} to {row['ci_high']:z.2f})"


def headline_sentence(row: Mapping[str, Any]) -> str:
    """For a row of `summary`."""
    if row["status"] == "empty":
        return "Nothing could be compared among people: no case has two independent labels."
    text = f"{coefficient(row)} {estimate(row, '95% interval ')}"
    if row["status"] == "undefined":
        text = f"{coefficient(row)} is undefined, as every label is the same"
    if row["percent_agreement"] is not None:
        text += f", raw agreement {row['percent_agreement']:.1%}"
    weighted = ", weighted by sample_weight" if row["weighted"] else ""
    return f"{text}, on {counted(row['n_cases'], 'case')}{weighted}"


def class_sentence(row: Mapping[str, Any], n_raters: int) -> str:
    """For a row of `weakest.weak_classes`."""
    everyone = "both" if n_raters == 2 else "all raters"
    cases = counted(row["n_any"], "case")
    doubt = "; too few to be sure" if row["is_unsure"] else ""
    return f"of the {cases} that anyone flagged, {everyone} flagged {row['n_all']:,}{doubt}"


def judge_findings(
    judges: Iterable[Mapping[str, Any]], with_people: Iterable[Mapping[str, Any]]
) -> Iterator[tuple[str, list[str]]]:
    """Each model of `judges` with how it compares, and what its test found.

    Beside one person there is no agreement among people to compare with, but still a kappa.
    """
    kappas = {row["rater_a"]: row for row in with_people}
    for row in judges:
        sentences = []
        if row["status"] == "ok":
            gap = estimate({**row, "value": row["difference"]})
            sentences.append(
                f"{row['judge_kappa']:z.2f} with people, {row['human_alpha']:z.2f} among them, "
                f"difference {gap}, on {counted(row['n_cases'], 'case')}"
            )
        elif row["model"] in kappas:
            sentences.append(standard_sentence(kappas[row["model"]]))
        yield row["model"], [*sentences, f"alternative annotator test: {verdict(row)}"]


def verdict(row: Mapping[str, Any]) -> str:
    """A bare `fail` reads as proof that the model is worse, which the test does not give."""
    if row["verdict"] not in ("pass", "fail"):
        return str(row["verdict"].replace("_", " "))
    text = (
        f"{row['verdict']} (it passes against {row['n_passed']} of {row['n_humans']} people, "
        f"at a margin of {row['margin']:g})"
    )
    is_open = row["verdict"] == "fail" and row["status"] == "ok" and row["ci_high"] >= 0
    return f"{text}, but it is not clearly worse, so more cases may help" if is_open else text


def standard_sentence(row: Mapping[str, Any]) -> str:
    """For a row of `weakest.against`."""
    whom = "people" if row["rater_b"] == "humans" else "the reference"
    raw = row["percent_agreement"]
    same = "" if raw is None else f", same label {raw:.1%}"
    cases = counted(row["n_cases"], "case")
    return f"{coefficient(row)} {estimate(row)} with {whom}{same}, on {cases}"
