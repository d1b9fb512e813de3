"""Which labels keep their vote while their raters are under review."""

import datetime as dt

import polars as pl
import pytest

from agreement_core.config import Config, Question
from agreement_core.engine.align.roster import Roster
from agreement_core.engine.align.units import align
from agreement_core.engine.dictionary import Dictionary, encode_labels
from agreement_core.model.codes import Basis
from agreement_core.model.labels import LABEL_COLUMNS
from agreement_core.model.scales import scale_for
from agreement_core.pipeline.votes import reviewed_work
from agreement_core.reviews.review import Cause, Figures, Review, State, Subject


def review(rater, partners=(), state=State.OPEN, question="label", takes_votes=True):
    """It covers the days from 10 March on, and up to 20 March if it is closed."""
    return Review(
        question=question,
        rubric_version="",
        subject=Subject("rater", rater),
        cause=Cause.RATER,
        figures=Figures(metric="made_up", baseline=None, recent=None, n_cases=0),
        since=dt.date(2026, 3, 10),
        closed_on=None if state is State.OPEN else dt.date(2026, 3, 20),
        state=state,
        partners=list(partners),
        takes_votes=takes_votes,
    )


def verdict(given, reviews):
    """`given` is like `ann:x@12 bo:y@3`: who gave which label to one case, on a day of March."""
    rows = []
    for each in given.split():
        rater, label, day = each.replace("@", ":").split(":")
        at = dt.datetime(2026, 3, int(day))
        rows.append(("c", "label", "", "", rater, "independent", "label", label, at, None))
    dictionary = Dictionary()
    labels = encode_labels(pl.DataFrame(rows, LABEL_COLUMNS, orient="row"), dictionary)
    ones = dict.fromkeys(["case_no", "batch_id", "file_id", "copies", "first_run", "last_run"], 1)
    labels = labels.with_columns(day=pl.col("labelled_at").dt.date(), **ones)
    scope = labels["question", "rubric_version"].row(0)
    roster = Roster(reviewed=reviewed_work(reviews, CONFIG, dictionary))
    aligned = align(labels, [scope], dictionary, (), roster, {scope: scale_for("", Question())})
    label, basis, n_votes = aligned.units["label", "basis", "n_votes"].row(0)
    return label and dictionary.spelling(label), Basis(basis).name.lower(), n_votes


CONFIG = Config.model_validate({"raters": {"zed": {"aliases": ["zed.old"]}}})
PAIR = [review("ann", ["bo"]), review("bo", ["ann"])]
RING = [review("ann", ["cy"]), review("bo", ["cy"]), review("cy", ["ann"])]
RESOLVED = [review("zed", state=State.RESOLVED)]


@pytest.mark.parametrize(
    ("given", "reviews", "wanted"),
    [
        ("zed:x@10", [review("zed")], (None, "withheld", 0)),
        ("zed:x@10", [review("zed.old")], (None, "withheld", 0)),
        ("zed:x@9", [review("zed")], ("x", "single", 1)),
        ("zed:x@9 zed:y@12", [review("zed")], ("x", "single", 1)),
        ("zed:x@12 ann:y@12", [review("zed")], ("y", "single", 1)),
        ("zed:x@12 ann:x@12 bo:y@12", [review("zed")], (None, "withheld", 2)),
        ("zed:z@12 ann:x@12 bo:y@12", [review("zed")], (None, "unresolved", 2)),
        ("zed:x@12", [review("zed", question="other")], ("x", "single", 1)),
        ("zed:x@20", RESOLVED, (None, "withheld", 0)),
        ("zed:x@20 zed:x@21", RESOLVED, ("x", "single", 1)),
        ("zed:x@12", [review("zed", state=State.DISMISSED)], ("x", "single", 1)),
        ("zed:x@12", [review("zed", state=State.RESOLVED, takes_votes=False)], ("x", "single", 1)),
        ("ann:x@12 bo:x@12", PAIR, ("x", "single", 1)),
        ("ann:x@12 bo:x@3", PAIR, ("x", "single", 1)),
        ("ann:x@3 bo:x@3", PAIR, ("x", "unanimous", 2)),
        ("bo:x@12 di:x@12", PAIR, ("x", "unanimous", 2)),
        ("ann:x@12 bo:x@12 di:y@12", PAIR, (None, "withheld", 2)),
        ("ann:x@12 bo:y@12", PAIR, (None, "unresolved", 2)),
        ("ann:x@12 bo:x@12 cy:x@12 di:y@12 eve:y@12", RING, ("y", "majority", 3)),
    ],
)
def test_a_review_takes_the_votes_of_its_days(given, reviews, wanted):
    assert verdict(given, reviews) == wanted
