"""Proposes layouts in which each row is one rater's: a column, a file or a sheet says whose."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from agreement_core.config.sources import POSITION
from agreement_core.ingest.infer.answers import find_answers, join_one_hot, take_answers
from agreement_core.ingest.infer.candidate import Candidate, Hints, Layout, Support, listed
from agreement_core.ingest.infer.columns import FILE, Profile
from agreement_core.ingest.infer.groups import View
from agreement_core.ingest.infer.ids import (
    MOST_REPEATED,
    case_of_rows,
    cases_of_raters,
    completing,
    repeated_share,
)
from agreement_core.ingest.infer.names import is_named
from agreement_core.ingest.readers.header import field_named
from agreement_core.ingest.readers.workbook import EVERY_SHEET, SHEET_COLUMN
from agreement_core.model.records import ROW_NUMBER

_MOST_TRIED = 4  # columns as the rater


def propose_long(view: View, hints: Hints) -> Iterator[Candidate]:
    """Yields a candidate for each column that may name the rater, and for the file's name."""
    if len(hints.raters) > 1:
        return
    yield from _nameless(view, hints)
    for rater, support in _rater_columns(view, hints):
        for case, question, is_sure in cases_of_raters(view, rater, hints):
            if found := _long(view, hints, rater, case, question):
                found.support = support if is_sure else Support.NONE
                if (
                    rater == FILE
                    and len(view.profile.alike(found.used)) > 1
                    and not _are_named(view)
                ):
                    # Those columns could be the raters, and each file a question.
                    found.support = min(found.support, Support.VALUES)
                yield found
                yield from _as_tags(view.profile, found, rater, [*case, *filter(None, [question])])


def _are_named(view: View) -> bool:
    """Tells whether files are named like raters, or their columns like questions."""
    stems = (path.stem for path in view.group.sample)
    return all(is_named(s, "one_rater") for s in stems) or bool(view.profile.named("aspect"))


def _nameless(view: View, hints: Hints) -> Iterator[Candidate]:
    """Yields the reading of a list of objects that each hold a nameless rater's answers."""
    profile, (name, *paired) = view.profile, view.exploded or [""]
    keys = [key for key in profile.names if key.startswith(f"{name}.")]
    if not name or paired or any(is_named(k, "rater", "user") or k.endswith(".key") for k in keys):
        return
    answers = [
        k for k in keys if profile.could_be_labels(k) and not is_named(k, "effort", "case_id")
    ]
    if answers and not hints.raters:
        found = Candidate(
            Hints(Layout.VOTES, labels=tuple(hints.labels or answers)),
            f"each row is a case, and {name} lists the answers of raters without names",
            Support.VALUES if is_named(name, "label") else Support.NONE,
            {"case_id": case_of_rows(view.group.view.profile, [name], hints)},
            {"anonymous": True},
        )
        answers = list(found.hints.labels)
        take_answers(found, {n: n for n in answers} if answers[1:] else {"label": answers[0]})
        yield found


def _rater_columns(view: View, hints: Hints) -> list[tuple[str, Support]]:
    """Returns the columns that may name the rater, the likeliest first. FILE is one of them."""
    profile, paths = view.profile, view.group.sample
    if hints.raters or "rater" in profile.fields:
        named = Support.VALUES if "json_keys" in view.reading else Support.NAMES
        return [((hints.raters or [profile.fields["rater"]])[0], named)]
    flat = [name for name in profile.names if not (field_named(name) or profile.is_nested(name))]
    found = {name: Support.NAMES for name in flat if is_named(name, "rater")}
    if paths[1:]:
        if found or all(is_named(path.stem, "aspect") for path in paths):
            found[FILE] = Support.NONE
        else:
            are_batches = any(is_named(path.stem, "batch") for path in paths)
            found[FILE] = Support.VALUES if are_batches else Support.NAMES
    if view.reading.get("sheet") == EVERY_SHEET:
        found[SHEET_COLUMN] = _by_values(profile, SHEET_COLUMN, otherwise=Support.VALUES)
    for name in filter(profile.repeats, flat):
        if (support := _unnamed_rater(view, name)) is not None:
            found.setdefault(name, support)
    kept: dict[str, Support] = {}
    for name in sorted(found, key=lambda n: (-found[n], n != FILE and profile.is_personal(n))):
        # An id, a name and an address of the same people are one candidate.
        if len(kept) < _MOST_TRIED and not any(_are_twins(profile, name, k) for k in kept):
            kept[name] = found[name]
    return list(kept.items())


def _unnamed_rater(view: View, name: str) -> Support | None:
    """Returns the support for a column that is not called a rater, or None if it cannot be one."""
    profile = view.profile
    # A column `model` as often names the system whose output one person has judged.
    is_judge = is_named(name, "model") and bool(profile.named("reasoning"))
    if is_named(name, "user") or name.endswith(".key") or is_judge:
        return Support.VALUES
    if "header_rows" in view.reading:  # with no header, only case, rater and label can be told
        if len(profile.names) != 3 or name == profile.names[-1]:
            return None
        return Support(profile.distinct(name) < max(map(profile.distinct, profile.names[:2])))
    is_other = is_named(name, "label", "effort", "aspect", "one_rater", "case_id")
    if is_other or not profile.is_categorical(name) or profile.distinct(name) < 2:
        return None
    return _by_values(profile, name, otherwise=Support.NONE)


def _by_values(profile: Profile, name: str, otherwise: Support) -> Support:
    """Returns more support for a column whose values are names such as `rater1`."""
    values = profile.values(name)
    if all(is_named(value, "one_rater") for value in values):
        return Support.NAMES
    return Support.NONE if all(is_named(value, "aspect") for value in values) else otherwise


def _are_twins(profile: Profile, a: str, b: str) -> bool:
    return profile.distinct(a) == profile.distinct(a, b) == profile.distinct(b)


def _long(
    view: View, hints: Hints, rater: str, case: list[str], question: str | None
) -> Candidate | None:
    profile, fields = view.profile, view.profile.fields
    free = [
        name
        for name in profile.names
        if name not in (rater, *case, question) and field_named(name) in (None, "label")
    ]
    answers, left_out = find_answers(profile, [*case, *filter(None, [question])], rater, free)
    if hints.labels or (question and "label" in fields):
        chosen = list(hints.labels) or [fields["label"]]
        left_out |= {name: "not chosen" for name in answers if name not in chosen}
        answers = chosen
    if not answers:
        return None
    ids = [POSITION if name == ROW_NUMBER else name for name in case]
    who = {FILE: "the file's name"}.get(rater, rater)
    found = Candidate(
        Hints(
            Layout.FILES if rater == FILE else Layout.LONG,
            case=() if POSITION in ids else tuple(case),
            raters=() if rater == FILE else (rater,),
            question=question,
        ),
        f"the rater is {who}, the case is {listed(ids)}, and labels are in {listed(answers)}",
        Support.VALUES,
        {"case_id": ids if len(ids) > 1 else ids[0]},
        left_out={name: why for name, why in left_out.items() if name not in answers},
        role="model" if is_named(rater, "model") else None,
    )
    if rater == FILE:
        found.settings |= view.rater_from_path
    else:
        found.columns["rater"] = rater
    if question:
        found.columns["question"] = question
    take_answers(found, {"label": answers[0]} if len(answers) == 1 else {n: n for n in answers})
    if question and len(answers) > 1:
        found.doubt = f"both {question} and the columns {listed(answers)} seem to name questions"
    elif sum(is_named(name, "one_rater") for name in answers) > 1:
        found.doubt = f"{listed(answers)} are named like raters, not like questions"
    elif POSITION in ids and _rows_of(profile, rater, answers)["len"].n_unique() > 1:
        found.doubt = "there are no ids, and the raters' rows differ in number"
    join_one_hot(profile, found)
    if rater == SHEET_COLUMN and view.reading.get("sheet") == EVERY_SHEET:
        _leave_out_sheets(profile, found)
    return found


def _rows_of(profile: Profile, rater: str, answers: list[str]) -> pl.DataFrame:
    """Returns each rater who gave an answer, with their number of rows as `len`."""
    answered = pl.any_horizontal(pl.col(answers).is_not_null()).any().over(rater)
    return profile.table.filter(answered).group_by(rater, maintain_order=True).len()


def _leave_out_sheets(profile: Profile, found: Candidate) -> None:
    """Names each rater's sheet, if the workbook has others, which would pass for raters."""
    sheets = _rows_of(profile, SHEET_COLUMN, found.used)[SHEET_COLUMN].to_list()
    if others := sorted({*profile.table[SHEET_COLUMN]} - {*sheets}):
        del found.columns["rater"]
        found.parts = [{"sheet": name, "set": {"rater": name}} for name in sheets]
        found.left_out |= {f"sheet {name}": "no labels" for name in others}


def _as_tags(profile: Profile, found: Candidate, rater: str, key: list[str]) -> Iterator[Candidate]:
    """Yields the reading with a row per ticked label, if a rater's rows on a case are several."""
    if "label" in found.columns and repeated_share(profile, rater, key) > MOST_REPEATED:
        # One who labels a case again sometimes gives the same label, and never ticks a box twice.
        are_ticks = repeated_share(profile, rater, [*key, *found.used]) < 0.01
        is_sure = are_ticks and not profile.is_numeric(found.used[0])
        is_sure &= not any(completing(profile, rater, key)) and not profile.named("labelled_at")
        yield replace(
            found,
            hints=replace(found.hints, layout=Layout.TAGS),
            meaning=f"{found.meaning}; a rater's rows on a case are one set",
            support=found.support if is_sure else Support.NONE,
            columns=dict(found.columns),
            settings=found.settings | {"collect": True},
        )
