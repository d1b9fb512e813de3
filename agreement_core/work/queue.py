"""`agreement queue`: the cases to adjudicate, to label again or to redo, most useful first."""

from dataclasses import dataclass

import polars as pl

from agreement_core.engine.groups import Groups
from agreement_core.errors import UsageError, nearest
from agreement_core.model.records import ANONYMOUS
from agreement_core.reviews.review import LIVE, Cause
from agreement_core.store.coded_results import as_text, names_of
from agreement_core.store.results import ResultsFile
from agreement_core.support.normalize import fold
from agreement_core.support.text import counted
from agreement_core.work.doubt import with_doubt
from agreement_core.work.labelled import (
    IS_A_PERSON,
    IS_COUNTED,
    ROLE,
    STATUS,
    WITHHELD_BY,
    Labelled,
    asked_questions,
)

_COLUMNS = ["question", "case_id", "reason", "not_raters", "role", "case_version", "rubric_version"]
_BASIS, _N_LABELS = pl.col("basis"), pl.col("n_labels")
_LACKS_LABEL = pl.col("label").is_null()
_DOUBT = 1 - pl.col("probability")
# Breaks ties in no order of the ids', which often follow time or a batch.
_SHUFFLED = [pl.col("case_id").hash(seed=0), pl.col("question")]


@dataclass(frozen=True)
class WorkList:
    """The head of a queue, and how its answers must come back."""

    labelled: Labelled
    rows: pl.DataFrame
    n_waiting: int  # the whole queue's length
    advice: str


@dataclass(frozen=True)
class _Ranked:
    cases: pl.DataFrame  # in order
    reason: pl.Expr
    role: str
    advice: str


def queue(
    results: ResultsFile,
    purpose: str,
    limit: int | None = None,
    question: str | None = None,
    random: bool = False,
) -> WorkList:
    """Returns the first `limit` cases that wait for `purpose`, or all of them."""
    if purpose not in _PURPOSES:
        raise UsageError(f"There is no queue for '{purpose}'. {nearest(purpose, _PURPOSES)}")
    if random and purpose != "second-label":
        raise UsageError("Only the queue for second-label can be drawn at random.")
    if limit is not None and limit < 0:
        raise UsageError(f"The limit is {limit}. Give 0 or more, or none for the whole queue.")
    labelled = Labelled(results, asked_questions(results, question))
    ranked = (_random_sample if random else _PURPOSES[purpose])(labelled)
    head = ranked.cases[:limit]
    rows = as_text(head["question", "case_id", "case_version", "rubric_version"]).with_columns(
        head.with_columns(reason=ranked.reason)["reason"],
        not_raters=_not_raters(labelled, head),
        role=pl.lit(ranked.role),
    )[_COLUMNS]
    if random:
        rows = _with_weights(results, rows, as_text(ranked.cases.select("question")))
    return WorkList(labelled, rows, ranked.cases.height, ranked.advice)


def _adjudication(labelled: Labelled) -> _Ranked:
    """Disputes that leave a case without a label come first, then majorities in doubt."""
    is_revised = labelled.has_label(IS_A_PERSON & ((STATUS == "revised") | (ROLE == "discussed")))
    # The consensus knows only first passes, so it cannot doubt a majority that revisions made.
    is_outweighed = (pl.col("likeliest") != pl.col("label")) & ~is_revised
    cases = with_doubt(labelled).with_columns(is_outweighed=is_outweighed.fill_null(False))
    cases = cases.filter(_BASIS.is_in(["unresolved", "mean", "majority"])).sort(
        ~_LACKS_LABEL,
        ~pl.col("is_outweighed"),
        -pl.coalesce("gap", _DOUBT, 1),
        "probability",
        *_SHUFFLED,
    )
    reason = (
        pl.when(_is_among(_in_conflict(labelled)))
        .then(pl.lit("one rater's labels, or the references, conflict"))
        .when(_LACKS_LABEL)
        .then(pl.lit("no majority"))
        .when("is_outweighed")
        .then(pl.lit("weighing the raters overturns the majority"))
        .otherwise(pl.lit("a majority, with dissent"))
    )
    advice = "Give the answers the role `reference`. With --out FILE.csv, this writes a sheet."
    return _Ranked(cases, reason, "reference", advice)


def _second_label(labelled: Labelled) -> _Ranked:
    """Cases with one label come first. Then those with the least likely label do."""
    # Another label settles neither a case with a reference nor a conflict.
    is_open = (_N_LABELS > 0) & (_BASIS != "reference") & ~_is_among(_in_conflict(labelled))
    # A reviewed rater has no vote, but their dissent is still a ground for doubt, as far as their
    # skill goes. So such a case takes its turn among those with several labels.
    lost_a_vote = labelled.has_label(IS_COUNTED & WITHHELD_BY.is_not_null())
    is_single = pl.col("is_single")
    doubt = pl.coalesce(_DOUBT, "gap", 1)
    cases = (
        with_doubt(labelled, hears_reviewed=True)
        .with_columns(is_single=(_N_LABELS == 1) & ~lost_a_vote)
        .filter(is_open)
        .sort(~is_single, "needs_reassessment", -doubt, -pl.col("gap"), "skill", *_SHUFFLED)
    )
    what = (
        pl.when(is_single)
        .then(pl.lit("one label"))
        .when(_N_LABELS == 1)
        .then(pl.lit("one label is not withheld"))
        .when(_BASIS == "unanimous")
        .then(pl.format("{} labels agree", _N_LABELS))
        .otherwise(pl.format("{} labels differ", _N_LABELS))
    )
    percent = (100 * pl.col("probability")).round().cast(pl.Int8)
    reason = pl.concat_str(what, pl.format("; {}% sure", percent), ignore_nulls=True)
    advice = (
        "Give the answers the role `tiebreak`: these cases were chosen for their doubt, so as "
        "independent labels they would bias agreement. To measure agreement, use --random."
    )
    return _Ranked(cases, reason, "tiebreak", advice)


def _random_sample(labelled: Labelled) -> _Ranked:
    """A fair draw of the cases with one label, whose second labels may count in agreement."""
    is_single = (_BASIS == "single") & ~pl.col("needs_reassessment")
    has_one_pass = labelled.count_labels(IS_COUNTED & (ROLE == "independent")) == 1
    cases = labelled.cases.filter(is_single, has_one_pass).sort(_SHUFFLED)
    advice = (
        "The answers are `independent`, and count in agreement. Where a row has a "
        "`sample_weight`, bring it back with the answer."
    )
    return _Ranked(cases, pl.lit("one label; drawn at random"), "independent", advice)


def _redo(labelled: Labelled) -> _Ranked:
    """The cases that were labelled longest ago come first."""
    taken_out = labelled.labels.filter(IS_A_PERSON, WITHHELD_BY.is_not_null())
    causes = taken_out.group_by("case_no").agg(
        pl.min("labelled_on"), is_excluded=(WITHHELD_BY == "exclusion").all()
    )
    withheld = labelled.cases.filter(_BASIS == "withheld").join(causes, "case_no", "left")
    reason = (
        pl.when("is_excluded")
        .then(pl.lit("its labels are excluded"))
        .otherwise(pl.lit("its labels are withheld by a rater's review"))
    )
    advice = "Give the answers the role `tiebreak`, so that they settle cases and bias no number."
    return _Ranked(withheld.sort("labelled_on", "question", "case_id"), reason, "tiebreak", advice)


_PURPOSES = {"adjudication": _adjudication, "second-label": _second_label, "redo": _redo}


def _is_among(case_numbers: pl.Series) -> pl.Expr:
    return pl.col("case_no").is_in(case_numbers.implode())


def _in_conflict(labelled: Labelled) -> pl.Series:
    """Returns the cases on which the references conflict, or some rater's latest labels do."""
    unresolved = labelled.cases.filter(_BASIS == "unresolved")["case_no"]
    labels = labelled.labels.filter(_is_among(unresolved), pl.col("label").is_not_null())
    references = labels.filter(ROLE.is_in(["reference", "gold"]))
    given = labels.filter(IS_A_PERSON, WITHHELD_BY.is_null())
    voteless = given.filter(~pl.col("is_vote").any().over("case_no", "rater"))
    return pl.concat([references["case_no"], voteless["case_no"]])


def _not_raters(labelled: Labelled, cases: pl.DataFrame) -> pl.Series:
    """Lists for each case those who have answered it, and those under review on its question."""
    has_answered = IS_A_PERSON & (STATUS != "missing") & _is_among(cases["case_no"])
    answered = labelled.where(has_answered, "case_no", "rater")
    reviewed = labelled.results.sql(
        "SELECT question, rater FROM reviews WHERE cause = $cause AND state IN $states",
        cause=Cause.RATER.value,
        states=[state.value for state in LIVE],
    )
    questions = _as_enum(reviewed["question"], cases["question"])
    reviewed = pl.DataFrame([questions, _as_enum(reviewed["rater"], answered["rater"])])
    reviewed = cases["case_no", "question"].join(reviewed, "question").drop("question")
    barred = pl.concat([answered, reviewed])
    barred = barred.filter(~pl.col("rater").cat.starts_with(ANONYMOUS))
    in_order = barred[Groups.by(barred.get_columns()).members()].set_sorted("case_no")
    lists = in_order.group_by("case_no").agg("rater")
    own = cases.select("case_no").join(lists, "case_no", "left", maintain_order="left")
    return own["rater"].cast(pl.List(pl.String)).fill_null([])


def _as_enum(names: pl.Series, like: pl.Series) -> pl.Series:
    """Casts names from a review, which the config may have respelled. One that is gone is null."""
    todays = {fold(name): name for name in names_of(like)}
    return pl.Series(like.name, [todays.get(fold(name)) for name in names], like.dtype)


def _with_weights(results: ResultsFile, drawn: pl.DataFrame, singles: pl.DataFrame) -> pl.DataFrame:
    """Adds `sample_weight`, where the cases compared so far are known to be no fair sample.

    Those then stand for themselves, and the drawn ones for all that have one label. Weights that
    the user gave already stand for those, so such a question gets none.
    """
    skewed = results.sql(
        """SELECT question FROM latest_notes GROUP BY question
        HAVING bool_or(topic = 'selection') AND NOT bool_or(topic = 'weighted')"""
    )
    sizes = singles.join(skewed, "question", "semi").group_by("question").len("n_singles")
    sized = drawn.join(sizes, "question", "left", maintain_order="left")
    weight = pl.col("n_singles") / pl.len().over("question")
    return sized.with_columns(sample_weight=weight.round(4)).drop("n_singles")


def headline(work: WorkList) -> str:
    """Returns the sentence that says how much of the queue is listed."""
    if work.rows.height == work.n_waiting:
        return f"The queue has {counted(work.n_waiting, 'case')}."
    return f"These are the first {work.rows.height:,} of {counted(work.n_waiting, 'case')}."
