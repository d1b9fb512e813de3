"""Finds the columns that identify a case."""

from collections.abc import Iterator
from itertools import islice

import polars as pl

from agreement_core.checks.likeness import FEW_VALUES
from agreement_core.config.sources import POSITION
from agreement_core.ingest.infer.candidate import Hints
from agreement_core.ingest.infer.columns import FILE, Profile
from agreement_core.ingest.infer.groups import View
from agreement_core.ingest.infer.names import is_named
from agreement_core.ingest.readers.header import field_named
from agreement_core.ingest.readers.workbook import SHEET_COLUMN
from agreement_core.model.records import ROW_NUMBER

_MOST_PARTS = 4  # of a compound id
MOST_REPEATED = 0.05  # of a rater's rows, before the case's id is taken to be incomplete


def case_of_rows(profile: Profile, labels: list[str], hints: Hints) -> str | list[str]:
    """Returns the column or columns that tell the rows apart, or else POSITION."""
    if hints.case or "case_id" in profile.fields:
        case = list(hints.case) or [profile.fields["case_id"]]
        return case if case[1:] else case[0]
    free = [name for name in profile.names if name not in labels]
    ids = [name for name in free if is_named(name, "case_id") and not is_named(name, "rater")]
    ids.sort(key=lambda name: (-profile.distinct(name), name.startswith("(")))
    first = [n for n in free[:1] if not profile.is_numeric(n) or profile.is_serial(n)]
    texts = [name for name in free if profile.is_prose(name)]
    keys = [name for name in (*ids, *first, *texts) if profile.is_key(name)]
    filled = profile.table.select(pl.any_horizontal(pl.col(labels or free).is_not_null()).sum())
    if exact := [name for name in keys if profile.distinct(name) >= filled.item()]:
        return (
            exact[0]
            if exact[0] in ids or keys[0] not in ids
            else _with_more(profile, keys[0], free)
        )
    if ids:
        return _with_more(profile, ids[0], free)
    return POSITION


def _with_more(profile: Profile, name: str, free: list[str]) -> str | list[str]:
    """Adds to an id that repeats the fewest columns that tell its rows apart, if some do."""
    rows, key = profile.table[name].count(), [name]
    others = [
        other
        for other in free
        if profile.table[other].count() >= rows
        and not is_named(other, "labelled_at", "rater", "label", "derived", "reference")
    ]
    while others and len(key) < _MOST_PARTS and profile.distinct(*key) < rows:
        key.append(max(others, key=lambda other: profile.distinct(*key, other)))
    # A few repeats are more likely a mistake, which a run points out, unless their texts differ.
    is_needed = profile.distinct(name) < 0.98 * rows or profile.is_prose(key[-1])
    return key if key[1:] and is_needed and profile.distinct(*key) == rows else name


def cases_of_raters(
    view: View, rater: str, hints: Hints
) -> Iterator[tuple[list[str], str | None, bool]]:
    """Yields the columns of the case and of the question, and whether they are likely.

    Together with the rater they should tell all rows apart.
    """
    profile, fields = view.profile, view.profile.fields
    question = hints.question or fields.get("question")
    case = list(hints.case) or _case_id(view, rater)
    if not case:
        return
    is_prompt = question and not hints.question and _holds_prompts(profile, case[0], question)
    if is_prompt or question in case:
        question = None
    key = [*case, *filter(None, [question])]
    if hints.case or hints.question or not (repeated := repeated_share(profile, rater, key)):
        yield case, question, True
        return
    extra = next(completing(profile, rater, key), None)
    compared = [n for n in profile.named("model", "system") if n not in (rater, *key)]
    compared = [name for name in compared if not is_named(name, "label", "reasoning")]
    is_comparison = repeated > MOST_REPEATED >= repeated_share(profile, rater, [*key, *compared])
    if is_comparison and _raters_each(profile, rater, [*key, *compared]) > 1.2:
        yield [*case, *compared], question, True  # as in `model_a`, `model_b` and `turn`
        return
    if extra is None or repeated <= MOST_REPEATED:
        is_text = extra is not None and profile.is_prose(extra)
        yield [*case, *filter(None, [extra] * is_text)], question, True
        return
    yield case, question, True  # the evidence shows whether the repeats are revisions
    is_question = is_named(extra, "question")
    # Every rater of a case has each of its parts, but only those notes or tags that they chose.
    is_whole = _raters_each(profile, rater, [*key, extra]) > 0.9 * _raters_each(profile, rater, key)
    is_many = profile.distinct(extra) > FEW_VALUES
    is_case = not is_question and (is_many or is_named(extra, "case_id", "model", "system"))
    if not is_question:
        yield [*case, extra], question, is_case and is_whole
    if not question:
        yield case, extra, is_question


def _raters_each(profile: Profile, rater: str, key: list[str]) -> float:
    """Returns the mean number of raters for a value of the key."""
    return profile.distinct(*key, rater) / max(profile.distinct(*key), 1)


def _holds_prompts(profile: Profile, case: str, name: str) -> bool:
    """Tells whether a column `question` holds each case's text, and not what raters were asked."""
    is_own = not profile.varies_within(case, name)
    return is_own and profile.distinct(name) >= FEW_VALUES


def repeated_share(profile: Profile, rater: str, key: list[str]) -> float:
    """Returns the share of rows that repeat another's rater and key."""
    names = list(dict.fromkeys([rater, *key]))
    return 1 - profile.distinct(*names) / max(profile.table.select(names).drop_nulls().height, 1)


def _case_id(view: View, rater: str) -> list[str]:
    """Returns the column that raters have in common and that best tells their rows apart."""
    profile, fields = view.profile, view.profile.fields
    if "case_id" in fields:
        return [fields["case_id"]]
    free = [
        name
        for name in profile.names
        if name != rater
        and field_named(name) in (None, "text", "question")
        and not is_named(name, "rater", "label", "labelled_at", "reasoning", "remark")
        and not profile.is_nested(name)
        and 2 * profile.table[name].count() > profile.table.height
    ]
    is_alone = profile.distinct(rater) == 1
    shared = [
        name for name in free if is_alone or profile.distinct(name, rater) > profile.distinct(name)
    ]
    ids = [name for name in shared if is_named(name, "case_id")]
    others = [name for name in shared if repeated_share(profile, rater, [name]) < 0.5]
    others = [n for n in others if not profile.is_numeric(n) or n in profile.names[:3]]
    if rater in (FILE, SHEET_COLUMN):
        others = [
            name
            for name in others
            if not profile.is_categorical(name) or not profile.repeats(rater, name)
        ]

    def rank(name: str) -> tuple[float, bool, bool]:
        # A row counter tells a rater's rows apart too, but the text is another in each file.
        is_index = bool(text) and profile.varies_within(name, text or name)
        repeated = repeated_share(profile, rater, [name])
        return round(repeated, 1) + is_index / 2, name not in ids, profile.is_prose(name)

    text, text_of_row = profile.longest_text(shared), profile.longest_text(free)
    if best := min([*ids, *others], key=rank, default=None):
        # Two conversations may have the same message, so a text alone is no id.
        parents = (
            n
            for n in ids
            if profile.distinct(n) < profile.distinct(best) < profile.distinct(n, best)
        )
        return [best] if best in ids else [*islice(parents, 1), best]
    # Rows whose ids or texts differ are different cases, wherever they stand.
    if own := [name for name in free if is_named(name, "case_id") or name == text_of_row]:
        return [max(own, key=profile.distinct)]
    return [ROW_NUMBER] if rater in (FILE, SHEET_COLUMN) else []


def completing(profile: Profile, rater: str, key: list[str]) -> Iterator[str]:
    """Yields the columns that tell a rater's rows on a case apart, and that raters share."""
    names = [n for n in profile.names if n not in (rater, *key)]
    for name in sorted(names, key=lambda name: not is_named(name, "question", "case_id")):
        if is_named(name, "label", "labelled_at", "effort") or field_named(name) == "role":
            continue
        left = repeated_share(profile, rater, [*key, name])
        is_apart = left <= min(MOST_REPEATED, repeated_share(profile, rater, key) / 2)
        is_full = profile.table[name].count() >= 0.99 * profile.table[key[0]].count()
        if is_apart and is_full and _raters_each(profile, rater, [*key, name]) > 1.2:
            yield name
