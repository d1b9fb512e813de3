"""One published number, with all that is needed to recompute it by hand."""

from agreement_core.present.explain.statement import Explanation, explain
from agreement_core.present.explain.wanted import Wanted

__all__ = ["Explanation", "Wanted", "explain"]
