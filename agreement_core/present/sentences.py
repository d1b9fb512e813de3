"""Writes result rows as phrases, so that the terminal, the report and `measure` word them alike."""

import datetime as dt
import re
from collections.abc import Mapping
from typing import Any

from agreement_core.model.coefficients import coefficient
from agreement_core.model.judgement import WHOM
from agreement_core.stats.sample_size import TARGET_REACH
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

# Words in Hebrew, Arabic and the like. A figure that follows them is drawn on their wrong side.
_LETTERS = (
    "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u200f\U00010800-\U00010fff\U0001e800-\U0001efff]"
)
RIGHT_TO_LEFT = re.compile(f"{_LETTERS}+(?:[ _\u200c\u200d-]+{_LETTERS}+)*")


def estimate(row: Mapping[str, Any], interval: str = "") -> str:
    """Returns a row's value with its interval, or its status if it has no value."""
    if row["status"] != "ok":
        return str(row["status"])
    return f"{row['value']:z.2f} ({interval}{row['ci_low']:z.2f} to {row['ci_high']:z.2f})"


def headline_sentence(row: Mapping[str, Any]) -> str:
    """Describes a row of `summary`: its coefficient, raw agreement and number of cases."""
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
    """Describes a row of `weakest.weak_classes`: how often raters agreed on the class."""
    if row["n_any"] is None:
        return f"on {counted(row['n_cases'], 'case')}"
    everyone = "both" if n_raters == 2 else "all raters"
    cases = counted(row["n_any"], "case")
    doubt = "; too few to be sure" if row["is_unsure"] else ""
    return f"of the {cases} that anyone chose, {everyone} chose {row['n_all']:,}{doubt}"


def marks_sentence(row: Mapping[str, Any]) -> str:
    """Describes a row of `marks`: what became of the spans or boxes that were not agreed."""
    boundary, klass, missed = (
        row[n] / row["n_marks"] for n in ("n_boundary", "n_class", "n_missed")
    )
    return (
        f"{boundary:.1%} with other boundaries, {klass:.1%} with another class, {missed:.1%} missed"
    )


def more_cases(n: int) -> str:
    return f"about {n:,} more doubly labelled cases would bring it to ±{TARGET_REACH}"


def age(days: int) -> str:
    """Returns a length of time in the unit that a person would use for it."""
    if days < 60:
        return counted(days, "day")
    return counted(round(days / 30.44), "month") if days < 730 else counted(days // 365, "year")


def period(kind: str, start: dt.date) -> str:
    """Names a period of the trend, as in "the week of 2026-03-23"."""
    return {"day": f"{start}", "month": f"{start:%B %Y}"}.get(kind, f"the {kind} of {start}")


def limits(row: Mapping[str, Any], name: str) -> dict[str, Any]:
    """Returns a column and its `_low` and `_high` as an estimate."""
    status = "undefined" if row[name] is None else "ok"
    low, high = row[f"{name}_low"], row[f"{name}_high"]
    return {"value": row[name], "ci_low": low, "ci_high": high, "status": status}


def or_gold(config: Mapping[str, Any]) -> str:
    """Returns the words to add to why cases were not compared, if a run's config has gold."""
    return ", or gold" if config.get("roles", {}).get("gold") else ""


def standard_sentence(row: Mapping[str, Any]) -> str:
    """Describes a kappa with people or the reference, from `judge_scores` or `weakest.against`."""
    whom = WHOM[row["against"]]
    same = "" if row["accuracy"] is None else f", same label {row['accuracy']:.1%}"
    blanks = f", {row['n_missing']:,} left blank" if row.get("n_missing") else ""
    weighted = ", weighted" if row["weighted"] else ""
    cases = counted(row["n_cases"], "case")
    return f"{coefficient(row)} {estimate(row)} with {whom}{same}, on {cases}{blanks}{weighted}"
