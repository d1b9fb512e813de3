"""Turns mapped labels into rows of term numbers."""

import polars as pl

from agreement_core.config import Config
from agreement_core.pairing.terms import QUESTION, RATER, TERM, VERSION, Terms, label_kind


def declare_spellings(terms: Terms, config: Config) -> None:
    roles = config.roles
    columns = [rater for source in config.sources for rater in source.raters]
    for rater in (*columns, *roles.reference, *roles.model, *roles.tiebreak):
        terms.declare(RATER, rater)
    for name, question in config.questions.items():
        kind = label_kind(terms.declare(QUESTION, name))
        for label in question.classes:
            terms.declare(kind, label)


def encode_labels(labels: pl.DataFrame, terms: Terms) -> pl.DataFrame:
    """Rows come back grouped by question, since each question has its own labels."""
    encoded = labels.with_columns(
        terms.encode(QUESTION, labels["question"]),
        terms.encode(VERSION, labels["case_version"]),
        terms.encode(VERSION, labels["rubric_version"]),
        terms.encode(RATER, labels["rater"]),
        pl.col("role", "state").to_physical(),
    )
    if encoded.is_empty():
        return encoded.with_columns(label=pl.lit(None, TERM))
    is_one = encoded["question"].min() == encoded["question"].max()
    return pl.concat(
        rows.with_columns(terms.encode(label_kind(rows["question"][0]), rows["label"]))
        for rows in ([encoded] if is_one else encoded.partition_by("question"))
    )
