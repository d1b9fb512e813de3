"""What a project lead should know about a run, in ten seconds, as text for any medium."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from agreement_core.ingest.intake import Intake
from agreement_core.pipeline.record import file_rows
from agreement_core.pipeline.run import Run
from agreement_core.present import sentences
from agreement_core.present.sections import Block, Section
from agreement_core.present.weakest import against, scarce_classes, weak_classes, weak_slices, whole
from agreement_core.reviews.describe import describe
from agreement_core.reviews.queue import Queue
from agreement_core.reviews.review import Review
from agreement_core.support.text import counted, first_few

_MOST_ROWS = 3
_MOST_FILES = 10
_NONE_BELOW = ("None is clearly below the whole.",)


@dataclass(frozen=True)
class Briefing:
    run_id: int
    refused: list[str]  # each file's path and reason
    sections: list[Section]
    summary: pl.DataFrame
    opened: list[Review] = field(default_factory=list)  # by this run
    parquet_failure: str | None = None
    blockers: list[str] = field(default_factory=list)

    @property
    def faults(self) -> list[str]:
        """Why the run needs attention although it is published."""
        return [*self.blockers, *filter(None, [self.parquet_failure]), *self.refused]

    @property
    def warnings(self) -> list[str]:
        """What a reader of the bare `summary` would miss."""
        blocks = (block for section in self.sections for block in section.blocks)
        return [
            f"{block.title}: {row[0]}" for block in blocks if block.is_caveat for row in block.rows
        ]


def brief(run: Run, intake: Intake, parquet_failure: str | None = None) -> Briefing:
    def rows(table: str, condition: str = "true") -> pl.DataFrame:
        query = f"FROM published.{table} WHERE run_id = $run_id AND {condition}"
        return run.ledger.frame(query, run_id=run.run_id)

    def todays(source: str) -> pl.DataFrame:
        return run.ledger.frame(f"FROM published.{source} AND {run.is_latest} ORDER BY ALL")

    summary, questions, notes = rows("summary_history"), rows("questions"), rows("notes")
    blockers = notes.filter(severity="blocker")["note"].to_list()
    notes = notes.filter(severity="note")
    overall = "slice_name = 'all' AND class IS NULL"
    tables = {
        "summary": summary,
        "notes": notes,
        "coverage": rows("coverage", "slice_name = 'all' AND comparison = 'independent'"),
        "metrics": rows("metrics", overall),
        "judges": rows("judges"),
        "situations": todays("situations WHERE rank <= 2"),
        "flagged": todays("raters WHERE flag IS NOT NULL"),
    }
    first = Block("The numbers below are likely wrong", [(b,) for b in blockers], True, True)
    sections = [Section(counted(len(blockers), "blocker"), None, [first])] if blockers else []
    for question in questions.sort("question", "newest_label_on").iter_rows(named=True):
        scope = {key: question[key] for key in ("question", "rubric_version")}
        sections.append(_question(question, {k: v.filter(**scope) for k, v in tables.items()}))
    live = [review for review in Queue(run.ledger).reviews if review.is_live]
    opened = [review for review in live if review.opened_run == run.run_id]
    sections += [_reviews(live, opened)] if live else []
    refused = [f"{f['path']}: {f['reason']}" for f in file_rows(intake) if f["reason"]]
    general = notes.filter(pl.col("question").is_null())["note"].to_list()
    sections.append(_files(run, rows("runs").row(0, named=True), refused, general, parquet_failure))
    order = [
        "question",
        "rubric_version",
        pl.col("slice_name") != "all",
        "slice_name",
        "slice_value",
    ]
    summary = summary.sort(order, maintain_order=True)
    return Briefing(run.run_id, refused, sections, summary, opened, parquet_failure, blockers)


def _reviews(live: list[Review], opened: list[Review]) -> Section:
    def rows(reviews: list[Review]) -> list[tuple[str, ...]]:
        return [(str(r.review_id), r.state, r.question, describe(r)) for r in reviews]

    failures = sorted({(why,) for review in live for why in review.undelivered})
    blocks = [
        Block("New", rows(opened), is_alarm=True),
        Block("From earlier runs", rows([review for review in live if review not in opened])),
        Block("Not notified; the next run tries again", list(failures), is_caveat=True),
    ]
    lead = "`agreement reviews show ID` lists the cases to read."
    return Section(f"{counted(len(live), 'review')} to decide", lead, [b for b in blocks if b.rows])


def _question(question: dict[str, Any], tables: dict[str, pl.DataFrame]) -> Section:
    summary, n_raters = tables["summary"], len(question["raters"])
    headline, metrics = whole(summary), tables["metrics"]
    weak = weak_classes(summary, metrics).head(_MOST_ROWS)
    classes: list[tuple[str, ...]] = [
        (row["class"], sentences.estimate(row), sentences.class_sentence(row, n_raters))
        for row in weak.iter_rows(named=True)
    ]
    scarce = scarce_classes(summary).join(weak, on="class", how="anti", maintain_order="left")
    untold = [(name, counted(n, "case")) for name, n in scarce["class", "n_any"].iter_rows()]
    slices = [
        (f"{row['slice_name']} = {row['slice_value']}", sentences.estimate(row), _slice_counts(row))
        for row in weak_slices(summary).head(_MOST_ROWS).iter_rows(named=True)
    ]
    has_value = headline["status"] == "ok"
    no_weak_class = has_value and summary["class"].drop_nulls().n_unique() > 2
    no_weak_slice = has_value and (summary["slice_name"] != "all").any()
    alike = {key: headline[key] for key in ("metric", "weights")}
    current = metrics.filter(comparison="current", **alike)
    flagged = tables["flagged"].select(pl.format("{} ({}): {}", "rater", "flag", "evidence"))
    blocks = [
        Block(
            "After revisions", [(sentences.estimate(row),) for row in current.head(1).to_dicts()]
        ),
        Block("Weakest classes", classes or [_NONE_BELOW] * no_weak_class),
        Block("Classes too rare to judge", _in_one_line(untold)),
        Block("Weakest slices", slices or [_NONE_BELOW] * no_weak_slice),
        Block("Situations", tables["situations"].select("description").rows()),
        Block("Flagged raters", _cells(flagged.to_series().to_list(), "raters")),
        Block("Model judges", _judges(tables["judges"], against(metrics, "model", headline))),
        Block("Against the reference", _references(against(metrics, "reference", headline))),
        Block("Counted", [(line,) for line in _accounts(tables["coverage"].row(0, named=True))]),
        Block("Notes", tables["notes"].select("note").rows(), is_caveat=True),
    ]
    rubric = f", rubric {question['rubric_version']}" if question["rubric_version"] else ""
    title = f"Question {question['question']}{rubric} ({counted(n_raters, 'rater')})"
    return Section(title, sentences.headline_sentence(headline), [b for b in blocks if b.rows])


def _in_one_line(counts: list[tuple[str, str]]) -> list[tuple[str, ...]]:
    named = first_few([f"{name} ({n})" for name, n in counts], _MOST_ROWS, "summary")
    return [(", ".join(named),)] if named else []


def _slice_counts(row: dict[str, Any]) -> str:
    raw = row["percent_agreement"]
    cases = f"on {counted(row['n_cases'], 'case')}"
    return cases if raw is None else f"raw agreement {raw:.1%} {cases}"


def _judges(judges: pl.DataFrame, with_people: pl.DataFrame) -> list[tuple[str, ...]]:
    return [
        ("" if at else model, sentence)
        for model, findings in sentences.judge_findings(judges.to_dicts(), with_people.to_dicts())
        for at, sentence in enumerate(findings)
    ]


def _references(rows: pl.DataFrame) -> list[tuple[str, ...]]:
    lines = [f"{row['rater_a']}: {sentences.standard_sentence(row)}" for row in rows.to_dicts()]
    return _cells(lines, "metrics")


def _accounts(coverage: dict[str, int]) -> Iterator[str]:
    parts = {"n_labels": "counted", **sentences.LEFT_OUT}
    total = sum(coverage[name] for name in parts)
    shares = ", ".join(
        f"{coverage[name]:,} {word}" for name, word in parts.items() if coverage[name]
    )
    yield f"{counted(total, 'independent label')} read" + (f": {shares}" if shares else "")
    lone = coverage["n_cases"] - coverage["n_compared"]
    yield f"{counted(coverage['n_cases'], 'case')} seen: {coverage['n_compared']:,} compared" + (
        f", {lone:,} with fewer than two labels" if lone else ""
    )


def _files(
    run: Run, row: dict[str, Any], refused: list[str], notes: list[str], parquet_failure: str | None
) -> Section:
    first_bad = run.ledger.rows(f"FROM published.rejected_rows ORDER BY ALL LIMIT {_MOST_ROWS}")
    rejected = [(f"{path}, row {number}: {reason}",) for path, number, reason in first_bad]
    blocks = [
        Block(
            f"{counted(row['n_rejected'], 'row')} rejected (see rejected_rows)",
            rejected,
            is_caveat=True,
        ),
        Block("Notes", _cells(notes, "notes"), is_caveat=True),
        Block(
            f"{counted(len(refused), 'file')} refused, so this run is partial until each is "
            "mended or excluded",
            _cells(refused, "files"),
            is_caveat=True,
            is_alarm=True,
        ),
        Block(
            "The Parquet tables were not written",
            [(line,) for line in (parquet_failure or "").splitlines()],
            is_caveat=True,
            is_alarm=True,
        ),
    ]
    sample = f"Sample: {row['sample']}" if row["sample"] else None
    title = f"{row['project']}: {counted(row['n_files'], 'file')}, as of {row['as_of']}"
    return Section(title, sample, [block for block in blocks if block.rows])


def _cells(lines: list[str], table: str) -> list[tuple[str, ...]]:
    return [(line,) for line in first_few(lines, _MOST_FILES, table)]
