"""Tells which columns hold answers, in a table with a row for each rater and case."""

from collections import defaultdict

import polars as pl

from agreement_core.checks.likeness import FEW_VALUES, GRADES
from agreement_core.ingest.infer.candidate import Candidate
from agreement_core.ingest.infer.columns import Profile, consistency
from agreement_core.ingest.infer.draft import Settings
from agreement_core.ingest.infer.names import is_named, stem_of
from agreement_core.ingest.infer.questions import truth_of
from agreement_core.ingest.readers.header import field_named

_FOLLOWS_RATER = 0.8  # the consistency within raters above which a column describes them
_MOST_UNANIMOUS = 30  # cases outside the commonest class; on more, people would differ somewhere
_TICKS = frozenset({"0", "1", "true", "false"})
_SAME_FOR_ALL = "the same for every rater of a case"


def take_answers(found: Candidate, answers: dict[str, str]) -> None:
    """Sets `columns.label` or `questions` from `answers`, which has each question's column."""
    found.answers, found.used = answers, list(answers.values())
    if list(answers) == ["label"]:
        found.columns["label"] = answers["label"]
    else:
        found.settings["questions"] = found.used


def find_answers(
    profile: Profile, case: list[str], rater: str, names: list[str], is_in_order: bool = True
) -> tuple[list[str], dict[str, str]]:
    """Returns the columns that hold raters' answers, and why each other likely one does not.

    `is_in_order` says that a person put the columns in their order, and no tool sorted them.
    """
    units = profile.table.select(list(dict.fromkeys(case))).hash_rows()
    is_compared = profile.distinct(*case, rater) > profile.distinct(*case)
    differing, same, left_out = [], [], {}
    for name in names:
        pairs = pl.DataFrame({"unit": units, "value": profile.table[name]}).drop_nulls().unique()
        varies = pairs["unit"].n_unique() < pairs.height
        if not profile.could_be_labels(name):
            if varies and (why := _no_label(profile, name)):
                left_out[name] = why
        elif varies and (why := _no_answer(profile, rater, name)):
            left_out[name] = why
        elif varies:
            differing.append(name)
        elif not is_named(name, "derived", "reference", "model", "case_id", "effort"):
            same.append(name)
    # Beside a real answer, a column of many numbers is more likely seconds spent.
    short = [n for n in differing if not profile.is_numeric(n) or _is_scale(profile, units, n)]
    left_out |= {
        name: "numbers that are no scale" for name in differing if short and name not in short
    }
    answers = short or differing
    unanimous = [
        name
        for name in same
        if _is_like_an_answer(profile, name, answers, is_compared)
        or (is_in_order and _stands_among(profile, name, answers, units))
    ]
    few = [name for name in same if 1 < len(profile.values(name)) <= FEW_VALUES]
    left_out |= dict.fromkeys(few, _SAME_FOR_ALL if is_compared else "taken to describe the case")
    kept = [name for name in names if name in (*answers, *unanimous)]
    return kept, {name: why for name, why in left_out.items() if name not in kept}


def _no_label(profile: Profile, name: str) -> str | None:
    """Returns what a column holds instead of labels, unless nobody would expect labels there."""
    if profile.is_nested(name):
        return None if any(n.startswith(f"{name}.") for n in profile.names) else "nested values"
    is_plain = profile.is_personal(name) or is_named(name, "labelled_at", "effort", "case_id")
    return None if is_plain else "free text"


def _no_answer(profile: Profile, rater: str, name: str) -> str | None:
    """Returns why a column on which raters differ is no answer, if it is none."""
    if field_named(name) == "label":
        return None
    if is_named(name, "effort", "case_id") and not is_named(name, "aspect"):
        return "bookkeeping"
    if is_named(name, "label") and not is_named(name, "rater"):
        return None
    is_place = is_named(name, "place") and profile.is_numeric(name)
    if name.startswith("_") or is_place or is_named(name, "effort", "derived"):
        return "bookkeeping"
    follows = consistency(profile.table[rater], profile.table[name]) or 0
    is_theirs = follows > _FOLLOWS_RATER or not profile.varies_within(rater, name)
    return "describes the rater" if is_theirs or is_named(name, "rater", "user") else None


def _is_scale(profile: Profile, units: pl.Series, name: str) -> bool:
    if is_named(name, "label", "aspect") or len(profile.values(name)) < GRADES.stop:
        return True
    return (consistency(units, profile.table[name]) or 0) > 0.3


def _is_like_an_answer(profile: Profile, name: str, answers: list[str], is_compared: bool) -> bool:
    """Tells whether a column on which raters never differ is a question all the same."""
    if not answers:
        return is_named(name, "label") or (not is_compared and profile.is_graded(name))
    if field_named(name) == "label" and profile.distinct(name) > 1:
        return False  # beside real answers, it is what the data set came with
    return any(
        stem_of(name) == stem_of(other)
        or (is_named(name, "aspect") and profile.shares_values(name, profile, other))
        for other in answers
    )


def _stands_among(profile: Profile, name: str, answers: list[str], units: pl.Series) -> bool:
    """Tells whether a unanimous column is in the block of questions, and easy to agree on."""
    if len(answers) < 2 or len(profile.values(name)) > FEW_VALUES:
        return False
    at, first, last = (profile.names.index(n) for n in (name, answers[0], answers[-1]))
    is_tick = all(map(truth_of, profile.values(name)))
    cases = pl.DataFrame({"unit": units, "value": profile.table[name]}).drop_nulls().unique()
    unusual = cases.height - cases["value"].value_counts(sort=True)["count"][0]
    return (first < at < last or (is_tick and at == last + 1)) and unusual <= _MOST_UNANIMOUS


def join_one_hot(profile: Profile, found: Candidate) -> None:
    """Makes one question of columns among which each row ticks exactly one."""
    ticks = [name for name in found.used if profile.values(name) <= _TICKS]
    families: dict[str, list[str]] = defaultdict(list)
    for name in ticks:
        families[name[: max(map(name.rfind, "._:")) + 1]].append(name)
    parts: list[Settings] = []
    rest = found.used
    for start, names in [*families.items(), ("", ticks)]:
        if len(names) < 2 or not {*names} <= {*rest}:
            continue
        on = pl.col(names).str.to_lowercase().is_in(["1", "1.0", "true"])
        ticked = profile.table.select(pl.sum_horizontal(on)).to_series()
        if (ticked <= 1).all() and ticked.sum() >= 0.95 * len(ticked):
            part: Settings = {"tick_columns": f"{start}{{label}}" if start else names}
            parts.append(part | ({"set": {"question": start[:-1]}} if start[:-1] else {}))
            rest = [name for name in rest if name not in names]
    if parts:
        del found.settings["questions"]
        found.parts = [*parts, {"questions": rest}] if rest else parts
