"""Finds the labels that only the rest of their question shows to be mistakes.

One is a list among single labels, which would make the question multi-label. The other is a
mistyped reference, which would outrank every rater. Both are left out, and a note says so.
"""

import sys
from collections.abc import Collection, Iterable, Iterator

import polars as pl

from agreement_core.checks.likeness import likely_typos
from agreement_core.config import Config
from agreement_core.engine.align.scopes import Scope
from agreement_core.engine.answers import FIRST_ANSWER
from agreement_core.engine.dictionary import Dictionary
from agreement_core.model.answers import Stray, are_stray_lists
from agreement_core.model.codes import Role
from agreement_core.model.notes import Note
from agreement_core.model.scales import scale_for
from agreement_core.support.cells import quoted
from agreement_core.support.normalize import displayed, fold, is_set
from agreement_core.support.text import counted
from agreement_core.support.toml import section

_IS_REFERENCE = pl.col("role") == Role.REFERENCE


def find_strays(
    uses: pl.DataFrame, dictionary: Dictionary, config: Config, multilabel: Collection[str]
) -> list[Stray]:
    """`uses` has `question, role, label, n`. `multilabel` names the questions that take sets."""
    strays: list[Stray] = []
    words = uses.filter(pl.col("label") < FIRST_ANSWER)
    for (term,), rows in words.partition_by("question", as_dict=True).items():
        name = dictionary.spelling(term)
        settings = config.question(name)
        if fold(name) in multilabel or not scale_for(name, settings).takes_any_word:
            continue
        totals = rows.group_by("label").agg(pl.sum("n"), is_reference=_IS_REFERENCE.all())
        totals = totals.with_columns(text=dictionary.decode(totals["label"])).sort("text")
        if settings.scale is None:
            strays += _lists(term, totals)
        if not settings.classes:
            strays += _typos(term, totals, settings.named_labels)
    return sorted(strays, key=lambda stray: stray.label)


def questions_with_sets(
    scopes: Iterable[Scope],
    uses: pl.DataFrame,
    strays: Iterable[Stray],
    dictionary: Dictionary,
    multilabel: Collection[str],
) -> list[int]:
    """Returns the questions that a tool marks as multi-label, or whose lists are no strays."""
    left_out, given = {stray.label for stray in strays}, uses["question", "label"].drop_nulls()
    found = {
        question for question, _ in scopes if fold(dictionary.spelling(question)) in multilabel
    }
    found |= {
        q for q, n in given.iter_rows() if n not in left_out and is_set(dictionary.spelling(n))
    }
    return sorted(found)


def _lists(question: int, totals: pl.DataFrame) -> list[Stray]:
    rows = totals["label", "n", "text"].iter_rows()
    lists = [Stray(question, label, n) for label, n, text in rows if is_set(text)]
    n_lists = sum(stray.n_rows for stray in lists)
    return lists if are_stray_lists(n_lists, int(totals["n"].sum())) else []


def _typos(question: int, totals: pl.DataFrame, named: Collection[str]) -> list[Stray]:
    suspects = set(totals.filter("is_reference")["text"]) - set(named)
    if not suspects:
        return []
    terms, uses = dict(totals["text", "label"].rows()), dict(totals["text", "n"].rows())
    # That a rater chose a class is evidence enough that it is real, however seldom they did.
    weighed = {text: n if text in suspects else sys.maxsize for text, n in uses.items()}
    return [
        Stray(question, terms[typed], uses[typed], terms[meant])
        for typed, meant in likely_typos(weighed).items()
        if not is_set(typed)
    ]


def stray_notes(strays: Iterable[Stray], dictionary: Dictionary) -> Iterator[Note]:
    """Yields what was left out, with the config line that would make it count."""
    for stray in strays:
        name, label = dictionary.spelling(stray.question), dictionary.spelling(stray.label)
        heading, rows = section("questions", name), counted(stray.n_rows, "row")
        if stray.meant is None:
            yield Note(
                "strays",
                f"'{name}' takes one label, so the list {quoted(displayed(label))} in {rows} "
                f'counts as missing. Fix it, or set scale = "multilabel" under {heading}.',
            )
        else:
            meant = dictionary.spelling(stray.meant)
            yield Note(
                "strays",
                f"The reference {quoted(label)} in {rows} is left out, because no rater chose it "
                f"and it looks like a typo of {quoted(meant)}. Fix it, `recode` it, "
                f"or list it with the others in `classes` under {heading}.",
            )
