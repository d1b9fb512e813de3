"""A scope is one question under one rubric version. Nothing is ever pooled across scopes."""

import polars as pl

from agreement_core.config import Config
from agreement_core.engine.align.versions import FIRST_SIGHTING, oldest_first
from agreement_core.engine.dictionary import Dictionary
from agreement_core.errors import ConfigError, nearest
from agreement_core.model.codes import LabelState, Role
from agreement_core.model.counts import FEW_RATERS
from agreement_core.model.labels import DEFAULT_QUESTION
from agreement_core.support.normalize import fold

SCOPE = ["question", "rubric_version"]
Scope = tuple[int, int]  # their terms


def survey_scopes(labels: pl.DataFrame, dictionary: Dictionary) -> tuple[list[Scope], set[Scope]]:
    """Returns all scopes, oldest first, and those with too many raters to pair by slice."""
    is_first_pass = (pl.col("role") == Role.INDEPENDENT) & (pl.col("state") == LabelState.LABEL)
    raters = labels.lazy().group_by(*SCOPE, rater=pl.when(is_first_pass).then("rater"))
    is_rater = pl.col("rater").is_not_null()
    scopes = (
        raters.agg(FIRST_SIGHTING)
        .group_by(SCOPE)
        # References or predictions that lack a rubric_version must not make '' the newest.
        .agg(pl.col("first_at", "first_run").filter(is_rater).min(), n_raters=is_rater.sum())
        .collect()
    )
    ordered = oldest_first(scopes, "rubric_version", dictionary).sort(
        "question", maintain_order=True
    )
    return ordered[SCOPE].rows(), set(scopes.filter(pl.col("n_raters") > FEW_RATERS)[SCOPE].rows())


def check_questions(config: Config, present: list[str]) -> None:
    """Refuses settings for a question that is not there, if its name looks like a typo."""
    declared = {fold(name): name for name in config.questions}
    undeclared = [name for name in present if fold(name) not in declared]
    for key in sorted(declared.keys() - set(map(fold, present))) if undeclared else ():
        name = declared[key]
        # Its files may be yet to come, unless the labels name no questions at all.
        if hint := nearest(name, undeclared, only_typos=present != [DEFAULT_QUESTION]):
            raise ConfigError(f"[questions.{name}] matches no question in the labels. {hint}")
