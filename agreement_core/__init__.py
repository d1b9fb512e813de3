"""Inter-rater agreement with its counts, its intervals and what was left out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from agreement_core.errors import AgreementError

if TYPE_CHECKING:
    from agreement_core.api.measure import Measurement, measure
    from agreement_core.api.results import Results, open_results

__all__ = ["AgreementError", "Measurement", "Results", "measure", "open_results"]

# Imported on first use, so that `agreement --help` loads neither Polars nor DuckDB.
_HOMES = {
    "Measurement": "api.measure",
    "measure": "api.measure",
    "Results": "api.results",
    "open_results": "api.results",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
