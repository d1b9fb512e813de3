"""Where a number comes from: its cases, raters and rules."""

from agreement_core.present.explain.wanted import Row
from agreement_core.present.sentences import LEFT_OUT
from agreement_core.support.text import counted, listed

_MOST_NAMES = 25

_PAIRING = {
    "independent": "each rater's earliest independent label",
    "current": "each rater's latest label, discussed ones included",
    "reference": "the rater's first label, against the latest reference",
    "model": "the model's label, against each independent rater's earliest, their tables summed",
}
_WEIGHTS = {
    "nominal": "1 for the same label, else 0",
    "linear": "1 − |difference| / the scale's range",
    "quadratic": "1 − (difference / the scale's range)²",
    "interval": "1 − (difference / the scale's range)²",
    "ordinal": "1 − (difference of mid-ranks / labels)²",
    "ratio": "1 − (difference / sum)²",
    "jaccard": "shared members / members of either set",
    "masi": "Jaccard × 1, 2/3 or 1/3, as the sets are equal, nested or only overlap",
    "custom": "the question's own `weights`",
}
_INTERVALS = {
    "beta": "95%: Beta quantiles with the delta-method variance over cases and a small prior",
    "f": "95%: from the F distribution of the mean squares, which takes scores to be normal",
    None: "none, as there is no value",
}


def facts(number: Row, question: Row, run: Row, coverage: Row) -> dict[str, str]:
    where = f"the cases where {number['slice_name']} = {number['slice_value']}"
    raters = [number["rater_a"], number["rater_b"]] if number["rater_a"] else question["raters"]
    classes = listed(question["classes"], _MOST_NAMES) or "none"
    if number["class"] is not None:
        classes = f"'{number['class']}' against the rest of {classes}"
    weights = f"{number['weights']}: {_WEIGHTS[number['weights']]}"
    is_icc = number["metric"].startswith("icc")
    return {
        "Run": f"{run['run_id']}, as of {run['as_of']}, status {run['status']}",
        "Question": f"{question['question']} ({question['scale']})",
        "Rubric version": question["rubric_version"] or "none given",
        "Population": f"{'all cases' if number['slice_name'] == 'all' else where}: "
        f"{coverage['n_cases']:,} seen, {number['n_cases']:,} compared for this number",
        "Sample": (run["sample"] or "not stated; `sample` in the config says how cases were chosen")
        + ("; weighted by sample_weight" if number["weighted"] else ""),
        "Raters": listed(raters, _MOST_NAMES) or "none",
        "Classes": classes,
        "Pairing": f"{number['comparison']}: {_PAIRING[number['comparison']]}. "
        "Labels meet on case id, case version and rubric version",
        "Left out": _left_out(number, coverage),
        "Weights": "none: an ICC reads the scores" if is_icc else weights,
        "Interval": _INTERVALS[number["ci_method"]],
        "Tool version": f"agreement {run['tool_version']}, config {run['config_hash']}",
    }


def _left_out(number: Row, coverage: Row) -> str:
    labels = ", ".join(f"{coverage[column]:,} {word}" for column, word in LEFT_OUT.items())
    if number["rater_a"] is None:
        lacking, n = "with fewer than two raters' labels", coverage["n_compared"]
    else:
        pair = f"'{number['rater_a']}' and '{number['rater_b']}'"
        lacking, n = f"without labels from both {pair}", number["n_cases"]
    whose = "independent labels" if number["comparison"] in ("reference", "model") else "labels"
    return (
        f"{counted(coverage['n_cases'] - n, 'case')} {lacking} "
        f"({coverage['n_version_mismatch']:,} split across versions); {whose}: {labels}"
    )
