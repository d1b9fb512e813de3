"""Finds raters whose rows share an id, but who read different texts.

A row that was deleted from one rater's sheet does this to the rest of it, and so do pasted batches
that each count from 1. A whole file that reuses ids is refused earlier, in `ingest/reused_ids.py`.
"""

from collections.abc import Iterator

import polars as pl

from agreement_core.checks.cases import swapped_attributes
from agreement_core.checks.evidence import ENOUGH_CASES, RunEvidence
from agreement_core.checks.relatedness import (
    RELATED,
    as_numbers,
    is_surely_unrelated,
    never_meet,
    relatedness,
)
from agreement_core.model.notes import Note
from agreement_core.model.scales import SCALES
from agreement_core.support.cells import quoted
from agreement_core.support.text import counted

_WORD = r"\p{L}{3}"  # which times and durations lack
_MOST_CASES_OF_A_TEXT = 4  # on average; a canned comment has more


def other_texts(run: RunEvidence) -> Iterator[Note]:
    """Finds an attribute that tells cases apart, and differs where raters agree only by chance.

    Translations and corrected typos also differ, but their raters still agree.
    """
    if not run.varying_attributes or any(swapped_attributes(run)):
        return
    for name in run.varying_attributes:
        read = _differing_texts(run, name)
        if _are_of_cases(read, name) and (pairs := _unrelated_labels(run, read)) is not None:
            yield Note.blocker(
                "ids",
                f"On at least {counted(pairs.height, 'case')}, such as "
                f"{quoted(pairs['case_id'][0])}, the raters' rows have a different '{name}', and "
                "their labels agree only by chance. If rows have slipped against their ids, put "
                "the file right and run `agreement run --replace FILE`. If batches reuse ids, "
                'make a compound one: columns = { case_id = ["batch", "id"] }.',
                "texts",
                name,
            )
            return


def _differing_texts(run: RunEvidence, name: str) -> pl.DataFrame:
    """Returns `case_id, rater, text` of the cases whose raters have one text each, and differ."""
    givers, text = run.labels.givers, pl.col("text")
    rows = givers.select("case_id", "rater", text=run.labels.attributes[name][givers["row"]])
    letters = text.str.to_lowercase().str.replace_all(r"[\W_]+", "")
    rows = rows.filter(text.str.contains(_WORD)).with_columns(letters).unique()
    rows = rows.filter(pl.len().over("case_id", "rater") == 1)
    return rows.filter(text.n_unique().over("case_id") > 1)


def _are_of_cases(read: pl.DataFrame, name: str) -> bool:
    """Returns whether the texts name cases. Two raters would not write the very same comment."""
    texts = read.group_by("text").agg(pl.n_unique("case_id", "rater"))
    is_shared = name == "text" or (texts["rater"] > 1).sum() >= max(ENOUGH_CASES, texts.height / 4)
    return is_shared and texts["case_id"].sum() <= _MOST_CASES_OF_A_TEXT * texts.height


def _across_texts(labels: pl.DataFrame) -> pl.DataFrame:
    """Returns for each unit the labels `a` and `b` of two raters whose texts differ."""
    sides = labels.sort("case_id", "unit", "rater").unique(
        ["unit", "text"], keep="first", maintain_order=True
    )
    label = pl.col("label")
    units = sides.filter(pl.len().over("unit") > 1).group_by("unit", maintain_order=True)
    return units.agg(pl.first("case_id"), a=label.first(), b=label.last())


def _unrelated_labels(run: RunEvidence, read: pl.DataFrame) -> pl.DataFrame | None:
    """Returns one question's `_across_texts` if they are surely unrelated, and none's related."""
    scales = {name: (SCALES[scale], classes) for name, scale, classes in run.questions.iter_rows()}
    labels, unrelated = run.first_passes.join(read, on=["case_id", "rater"]), []
    for (question,), rows in sorted(labels.partition_by("question", as_dict=True).items()):
        scale, classes = scales[question]
        pairs = _across_texts(as_numbers(rows, classes, "label") if scale.is_ordered else rows)
        if scale.has_marks or pairs.height < ENOUGH_CASES:
            continue
        a, b = pairs["a"], pairs["b"]
        related = relatedness(a, b, scale)
        # Raters who never agree have a text that follows the label, as the chosen answer's does.
        if related >= RELATED or never_meet(a, b) or not (scale.is_ordered or (a == b).any()):
            return None
        if is_surely_unrelated(abs(related), pairs.height):
            unrelated.append(pairs)
    return unrelated[0] if unrelated else None
