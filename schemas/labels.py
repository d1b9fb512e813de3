"""What a label row must satisfy to reach the ledger.

Parsing leaves null what it cannot read (NaN, for a weight). A row that then fails a column here
is rejected, and `mapping/rejection.py` words the reason.
"""

import polars as pl

from agreement_core.model.labels import LABEL_COLUMNS
from agreement_core.schemas.rules import Column, Schema

_state, _weight = pl.col("state"), pl.col("sample_weight")

# The other columns are never null.
_NULLABLE = {
    "rater": {"required_if": _state != "unlabelled"},
    "label": {"required_if": _state == "label"},
    "labelled_at": {"required_if": pl.col("is_timed")},
    "sample_weight": {"check": _weight.is_finite() & (_weight > 0)},
}

LABEL_ROWS = Schema(
    "label rows",
    {
        name: Column(dtype, "", name in _NULLABLE, **_NULLABLE.get(name, {}))
        for name, dtype in LABEL_COLUMNS.items()
    },
)
# The rows of a `[[cases]]` file.
CASE_ROWS = Schema("case rows", {"case_id": LABEL_ROWS.columns["case_id"]})
