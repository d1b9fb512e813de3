"""The stage that finds situations and judges raters, for the questions that are stale."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

import polars as pl

from agreement_core.config import Config
from agreement_core.diagnose.compared import SAMPLE_CASES, SMALLEST_SAMPLE, ComparedCases, searched
from agreement_core.diagnose.disputes import confused_pairs, find_disputes
from agreement_core.diagnose.marks import diagnose_marks
from agreement_core.diagnose.panel import Panel
from agreement_core.diagnose.privacy import MOST_VALUES, Privacy, chosen
from agreement_core.diagnose.raters import class_rows, rater_rows
from agreement_core.diagnose.situations import situation_rows
from agreement_core.engine.align.scopes import Scope
from agreement_core.engine.decode import decode
from agreement_core.engine.score.anonymous import are_anonymous
from agreement_core.pipeline.run import Work, title
from agreement_core.schemas.diagnosis import DIAGNOSIS
from agreement_core.schemas.results import TABLES
from agreement_core.store import published
from agreement_core.store.alignment import AlignmentState
from agreement_core.store.attributes import attribute_columns, many_valued
from agreement_core.store.counts import load_first_pass
from agreement_core.store.fingerprints import Fingerprint, Fingerprints, digest
from agreement_core.store.ledger import Ledger
from agreement_core.support.threads import two_at_a_time

SHARED_SAMPLE = 4 * SAMPLE_CASES  # more than four searches share these cases between them


def diagnose(ledger: Ledger, config: Config, state: AlignmentState, run_id: int) -> Work:
    """Brings the diagnosis of each question's newest rubric version up to date."""
    scopes, attributes = list(state.newest_rubrics.items()), list(attribute_columns(ledger))
    sample_size = max(SHARED_SAMPLE // max(len(scopes), 1), SMALLEST_SAMPLE)
    many = many_valued_attributes(ledger, config, attributes)
    with_sets = published.questions_with_sets(ledger, run_id)

    fingerprints, stale, versions = Fingerprints(ledger, "diagnose"), {}, state.versions
    shared = digest(sample_size, attributes, sorted(many), sorted(with_sets))
    for scope in scopes:
        now = Fingerprint(config.digest(), digest(versions[scope], shared))
        if reason := fingerprints.renew(scope, now):
            stale[scope] = reason
    fingerprints.save(scopes)

    def diagnosed(scope: Scope) -> list[tuple[str, pl.DataFrame]]:
        counts, _ = decode(
            scope, load_first_pass(ledger, scope), ledger.dictionary, config, with_sets
        )
        panel = Panel(counts)
        compared = ComparedCases(ledger, scope, state.cutoff, find_disputes(panel))
        question, rubric_version = (pl.lit(ledger.dictionary.spelling(term)) for term in scope)
        return [
            (name, rows.with_columns(question=question, rubric_version=rubric_version))
            for name, rows in _diagnose(panel, compared, sample_size, Privacy(config, many))
        ]

    tables = defaultdict(list)
    # One question's queries run while another's sample is searched.
    for name, rows in chain.from_iterable(two_at_a_time(diagnosed, stale)):
        tables[name].append(rows[list(TABLES[name].columns)].cast(TABLES[name].dtypes))
    for table in DIAGNOSIS:
        published.keep_scopes(ledger, table.name, [scope for scope in scopes if scope not in stale])
        if frames := tables[table.name]:
            published.add_rows(ledger, table.name, pl.concat(frames))
    reasons = {title(ledger, scope): reason for scope, reason in stale.items()}
    return Work("Diagnosed", "question", reasons, len(scopes))


def many_valued_attributes(ledger: Ledger, config: Config, attributes: list[str]) -> frozenset[str]:
    """Returns the attributes whose values no situation may name, since there are so many."""
    guarded = [name for name in searched(attributes) if name not in chosen(config)]
    return many_valued(ledger, guarded, MOST_VALUES) if guarded else frozenset()


def _diagnose(
    panel: Panel, compared: ComparedCases, sample_size: int, privacy: Privacy
) -> Iterator[tuple[str, pl.DataFrame]]:
    yield from situation_rows(compared, panel.scale.shown, sample_size, privacy)
    if panel.scale.has_marks:
        yield from diagnose_marks(panel.counts)
        return
    has_names = not are_anonymous(panel.counts.raters)
    if has_names and len(panel.names):
        yield "raters", rater_rows(panel)
    if compared.disputes.n_compared and panel.scale.has_classes:
        if has_names:
            yield "rater_classes", class_rows(panel)
        yield "confused_pairs", confused_pairs(panel)
