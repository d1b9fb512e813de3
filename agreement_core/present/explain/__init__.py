"""One published number, with all that is needed to recompute it by hand."""

from agreement_core.present.explain.explanation import Explanation, explain
from agreement_core.present.explain.lookup import Wanted

__all__ = ["Explanation", "Wanted", "explain"]
