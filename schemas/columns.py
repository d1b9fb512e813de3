"""Columns and rules that several result tables share."""

import polars as pl

from agreement_core.schemas.table import COUNT, DAY, FLAG, NUMBER, TEXT, Column, optional

RUN = {"run_id": Column(COUNT, "The run that published the row; see runs.")}
AS_OF = {"as_of": Column(DAY, "The day that the run speaks for.")}
QUESTION = {"question": Column(TEXT, "The question that the labels answer.")}
RUBRIC = {"rubric_version": Column(TEXT, "The version of the guidelines; '' if none is given.")}
SCOPE = {**RUN, **QUESTION, **RUBRIC}
SLICE = {
    "slice_name": Column(TEXT, "The attribute that cuts the slice; 'all' for all cases."),
    "slice_value": Column(TEXT, "Its value, '(none)' or '(mixed)'; 'all' for all cases."),
}
KEY = {
    **SCOPE,
    "comparison": Column(
        TEXT, "Which labels meet: independent (first pass), current, reference or model."
    ),
    **SLICE,
}
CLASS = {"class": optional(TEXT, "This class against the rest; NULL for all classes together.")}
PAIR = {
    "rater_a": optional(TEXT, "The first of a pair of raters; NULL when raters are pooled."),
    "rater_b": optional(TEXT, "The second, or 'reference', or 'humans'; NULL when pooled."),
}
ESTIMATE = {
    "metric": Column(TEXT, "The coefficient."),
    "weights": Column(TEXT, "How near misses count; nominal gives them no credit."),
    "value": optional(NUMBER, "The coefficient's value; NULL unless status is ok."),
    "status": Column(TEXT, "ok, undefined (expected agreement is 1) or empty (no cases)."),
    "ci_low": optional(NUMBER, "Lower end of the 95% interval."),
    "ci_high": optional(NUMBER, "Upper end of the 95% interval."),
    "n_cases": Column(COUNT, "Compared cases behind the value, on class rows too."),
}
WEIGHTED = {
    "weighted": Column(FLAG, "Whether cases are weighted: by sample_weight, or a model's label.")
}

_ok, _value = pl.col("status") == "ok", pl.col("value")
ESTIMATE_RULES = {
    "status is known": pl.col("status").is_in(["ok", "undefined", "empty"]),
    "exactly the ok rows have a value": _ok == _value.is_finite().fill_null(False),
    "other rows have not even a NaN": _ok | _value.is_null(),
    "an interval holds the value": ~_ok | _value.is_between("ci_low", "ci_high").fill_null(False),
    "nothing exceeds 1": pl.col("ci_high") <= 1,
    "a value rests on cases": ~_ok | (pl.col("n_cases") > 0),
}
