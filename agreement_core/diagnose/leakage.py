"""Detects leakage: attributes that were made from the labels.

"Raters disagree where `agreement` is false" is true, and explains nothing.
"""

import re

import polars as pl

from agreement_core.diagnose.candidates import as_numbers, as_truths

_NEARLY_ALL = 0.98
_VERDICT_WORDS = re.compile(r"agree|consensus|unanim|disput|conflict|majority|adjudic|tie\b|match")


def leaks_labels(name: str, attribute: pl.Series, cases: pl.DataFrame, classes: pl.Series) -> bool:
    """Returns whether an attribute was evidently computed from the labels.

    `cases` has each case's `pattern`, `label` and `disputed`. Labels are in lower case.
    """
    values = attribute.str.to_lowercase()
    distinct = values.drop_nulls().unique()
    if _marks_disputes(values.is_null(), cases["disputed"]):
        return True
    if len(distinct) < 2:
        return False
    is_coded = as_numbers(distinct) is not None or as_truths(distinct) is not None
    # Numbers and truths may be among the classes by coincidence; words hardly.
    if _share(values.drop_nulls().is_in(classes.implode())) > 0.9:
        return not is_coded or _follows(values, cases["label"])
    # A word such as a locale stays, even where it explains every disagreement.
    if not is_coded and not _VERDICT_WORDS.search(" ".join([name, *distinct.head(20)])):
        return False
    return _marks_disputes(values, cases["disputed"]) or _is_fixed_by(values, cases["pattern"])


def _share(flags: pl.Series) -> float:
    return float(flags.sum()) / max(len(flags), 1)


def _marks_disputes(values: pl.Series, disputed: pl.Series) -> bool:
    """Returns whether it has one value where raters agree and others where they do not."""
    if disputed.all():
        return False
    is_usual = values.eq_missing(values.filter(~disputed).mode().sort()[0])
    shares = _share(is_usual.filter(~disputed)), _share(~is_usual.filter(disputed))
    return min(shares) >= _NEARLY_ALL


def _follows(values: pl.Series, labels: pl.Series) -> bool:
    """Returns whether it equals the case's label far more often than it equals another case's."""
    by_chance = _share(values.eq_missing(labels.reverse()))
    return 1 - _share(values.eq_missing(labels)) < (1 - by_chance) / 2


def _is_fixed_by(values: pl.Series, patterns: pl.Series) -> bool:
    """Returns whether cases with the same labels have the same value, as a count of votes does."""
    rows = pl.DataFrame({"value": values, "pattern": patterns})
    changes = pl.col("value").ne_missing(pl.col("value").shift())
    alike = pl.col("pattern") == pl.col("pattern").shift()
    among_alike = rows.sort("pattern", maintain_order=True).select(changes.filter(alike))["value"]
    among_all = rows.select(changes)["value"]
    return len(among_alike) > 0 and _share(among_alike) < (1 - _NEARLY_ALL) * _share(among_all)
