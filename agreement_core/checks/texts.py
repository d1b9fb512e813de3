"""Finds raters whose rows share an id, but who read different texts.

A row that was deleted from one rater's sheet does this to the rest of it, and so do pasted batches
that each count from 1. A whole file that reuses ids is refused earlier, in `ingest/reused_ids.py`.
"""

from collections.abc import Iterator

import polars as pl

from agreement_core.checks.cases import swapped_attributes
from agreement_core.checks.evidence import ENOUGH_CASES, RunEvidence
from agreement_core.checks.references import as_numbers, by_chance
from agreement_core.model.notes import Note
from agreement_core.model.scales import SCALES
from agreement_core.support.cells import quoted
from agreement_core.support.text import counted

_WORD = r"\p{L}{3}"  # which times and durations lack
_MOST_CASES_OF_A_TEXT = 4  # on average; a canned comment has more
_RELATED = 0.4  # the kappa or correlation that raters of one case can be expected to reach
_Z = 1.64  # one-sided, 95%


def other_texts(run: RunEvidence) -> Iterator[Note]:
    """Finds an attribute that tells cases apart, and differs where raters agree only by chance.

    Translations and corrected typos also differ, but their raters still agree.
    """
    if not run.varying_attributes or any(swapped_attributes(run)):
        return
    scales = {name: (SCALES[scale], classes) for name, scale, classes in run.questions.iter_rows()}
    for name in run.varying_attributes:
        read = _differing_texts(run, name)
        if not _are_of_cases(read, name):
            continue
        labels = run.first_passes.join(read, on=["case_id", "rater"])
        for (question,), rows in sorted(labels.partition_by("question", as_dict=True).items()):
            scale, classes = scales[question]
            pairs = _across_texts(as_numbers(rows, classes, "label") if scale.is_ordered else rows)
            if not scale.has_marks and _are_unrelated(pairs, scale.is_ordered):
                yield Note.blocker(
                    "ids",
                    f"On at least {counted(pairs.height, 'case')}, such as "
                    f"{quoted(pairs['case_id'][0])}, the raters' rows have a different '{name}', "
                    "and their labels agree only by chance. If rows have slipped against their "
                    "ids, put the file right and run `agreement run --replace FILE`. If batches "
                    'reuse ids, make a compound one: columns = { case_id = ["batch", "id"] }.',
                    "texts",
                    name,
                )
                return


def _differing_texts(run: RunEvidence, name: str) -> pl.DataFrame:
    """Returns `case_id, rater, text` of the cases whose raters have one text each, and differ."""
    givers, text = run.labels.givers, pl.col("text")
    rows = givers.select("case_id", "rater", text=run.labels.attributes[name][givers["row"]])
    rows = rows.filter(text.str.contains(_WORD)).unique()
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


def _are_unrelated(pairs: pl.DataFrame, is_ordered: bool) -> bool:
    """Returns whether `a` and `b` are surely less related than two labels of one case would be."""
    if pairs.height < ENOUGH_CASES:
        return False
    agreed = int((pairs["a"] == pairs["b"]).sum()) / pairs.height
    chance = by_chance(pairs["a", "b"])
    # Raters who never agree have a text that follows the label, as the chosen answer's does.
    if chance > 0.9 or agreed < chance / 3 or not (agreed or is_ordered):
        return False
    kappa = (agreed - chance) / (1 - chance)
    related = pairs.select(pl.corr("a", "b")).item() if is_ordered else kappa
    return bool(abs(related) + _Z / pairs.height**0.5 < _RELATED)
