"""Every published number of a question, from its summed counts."""

import polars as pl

from agreement_core.engine.score import tables
from agreement_core.engine.score.against_standard import score_against, standards
from agreement_core.engine.score.among_raters import AmongRaters
from agreement_core.engine.score.count_tables import count_tables
from agreement_core.engine.score.headlines import summarise
from agreement_core.engine.score.judges import score_judges
from agreement_core.engine.score.notes import write_notes
from agreement_core.engine.score.rows import Scored, as_rows
from agreement_core.engine.score.tables import Scores, conform
from agreement_core.engine.score.tallies import Groups, Tallier
from agreement_core.engine.score.whole_panel import score_whole_panel
from agreement_core.model.counts import Counts


def score(counts: Counts) -> Scores:
    tallier = Tallier(counts)
    scored: list[Scored] = []
    tabled: list[Groups] = []

    def compare_raters(comparison: str) -> tuple[AmongRaters, dict[str, Scored]]:
        raters = _among_raters(tallier, comparison)
        numbers = raters.scored()
        scored.extend(numbers.values())
        scored.extend(score_whole_panel(tallier, raters.whole, _of(counts.by_rater, comparison)))
        tabled.extend([raters.pooled, raters.paired])
        return raters, numbers

    independent, first_pass = compare_raters("independent")
    if "current" in counts.slices["comparison"]:
        compare_raters("current")
    references = _of(counts.pairs, "reference")
    for groups in standards(tallier, references):
        scored.extend(score_against(tallier, groups))
        tabled.append(groups)

    counted = [] if tallier.scale.continuous else [count_tables(g, tallier.scale) for g in tabled]
    judges, judge_tests = score_judges(tallier)
    return Scores(
        metrics=conform([as_rows(scored)], tables.METRICS),
        confusion=conform([confusion for confusion, _ in counted], tables.CONFUSION),
        workings=conform([workings for _, workings in counted], tables.WORKINGS),
        summary=summarise(tallier, first_pass),
        judges=judges,
        judge_tests=judge_tests,
        notes=write_notes(independent, references, judges),
    )


def _among_raters(tallier: Tallier, comparison: str) -> AmongRaters:
    counts = tallier.counts
    keys = _of(counts.slices, comparison)[list(tables.SLICE)].sort("slice_name", "slice_value")
    return AmongRaters(tallier, keys, _of(counts.cases, comparison), _of(counts.pairs, comparison))


def _of(frame: pl.DataFrame, comparison: str) -> pl.DataFrame:
    return frame.filter(frame["comparison"] == comparison)
