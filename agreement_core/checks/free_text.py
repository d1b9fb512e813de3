"""Finds comment boxes among the questions. They are left out, as no coefficient suits them."""

from collections.abc import Callable, Collection, Iterator

import polars as pl

from agreement_core.checks.evidence import RunEvidence
from agreement_core.checks.likeness import FEW_VALUES, are_comments
from agreement_core.config import Config
from agreement_core.engine.answers import has_answers
from agreement_core.engine.dictionary import Dictionary, label_kind
from agreement_core.model.notes import Note
from agreement_core.support.toml import section

LABELS_READ = 5_000  # of each question


def find_free_text(
    questions: Collection[int],
    newest_labels: Callable[[int], pl.DataFrame],
    dictionary: Dictionary,
    config: Config,
) -> list[int]:
    """Returns those of `questions` whose answers are comments, if any other question is left.

    `newest_labels` gives `case_no, rater, label` for at most LABELS_READ of a question's labels.
    """
    if len(questions) < 2:
        return []
    # Most questions have no phrase among their labels, and their rows need not be read.
    with_phrases = {
        kind for kind, _, text in dictionary.rows if text.count(" ") > 1 or not text.isascii()
    }

    def is_free_text(question: int) -> bool:
        declared = config.question(dictionary.spelling(question))
        is_declared = declared.scale or declared.classes or declared.rubrics
        if is_declared or label_kind(question) not in with_phrases:
            return False
        rows = newest_labels(question).unique()
        if has_answers(rows["label"]):
            return False
        # A case's own text repeats for each rater. Among few labels, a repeat shows a class.
        n = pl.len() if rows["label"].n_unique() < FEW_VALUES else pl.n_unique("case_no")
        uses = rows.group_by("label").agg(n=n)
        return are_comments(dict(zip(dictionary.decode(uses["label"]), uses["n"], strict=True)))

    found = sorted(filter(is_free_text, questions))
    return found if len(found) < len(questions) else []


def unscored_questions(run: RunEvidence) -> Iterator[Note]:
    for name in sorted(run.free_text):
        yield Note(
            "free_text",
            f"The answers of '{name}' look like free text, so they are not scored. If they are "
            f'classes, set scale = "nominal" under {section("questions", name)}.',
        )
