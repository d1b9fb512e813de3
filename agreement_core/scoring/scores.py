"""Every published number of a question, from its summed counts."""

import polars as pl

from agreement_core.scoring import tables
from agreement_core.scoring.against_standard import score_against, standards
from agreement_core.scoring.among_raters import AmongRaters
from agreement_core.scoring.count_tables import count_tables
from agreement_core.scoring.counts import Counts
from agreement_core.scoring.headlines import summarise
from agreement_core.scoring.tables import Scores, conform
from agreement_core.scoring.tallies import Tallier


def score(counts: Counts) -> Scores:
    tallier = Tallier(counts)
    independent = _among_raters(tallier, "independent")
    first_pass = independent.scored()
    scored, tabled = list(first_pass.values()), [independent.pooled, independent.paired]

    if "current" in counts.slices["comparison"]:
        current = _among_raters(tallier, "current")
        scored += current.scored().values()
        tabled += [current.pooled, current.paired]
    for groups in standards(tallier, _of(counts.pairs, "reference")):
        scored += score_against(tallier, groups)
        tabled.append(groups)

    counted = [] if tallier.scale.continuous else [count_tables(g, tallier.scale) for g in tabled]
    return Scores(
        metrics=conform([each.rows() for each in scored], tables.METRICS),
        confusion=conform([confusion for confusion, _ in counted], tables.CONFUSION),
        workings=conform([workings for _, workings in counted], tables.WORKINGS),
        summary=summarise(tallier, first_pass),
        judges=conform([], tables.JUDGES),
        judge_tests=conform([], tables.JUDGE_TESTS),
        notes=conform([], tables.NOTES),
    )


def _among_raters(tallier: Tallier, comparison: str) -> AmongRaters:
    counts = tallier.counts
    keys = _of(counts.slices, comparison)[list(tables.SLICE)].sort("slice_name", "slice_value")
    return AmongRaters(tallier, keys, _of(counts.cases, comparison), _of(counts.pairs, comparison))


def _of(frame: pl.DataFrame, comparison: str) -> pl.DataFrame:
    return frame.filter(frame["comparison"] == comparison)
