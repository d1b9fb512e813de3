"""Names the set-up mistakes that leave nothing to compare, or give a believable wrong number."""

from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from agreement_core import limits
from agreement_core.engine.align.scopes import Scope
from agreement_core.engine.dictionary import CONFLICT
from agreement_core.engine.score import Counts
from agreement_core.ingest.intake import Intake
from agreement_core.model.codes import Role
from agreement_core.pipeline.run import Run
from agreement_core.support.text import counted, first_few, listed

_RECENT_CASES = 50_000
_FEWEST_DISPUTES = 5
_MOST_MODELS = 5
_OTHER_ROLES = {Role.REFERENCE: "reference", Role.MODEL: "model", Role.TIEBREAK: "tiebreak"}


def cautions(
    run: Run,
    intake: Intake,
    scope: Scope,
    counts: Counts,
    coverage: pl.DataFrame,
    usage: pl.DataFrame,
) -> Iterator[tuple[str, str]]:
    """Topics with their notes."""
    whole = coverage.filter(comparison="independent", slice_name="all").row(0, named=True)
    sizes = counts.patterns.group_by("pattern").agg(size=pl.sum("k"), is_split=pl.len() > 1)
    by_rater = counts.by_rater.filter(comparison="independent").join(sizes, on="pattern")
    found = {
        "same_rater": _same_rater(intake, counts, whole),
        "ids": _ids_apart(run, scope, whole, by_rater),
        "versions": _versions_apart(whole),
        "tiebreak": _tiebreaks(by_rater),
        "roles": _other_roles(usage),
        "verdicts": _strange_verdicts(run, counts, usage),
        "unjudged": _unjudged(counts),
        "panels": _unpaired_panels(by_rater),
    }
    if not whole["n_compared"] and not any(found[k] for k in ("same_rater", "ids", "versions")):
        found["nothing_compared"] = _nothing_compared(counts, whole)
    yield from ((topic, note) for topic, note in found.items() if note)


def _same_rater(intake: Intake, counts: Counts, whole: dict[str, int]) -> str | None:
    files = defaultdict(list)
    for file in intake.counted():
        files[file.sole_rater].append(file.name)
    files.pop(None, None)
    rater, names = max(files.items(), key=lambda item: len(item[1]), default=(None, []))
    repeats = whole["n_conflict"] + whole["n_revised"] + whole["n_duplicate"]
    collides = whole["n_conflict"] and 4 * repeats > whole["n_labels"] / max(len(counts.raters), 1)
    if len(names) < 2 or not (collides or len(counts.raters) <= 1):
        return None
    return (
        f"{listed(names)} all call their rater '{rater}', so their labels count as one person's. "
        'If each file is another person\'s, give its source set = { rater = "{stem}" }.'
    )


def _ids_apart(run: Run, scope: Scope, whole: dict[str, int], by_rater: pl.DataFrame) -> str | None:
    """Lone labels whose ids differ only in form, or raters none of whose ids meet anyone's."""
    lone = by_rater.filter(size=1)
    if lone["rater"].n_unique() == 0 or by_rater["rater"].n_unique() < 2:
        return None
    labels = run.ledger.frame(
        f"""SELECT case_id, spelling AS rater
        FROM (
            SELECT unit FROM units
            WHERE question = $question AND rubric_version = $rubric AND n_labels = 1
                AND NOT version_mismatch
                AND case_no > (SELECT max(case_no) FROM case_ids) - {_RECENT_CASES}
        )
        JOIN ratings USING (unit) JOIN case_ids USING (case_no) JOIN dictionary ON term = rater
        WHERE role = {Role.INDEPENDENT} AND first > {CONFLICT} ORDER BY ALL""",
        question=scope[0],
        rubric=scope[1],
    )
    remedy = "Ids are exact text: make them alike, or map the column they share to case_id."
    plain = pl.col("case_id").str.to_lowercase().str.replace_all(r"^0+|\.0+$|\s", "")
    near = labels.filter(
        (pl.col("case_id", "rater").n_unique().over(plain) > 1).pipe(pl.all_horizontal)
    )
    if near.height:
        one, other = near.filter(plain == plain.first())["case_id"].unique().sort()[:2]
        return (
            f"{counted(near.height, 'label')} met no other because their ids differ in form only, "
            f"as '{one}' and '{other}' do. {remedy}"
        )
    met = by_rater.filter(pl.col("size") > 1)["rater"].implode()
    apart = labels.filter(~pl.col("rater").is_in(met))
    if apart.is_empty() or (whole["n_compared"] and 10 * apart.height < whole["n_cases"]):
        return None
    examples = apart.unique("rater", keep="first", maintain_order=True)
    return (
        f"No case id of {listed(examples['rater'])} appears with any other rater, so those labels "
        f"are not compared. Their ids look like {listed(examples['case_id'])}. {remedy}"
    )


def _versions_apart(whole: dict[str, int]) -> str | None:
    if not whole["n_version_mismatch"]:
        return None
    return (
        f"On {counted(whole['n_version_mismatch'], 'case')} raters labelled different versions, "
        "and labels meet only within one case_version and rubric_version. If a version does not "
        'matter, give the source set = { case_version = "" } or set = { rubric_version = "" }.'
    )


def _tiebreaks(by_rater: pl.DataFrame) -> str | None:
    """Pairs that always agree beside triples that never do: the third was called to a dispute."""
    labels = pl.col("n").sum()
    panels = by_rater.group_by("size").agg(n=labels, split=pl.col("n").filter("is_split").sum())
    shares = {size: (n / size, split / n) for size, n, split in panels.iter_rows()}
    for size, (cases, split) in sorted(shares.items()):
        fewer_cases, fewer_split = shares.get(size - 1, (0, 1))
        is_clear = (
            split >= 0.9 and fewer_split <= 0.2 and min(cases, fewer_cases) >= _FEWEST_DISPUTES
        )
        if size > 2 and is_clear:
            only_there = by_rater.group_by("rater").agg(pl.min("size")).filter(size=size)["rater"]
            who = (
                listed(only_there.sort()) if 0 < len(only_there) < size else "whoever settles them"
            )
            return (
                f"{split:.0%} of the cases with {size} labels are disputes, against "
                f"{fewer_split:.0%} of those with {size - 1}. A label that is added only to "
                f"disputes is not independent, and skews agreement. Give {who} the role tiebreak, "
                "under [roles] or in a role column."
            )
    return None


def _unpaired_panels(by_rater: pl.DataFrame) -> str | None:
    if not (by_rater["size"] > limits.MAX_PAIRED_RATERS).any():
        return None
    return (
        f"Cases with more than {limits.MAX_PAIRED_RATERS:,} raters count in every pooled number, "
        "but not in those of pairs of raters."
    )


def _other_roles(usage: pl.DataFrame) -> str | None:
    totals = dict(usage.group_by("role").agg(pl.sum("n")).iter_rows())
    parts = [
        counted(totals[role], f"{name} label")
        for role, name in _OTHER_ROLES.items()
        if role in totals
    ]
    return f"Kept out of agreement among raters: {', '.join(parts)}." if parts else None


def _strange_verdicts(run: Run, counts: Counts, usage: pl.DataFrame) -> str | None:
    """A reference outranks every rater, so a slip in one goes straight to `case_labels`."""
    settings, is_reference = counts.settings, pl.col("role") == Role.REFERENCE
    if settings.classes or not counts.scale.takes_any_word or not counts.raters:
        return None
    given = usage.filter(~is_reference)["label"].implode()
    strange = usage.filter(is_reference, ~pl.col("label").is_in(given), pl.col("label") != CONFLICT)
    if strange.is_empty():
        return None
    names = run.ledger.dictionary.decode(strange["label"].unique()).sort()
    return (
        f"Only references give {listed(names)}, which no rater ever chose. If that is a slip, mend "
        "it; with `classes` declared, such a row is rejected."
    )


def _unjudged(counts: Counts) -> str | None:
    """A model that gives no answer on the hard cases looks better than it is."""
    labelled = pl.col("pattern").is_in(counts.patterns["pattern"].implode())
    cases = counts.cases.filter(labelled, comparison="independent", slice_name="all")["n"].sum()
    judged = counts.judged.filter(labelled, slice_name="all").group_by("model").agg(pl.sum("n"))
    short = judged.filter(pl.col("n") < cases).sort("model")
    gaps = [f"{model} on {cases - n:,}" for model, n in short.iter_rows()]
    if not gaps:
        return None
    return (
        f"Of the {cases:,} cases that people labelled, there is no label from "
        f"{', '.join(first_few(gaps, _MOST_MODELS, 'judges'))}. A model's numbers leave those out."
    )


def _nothing_compared(counts: Counts, whole: dict[str, int]) -> str:
    if len(counts.raters) == 1 and not counts.judged.is_empty():
        return (
            f"'{counts.raters[0]}' is the only person, so a model can be compared with them but "
            "not with how well people agree. For that, have others label some of the same cases."
        )
    if len(counts.raters) == 1:
        return (
            f"All labels are by one rater, '{counts.raters[0]}'. Check that columns = "
            '{ rater = "…" } names the right column; with a file per rater use '
            'set = { rater = "{stem}" }; and see that [roles] leaves two people independent.'
        )
    if whole["n_conflict"]:
        return (
            "Raters gave several labels to one id. If the ids repeat, use a compound case_id in "
            "`columns`; if the rows answer different questions, map the column `question`."
        )
    if not counts.raters and counts.labels:
        return (
            "There are references or predictions, but no independent labels. If those are under "
            'another rubric_version, give this source set = { rubric_version = "…" }.'
        )
    if not counts.raters:
        return (
            "There are no independent labels. Check that `columns` maps label to the right column, "
            "and that [roles], `missing` and `abstain` leave some."
        )
    return (
        "No case has labels from two raters. Check that `columns` maps case_id to an id they share."
    )
