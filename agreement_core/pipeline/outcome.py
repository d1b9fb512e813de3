"""What a run hands back to whoever started it: its summary, and whether it needs attention."""

from dataclasses import dataclass
from functools import partial

from agreement_core.ingest.intake import Intake
from agreement_core.pipeline.publish import Published
from agreement_core.pipeline.record import file_rows
from agreement_core.pipeline.run import Run
from agreement_core.present import sections
from agreement_core.present.findings import findings
from agreement_core.present.summary import RunSummary
from agreement_core.reviews.queue import Queue
from agreement_core.reviews.review import Review
from agreement_core.store.published import read_rows


@dataclass(frozen=True)
class Outcome:
    run_id: int
    summary: RunSummary
    sections: list[sections.Section]  # the summary as text, the gate's answer first
    opened: list[Review]  # by this run
    parquet_failure: str | None

    @property
    def faults(self) -> list[str]:
        """Why the run needs attention although it is published."""
        blockers = [blocker["note"] for blocker in self.summary.blockers]
        refused = [f"{path}: {reason}" for path, reason in self.summary.refused]
        return [*blockers, *filter(None, [self.parquet_failure]), *refused]

    @property
    def warnings(self) -> list[str]:
        """What a reader of the bare numbers would miss."""
        blocks = (block for section in self.sections for block in section.blocks)
        return [f"{b.title}: {row[0]}" for b in blocks if b.is_caveat for row in b.rows]


def outcome_of(
    run: Run, intake: Intake, published: Published | None = None, first_run: int | None = None
) -> Outcome:
    """Summarises a finished run. `first_run` is the first of a backfill that ends with it."""
    read, parquet_failure = partial(read_rows, run.ledger), published and published.parquet_failure
    if published and run.is_latest:
        summary = published.summary
    else:
        summary = RunSummary(read, run.run_id, run.is_latest)
    if not run.is_latest:  # the table `files` is the latest run's
        summary.refused = [(f["path"], f["reason"]) for f in file_rows(intake) if f["reason"]]
    live = [review for review in Queue(run.ledger).reviews if review.is_live]
    found = findings(summary)
    parts = [sections.gate_section(summary, found)] if summary.standing else []
    if found:
        bad_rows = read("rejected_rows")
        parts.append(sections.attention_section(summary, found, first_run or run.run_id, bad_rows))
    parts += [sections.nights_section(read, first_run)] if first_run else []
    parts += sections.question_sections(summary)
    undelivered = sorted({why for review in live for why in review.undelivered})
    parts.append(sections.files_section(summary, undelivered, parquet_failure))
    opened = [review for review in live if review.opened_run == run.run_id]
    return Outcome(run.run_id, summary, parts, opened, parquet_failure)
