"""Says in words what the tables hold against a model judge, so that every reader words it alike."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from agreement_core.support.text import counted

Row = Mapping[str, Any]

LOW = 0.5  # under it, most of the disagreement that chance would give remains
_MOST_SLICES = 3
WHOM = {"humans": "people", "reference": "the reference"}


def concerns(scores: Iterable[Row]) -> list[str]:
    """Returns a phrase for each thing that is clearly wrong with a model, the broadest first.

    `scores` is the model's rows of `judge_scores` for one question. A healthy model gets none.
    """
    rows = list(scores)
    overall = sorted(filter(_is_whole, rows), key=lambda row: row["against"])
    phrases = [_phrase(row, row) for row in overall if row["concern"] or is_low(row)]
    return phrases + slice_concerns(rows)


def slice_concerns(rows: Sequence[Row]) -> list[str]:
    """Returns those of `concerns` that are about a slice."""
    overall = {row["against"]: row for row in rows if _is_whole(row)}
    slices: dict[tuple[str, str], Row] = {}  # a slice is named once, though both standards show it
    for row in sorted((row for row in rows if row["concern"] and not _is_whole(row)), key=_rank):
        if not only_follows(row, overall[row["against"]]):
            slices.setdefault((row["slice_name"], row["slice_value"]), row)
    phrases = [_phrase(row, overall[row["against"]]) for row in slices.values()][:_MOST_SLICES]
    if (rest := len(slices) - _MOST_SLICES) > 0:
        phrases.append(f"weak on {counted(rest, 'more slice')}, which judge_scores lists")
    return phrases


def verdict(judge: Row, scores: Iterable[Row] = ()) -> str:
    """Describes the verdict in a row of `judges`, with what it does and does not show.

    A bare `fail` would read as proof that the model is worse, and a bare `pass` that it is as good.
    """
    if judge["verdict"] == "too_few_humans":
        return "too few humans (it takes three who share cases with the model and each other)"
    figures = (
        f"it passes against {judge['n_passed']} of {judge['n_humans']} people, "
        f"at a margin of {judge['margin']:g}"
    )
    if judge["verdict"] == "uninformative":
        figures += ", but so does always giving the commonest label"
    text = f"{judge['verdict']} ({figures})"
    if judge["verdict"] == "fail":
        is_open = judge["status"] == "ok" and judge["ci_high"] >= 0
        return f"{text}, but it is not clearly worse, so more cases may help" if is_open else text
    below = sorted((row for row in scores if row["concern"] == "below_people"), key=_rank)
    if not below:
        return text
    where = "" if any(map(_is_whole, below)) else f" {_where(below[0])}"
    return f"{text}, yet it is clearly below the people{where}"


def is_low(row: Row) -> bool:
    """Tells whether a model is surely under `LOW` overall, with no two people to set it beside."""
    is_alone = _is_whole(row) and not row["n_with_two"]
    return bool(is_alone and row["status"] == "ok" and row["ci_high"] < LOW)


def _is_whole(row: Row) -> bool:
    return bool(row["slice_name"] == "all")


def _rank(row: Row) -> tuple[bool, float, str, str]:
    """Orders slices: those below the people first, and then the worst first."""
    is_below = row["concern"] == "below_people"
    size = row["difference" if is_below else "value"]
    return not is_below, size, row["slice_name"], row["slice_value"]


def only_follows(row: Row, whole: Row) -> bool:
    """Tells whether a slice is below the people by no more than the model is everywhere."""
    are_below = row["concern"] == whole["concern"] == "below_people"
    return bool(are_below and row["difference_high"] >= whole["difference"])


def _where(row: Row) -> str:
    return f"where {row['slice_name']} = {row['slice_value']}"


def _phrase(row: Row, whole: Row) -> str:
    where = "" if _is_whole(row) else f" {_where(row)}"
    blanks = f", {row['n_missing']:,} blank" if row["n_missing"] else ""
    name = "F1" if row["metric"] == "f1" else "kappa"
    if row["concern"] == "below_people":
        return (
            f"clearly below the people{where}: {name} {row['judge_kappa']:z.2f} with them, "
            f"{row['human_alpha']:z.2f} among them, on {counted(row['n_with_two'], 'case')}{blanks}"
        )
    kappa = (
        f"{name} {row['value']:z.2f} ({row['ci_low']:z.2f} to {row['ci_high']:z.2f}) with "
        f"{WHOM[row['against']]}, on {counted(row['n_cases'], 'case')}{blanks}"
    )
    if row["concern"] == "chance":
        return f"not clearly better than chance: {kappa}"
    if _is_whole(row):
        return f"weak throughout: {kappa}"
    return f"weak{where}: {kappa}, against {whole['value']:z.2f} on all cases"
