"""Checks that the labels of one case meet, and that those which meet are of one case."""

from collections.abc import Iterator
from itertools import combinations

import polars as pl

from agreement_core.checks.evidence import ENOUGH_CASES, RunEvidence
from agreement_core.engine.align.slices import CASE
from agreement_core.model.notes import Note
from agreement_core.support.cells import quoted
from agreement_core.support.text import counted, listed
from agreement_core.support.toml import toml_string

_FEWEST_DISPUTES = 5
_FEWEST_ROUNDED = 5
_KEPT_DIGITS = 15  # of a number, by a spreadsheet
_LONG_NUMBER = r"^[0-9]{16,}$"
_TRUTH_VALUES = ["0", "1", "true", "false", "yes", "no"]
_NO_TWINS = pl.DataFrame(schema=dict.fromkeys(["labels", "labels_b"], pl.List(pl.String)))
_EXACT = (
    "Ids are exact text: make them alike with a `query`, or map the column they share to case_id "
    "in `columns`."
)


def plain_id(case_id: pl.Expr) -> pl.Expr:
    """Returns an id without what a spreadsheet may change: case, spaces, leading zeros and `.0`."""
    text = case_id.str.to_lowercase().str.replace_all(r"\.0+$|\s", "")
    return text.str.replace_all(r"(^|[^0-9.])0+([0-9])", "${1}${2}")


def ids_apart(run: RunEvidence) -> Iterator[Note]:
    """Finds one case under two ids: its labels then never meet, or they all count twice."""
    labels, case_id = run.labels.sample, pl.col("case_id")
    twins = _twins(labels, plain_id(case_id))
    if twins.height and (_are_by_rater(twins) or _match_beyond_chance(twins)):
        yield _twins_note(twins)
        return
    # An id that was changed further, as by a prefix, still has its digits. So do the ids of
    # related cases, so here the very same disputes must have come twice.
    digits = case_id.str.extract_all("[1-9][0-9]*").list.join(" ").replace("", None)
    twins = _twins(labels, digits)
    copies = twins.filter(pl.col("labels") == pl.col("labels_b"))
    if copies.height >= ENOUGH_CASES:
        related = twins.join(copies["form"].to_frame(), on="form", how="anti")
        disputes = [each.filter(pl.col("is_split")).height for each in (copies, related)]
        if disputes[0] >= max(_FEWEST_DISPUTES, 10 * disputes[1]):
            yield _twins_note(copies)


def _twins(labels: pl.DataFrame, form: pl.Expr) -> pl.DataFrame:
    """Returns a row for each question and two ids of one `form`, with `_b` on the second's."""
    ids = labels.select(pl.col("case_id").unique()).with_columns(form=form).drop_nulls()
    if (ids := ids.filter(pl.col("form").is_duplicated())).is_empty():
        return _NO_TWINS
    sides = (
        labels.join(ids, on="case_id", maintain_order="left")
        .group_by("question", "form", "case_id", maintain_order=True)
        .agg(
            pl.first("label"),
            raters="rater",
            labels="label",
            is_split=pl.col("label").n_unique() > 1,
        )
        .with_columns(place=pl.int_range(pl.len()).over("question", "form"))
    )
    second = sides.filter(place=1)
    pairs = sides.filter(place=0).join(second, on=["question", "form"], suffix="_b")
    return pairs.sort("case_id", "question")


def _are_by_rater(twins: pl.DataFrame) -> bool:
    """Returns whether each rater keeps to one form of the ids, and so is left without a partner."""
    ours, theirs = (set(twins[side].explode()) for side in ("raters", "raters_b"))
    is_lone = (twins["raters"].list.len() == 1) | (twins["raters_b"].list.len() == 1)
    return not ours & theirs and 2 * is_lone.sum() > twins.height


def _match_beyond_chance(twins: pl.DataFrame) -> bool:
    """Returns whether the two ids get the same label, as different cases would only by chance."""
    shares = pl.concat([twins["label"], twins["label_b"]]).value_counts(normalize=True)
    chance = float((shares["proportion"] ** 2).sum())
    excess = int((twins["label"] == twins["label_b"]).sum()) / twins.height - chance
    error = (chance * (1 - chance) / twins.height) ** 0.5
    return bool(excess > max(3 * error, 0.25 * (1 - chance)))


def _twins_note(twins: pl.DataFrame) -> Note:
    n_cases, (one, other) = twins["form"].n_unique(), twins["case_id", "case_id_b"].row(0)
    is_repeated = 2 * (twins["raters"] == twins["raters_b"]).sum() > twins.height
    fate = (
        "the same labels count twice. If a file came again with its ids reformatted, drop its "
        "earlier content with `agreement run --replace FILE`, or list the older file in `exclude`"
        if is_repeated
        else "their labels never meet"
    )
    return Note.finding(
        "ids",
        f"At least {counted(n_cases, 'case')} have two ids that differ in form only, as "
        f"{quoted(one)} and {quoted(other)} do, so {fate}. {_EXACT}",
        "repeated" if is_repeated else "apart",
        is_sure=n_cases >= ENOUGH_CASES,
    )


def rounded_ids(run: RunEvidence) -> Iterator[Note]:
    """Finds long ids that a spreadsheet took for numbers, and filled up with zeros."""
    case_id = pl.col("case_id")
    ids = run.labels.sample.select(case_id.unique()).filter(case_id.str.contains(_LONG_NUMBER))
    zeros = case_id.str.slice(_KEPT_DIGITS).str.replace_all("[1-9]", "0")
    ids = ids.with_columns(rounded=case_id.str.head(_KEPT_DIGITS) + zeros)
    cut, whole = ids.filter(case_id=pl.col("rounded")), ids.remove(case_id=pl.col("rounded"))
    # Where ids count up, every tenth ends in a zero, but stands for nine others and not for one.
    twins = whole.filter(pl.col("rounded").is_unique()).join(cut, on="rounded", how="semi")
    if twins.height >= max(_FEWEST_ROUNDED, 0.8 * cut.height):
        one, other = twins.sort("case_id").row(0)
        yield Note.finding(
            "ids",
            f"At least {counted(twins.height, 'case')} have a second id that a spreadsheet has "
            f"rounded, as {quoted(other)} is for {quoted(one)}, so their labels never meet. Import "
            "the ids as text, save the file again and run `agreement run --replace FILE`.",
            "rounded",
            is_sure=twins.height >= ENOUGH_CASES,
        )


def raters_apart(run: RunEvidence) -> Iterator[Note]:
    """Finds raters none of whose ids meet anyone's."""
    pairs, coverage = run.labels.pairs, run.coverage
    met = pl.concat([pairs["rater_a"], pairs["rater_b"]]).unique().implode()
    labels = run.first_passes.filter(pl.len().over("unit") == 1, ~pl.col("rater").is_in(met))
    labels = labels.filter(pl.col("rater").is_in(list(run.people)))
    if len(run.people) < 2 or labels.is_empty() or coverage["n_version_mismatch"].sum():
        return
    examples = labels.unique("rater", keep="first", maintain_order=True).sort("rater")
    n_apart = sum(run.people[rater] for rater in examples["rater"])
    if not coverage["n_compared"].sum() or 10 * n_apart >= coverage["n_cases"].sum():
        yield Note(
            "ids",
            f"No case id of {listed(examples['rater'])} appears with any other rater, so those "
            f"labels are not compared. Their ids look like {listed(examples['case_id'])}. {_EXACT}",
        )


def versions_apart(run: RunEvidence) -> Iterator[Note]:
    """Finds labels that did not meet because they are on different versions of a case or rubric."""
    totals = run.coverage.group_by("question").agg(
        pl.max("n_version_mismatch"), pl.sum("n_compared")
    )
    for question, n_apart, n_compared in totals.sort("question").iter_rows():
        if n_apart:
            yield Note.finding(
                "versions",
                f"On {counted(n_apart, 'case')} of '{question}' raters labelled different "
                "versions, and labels meet only within one case_version and rubric_version. If a "
                'version does not matter, give the source set = { case_version = "" } or '
                'set = { rubric_version = "" }.',
                question,
                is_sure=n_apart >= max(ENOUGH_CASES, n_compared),
            )


def swapped_attributes(run: RunEvidence) -> Iterator[Note]:
    """Finds two attributes that swap values between a case's rows, as shuffled sides do.

    The label `left` then means one thing for one rater, and the opposite for the next.
    """
    rows = run.labels.attributes
    if len(names := run.varying_attributes) < 2:
        return
    values = rows.group_by(CASE).agg(pl.col(name).drop_nulls().unique().sort() for name in names)
    varies = {name: values[name].list.len() > 1 for name in names}
    for one, other in combinations(names, 2):
        swapped = values.filter(varies[one] & (values[one] == values[other]))
        mirrored = (
            rows.join(swapped[[CASE]], on=CASE, how="semi")
            .filter((pl.col(one) != pl.col(other)).all().over(CASE))
            .drop_nulls(one)
        )
        n_cases, sides = mirrored[CASE].n_unique(), mirrored[one].str.to_lowercase().unique()
        if n_cases < max(ENOUGH_CASES, 0.8 * int((varies[one] | varies[other]).sum())):
            continue
        # Flags that negate each other are no sides, and a label that names the winner is safe.
        names_a_side = run.labels.sample["label"].str.to_lowercase().is_in(sides.implode())
        if not sides.is_in(_TRUTH_VALUES).all() and 2 * names_a_side.sum() < len(names_a_side):
            yield Note.blocker(
                "swapped_sides",
                f"The attributes '{one}' and '{other}' swap values between the rows of at least "
                f"{counted(n_cases, 'case')}, so a label that names a side means different things "
                "for different raters. Make the label name the winner with a `query`, or keep the "
                f"orders apart with columns = {{ case_version = {toml_string(one)} }}.",
                one,
                other,
            )
