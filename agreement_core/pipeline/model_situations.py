"""The stage that finds where each model's errors gather, for the questions that are stale."""

import polars as pl

from agreement_core.config import Config
from agreement_core.diagnose.model_errors import model_situations
from agreement_core.diagnose.privacy import Privacy
from agreement_core.pipeline.diagnose import SHARED_SAMPLE, many_valued_attributes
from agreement_core.pipeline.run import Work, title
from agreement_core.schemas.judges import MODEL_SITUATIONS
from agreement_core.store import published
from agreement_core.store.alignment import AlignmentState
from agreement_core.store.attributes import attribute_columns
from agreement_core.store.fingerprints import Fingerprint, Fingerprints, digest
from agreement_core.store.ledger import Ledger
from agreement_core.store.model_errors import judged_scopes
from agreement_core.store.votes import reviewed_work


def place_model_errors(
    ledger: Ledger, config: Config, state: AlignmentState, run_id: int, anew: bool = False
) -> Work:
    """Brings `model_situations` up to date, for each question's newest rubric version."""
    fingerprints, stale = Fingerprints(ledger, "model_situations"), {}
    n_models = judged_scopes(ledger)
    scopes = [scope for scope in state.newest_rubrics.items() if scope in n_models]
    attributes = list(attribute_columns(ledger)) if scopes else []
    many = many_valued_attributes(ledger, config, attributes)
    sample_size = SHARED_SAMPLE // max(sum(n_models[each] for each in scopes), 1)
    for scope in scopes:
        if anew:
            fingerprints.discard(scope)
        votes = sorted(reviewed_work(ledger), key=repr)  # they decide a case's label too
        inputs = digest(state.versions[scope], sample_size, attributes, sorted(many), votes)
        if reason := fingerprints.renew(scope, Fingerprint(config.digest(), inputs)):
            stale[scope] = reason
    fingerprints.save(scopes)

    if published.count_rows(ledger, MODEL_SITUATIONS.name):
        published.keep_scopes(ledger, MODEL_SITUATIONS.name, [s for s in scopes if s not in stale])
    for scope in stale if attributes else ():
        question, rubric = map(ledger.dictionary.spelling, scope)
        keys = {"question": question, "rubric_version": rubric}
        classes = published.read_rows(ledger, "questions", run_id=run_id, **keys)["classes"][0]
        search = ledger, scope, state.cutoff, classes, sample_size, Privacy(config, many)
        for rows in model_situations(*search):
            named = rows.with_columns(**{name: pl.lit(text) for name, text in keys.items()})
            published.add_rows(ledger, MODEL_SITUATIONS.name, named)
    reasons = {title(ledger, scope): reason for scope, reason in stale.items()}
    return Work("Searched the models' errors in", "question", reasons, len(scopes))
