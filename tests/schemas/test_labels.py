"""Each check on label rows can fail, and Pandera names the row."""

from datetime import datetime

import pandera.polars as pa
import polars as pl
import pytest
from pandera.config import config_context

from agreement_core.model.labels import LABEL_COLUMNS
from agreement_core.schemas.labels import LABEL_ROWS
from tests.ingest.readers.support import mapped

GOOD = {
    **dict.fromkeys(["case_id", "question", "case_version", "rubric_version"], "1"),
    "rater": "ann",
    "role": "independent",
    "state": "label",
    "label": "A",
    "labelled_at": datetime(2026, 3, 1),
    "is_timed": True,
    "sample_weight": 0.5,
}


def failures(**changes):
    rows = pl.DataFrame([GOOD, GOOD | changes, GOOD], {**LABEL_COLUMNS, "is_timed": pl.Boolean})
    return LABEL_ROWS.failure_cases(rows).rows()


@pytest.mark.parametrize(
    ("column", "value"),
    [
        *((name, None) for name in LABEL_COLUMNS if name != "sample_weight"),
        *(("sample_weight", weight) for weight in (0.0, -1.0, float("nan"), float("inf"))),
    ],
)
def test_a_bad_value_fails_in_its_column_and_row(column, value):
    assert failures(**{column: value}) == [(column, 1)]


@pytest.mark.parametrize(
    "gap",
    [
        {"rater": None, "label": None, "state": "unlabelled"},
        {"label": None, "state": "abstained"},
        {"labelled_at": None, "is_timed": False},
        {"sample_weight": None},
    ],
)
def test_a_gap_that_is_allowed_passes(gap):
    assert failures(**gap) == []


def test_panderas_settings_cannot_turn_the_checks_off():
    with config_context(validation_enabled=False, validation_depth="SCHEMA_ONLY"):
        assert failures(label=None) == [("label", 1)]


def test_a_batch_with_bad_rows_is_validated_once(monkeypatch):
    calls, validate = [], pa.DataFrameSchema.validate

    def counted(schema, *arguments, **options):
        calls.append(schema.name)
        return validate(schema, *arguments, **options)

    monkeypatch.setattr(pa.DataFrameSchema, "validate", counted)
    result = mapped("case_id,rater,label\n1,ann,A\n,ann,A\n3,,B\n")
    assert result.rejected["row_number"].to_list() == [3, 4]
    assert calls == ["label rows"]
