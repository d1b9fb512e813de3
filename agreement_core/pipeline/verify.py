"""Recomputes the latest run from the stored records, and compares it with what readers see."""

from dataclasses import dataclass, replace

import polars as pl

from agreement_core.config import Project
from agreement_core.errors import StoreError
from agreement_core.pipeline.diagnose import diagnose
from agreement_core.pipeline.incremental import discard_alignment
from agreement_core.pipeline.model_situations import place_model_errors
from agreement_core.pipeline.ownership import as_in_run
from agreement_core.pipeline.raters import score_raters
from agreement_core.pipeline.replay import realign_as_in_run, remap_as_in_run
from agreement_core.pipeline.run import Request, Run
from agreement_core.pipeline.score import score
from agreement_core.publish.case_tables import CaseTables
from agreement_core.schemas.cases import CASE_LABELS, DISAGREEMENTS, FORMER_CASE_LABELS, LABELS
from agreement_core.schemas.diagnosis import DIAGNOSIS
from agreement_core.schemas.judges import MODEL_ERRORS, MODEL_SITUATIONS
from agreement_core.schemas.raters import RATER_TREND
from agreement_core.schemas.results import TABLES
from agreement_core.store import comparison, published
from agreement_core.store.fingerprints import Fingerprints
from agreement_core.store.folder import open_ledger
from agreement_core.store.forgotten import is_renamed_since, last_erasure
from agreement_core.store.migrations import migrate
from agreement_core.store.model_errors import judged_scopes
from agreement_core.store.results import ResultsFile
from agreement_core.store.results_draft import attached
from agreement_core.support.paths import RESULTS
from agreement_core.support.progress import Progress

_RECOMPUTED = "recomputed"
_CASE_TABLES = [
    table.name for table in (LABELS, CASE_LABELS, DISAGREEMENTS, FORMER_CASE_LABELS, MODEL_ERRORS)
]
# Another version may word these anew.
_WORDED = {"notes", *(table.name for table in (*DIAGNOSIS, MODEL_SITUATIONS))}


@dataclass(frozen=True)
class Verdict:
    run_id: int
    rows: dict[str, int]  # compared, by table
    differences: dict[str, pl.DataFrame]  # some rows that only one side has, where any do
    has_forgotten: bool
    is_upgraded: bool  # since that run
    skips_models: bool  # that run scored their first labels, as version 0.1 did
    is_renamed: bool  # a rater was forgotten since, so the intervals of pairs are left out


def verify(project: Project, progress: Progress) -> Verdict:
    """Changes nothing. Tables that no run recomputes are compared with the ledger's originals."""
    with open_ledger(project.store, migrate=False) as ledger:
        if (latest := published.latest_run(ledger)) is None:
            raise StoreError(f"The store {project.store} has no run yet. Run `agreement run`.")
        ResultsFile(project.store).close()
        with attached(ledger, project.store / RESULTS), ledger.transaction(keep=False):
            migrate(ledger)
            is_upgraded = Fingerprints(ledger, "score").predate_the_code
            judges = published.read_rows(ledger, "judges", run_id=latest.run_id)
            has_first_labels = is_upgraded and not judges["n_missing"].count()
            # Version 0.1 made no trend of raters, and the next run fills it.
            lacking = (
                set() if published.count_rows(ledger, RATER_TREND.name) else {RATER_TREND.name}
            )
            request = Request(as_of=latest.as_of)
            run = Run.start(ledger, as_in_run(project, ledger, latest), request, progress)
            _recompute(replace(run, run_id=latest.run_id, cutoff=latest.cutoff), latest)
            skips_models = has_first_labels and bool(judged_scopes(ledger))
            schemas = dict.fromkeys(TABLES, "published") | dict.fromkeys(_CASE_TABLES, _RECOMPUTED)
            is_renamed = is_renamed_since(ledger, latest.run_id)
            found = {
                name: comparison.compare(
                    ledger,
                    schemas[name],
                    name,
                    columns,
                    comparison.without_models(name, columns) if skips_models else "true",
                )
                for name, columns in comparison.published_columns(ledger, is_renamed).items()
                if name in schemas and not (is_upgraded and name in _WORDED | lacking)
            }
            return Verdict(
                latest.run_id,
                {name: n_rows for name, (n_rows, _) in found.items()},
                {name: rows for name, (_, rows) in found.items() if rows.height},
                has_forgotten=bool(last_erasure(ledger)),
                is_upgraded=is_upgraded,
                skips_models=skips_models,
                is_renamed=is_renamed,
            )


def _recompute(run: Run, latest: published.PastRun) -> None:
    ledger = run.ledger
    intake = remap_as_in_run(ledger, run.project, latest, run.progress, full=True)
    discard_alignment(ledger)
    recount = realign_as_in_run(ledger, latest, run.progress, is_check=True)
    published.delete_scored_rows(ledger, run.run_id)
    score(run, intake, recount)
    score_raters(run, recount)
    diagnose(ledger, run.config, recount.state, run.run_id)
    place_model_errors(ledger, run.config, recount.state, run.run_id)
    CaseTables(ledger, run.config, run.cutoff, _RECOMPUTED).rebuild()
