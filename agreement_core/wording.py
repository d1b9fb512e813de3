"""Numbers and names in sentences, written the same way everywhere."""

from collections.abc import Iterable, Mapping
from typing import Any

_COEFFICIENTS = {
    "cohen_kappa": "Cohen's kappa",
    "krippendorff_alpha": "Krippendorff's alpha",
}


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listed(names: Iterable[str], most: int = 3) -> str:
    quoted = [f"'{name}'" for name in names]
    if len(quoted) > most:
        quoted[most:] = [f"{len(quoted) - most:,} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))


def coefficient(row: Mapping[str, Any]) -> str:
    """The name of a row's headline, with its weights unless they are nominal."""
    name = _COEFFICIENTS.get(row["metric"], row["metric"])
    return name if row["weights"] == "nominal" else f"{name} ({row['weights']})"


def estimate(row: Mapping[str, Any], interval: str = "") -> str:
    """A value with its interval, or the state that stands in its place."""
    if row["status"] != "ok":
        return str(row["status"])
    return f"{row['value']:z.2f} ({interval}{row['ci_low']:z.2f} to {row['ci_high']:z.2f})"


def headline_sentence(row: Mapping[str, Any]) -> str:
    """For a row of `summary`."""
    if row["status"] == "empty":
        return "Nothing could be compared: no case has two independent labels."
    text = f"{coefficient(row)} {estimate(row, '95% interval ')}"
    if row["status"] == "undefined":
        text = f"{coefficient(row)} is undefined, as every label is the same"
    if row["percent_agreement"] is not None:
        text += f", raw agreement {row['percent_agreement']:.1%}"
    weighted = ", weighted by sample_weight" if row["weighted"] else ""
    return f"{text}, on {counted(row['n_cases'], 'case')}{weighted}"


def class_sentence(row: Mapping[str, Any], n_raters: int) -> str:
    """For a class's row of `summary`."""
    everyone = "both" if n_raters == 2 else "all raters"
    cases = counted(row["n_any"], "case")
    return f"of the {cases} that anyone flagged, {everyone} flagged {row['n_all']:,}"
