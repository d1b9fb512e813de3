"""`agreement explain`: shows one published number with all that is needed to recompute it."""

from agreement_core.present.explain.explanation import Explanation, explain
from agreement_core.present.explain.lookup import Wanted

__all__ = ["Explanation", "Wanted", "explain"]
