"""Proposes the one reading of a tool's export, and settles what the tool leaves open."""

from collections.abc import Iterator

import polars as pl

from agreement_core.checks.likeness import looks_like_prose
from agreement_core.ingest.infer.answers import find_answers
from agreement_core.ingest.infer.candidate import Candidate, Hints, Layout, Support
from agreement_core.ingest.infer.columns import FILE, Profile, is_moment
from agreement_core.ingest.infer.groups import View
from agreement_core.ingest.infer.names import is_named
from agreement_core.ingest.readers.header import field_named


def propose_export(view: View, hints: Hints) -> Iterator[Candidate]:
    """Yields a tool's export, with what it leaves open: who its raters are, and its questions."""
    profile = view.profile
    found = Candidate(Hints(Layout.EXPORT), f"exported from {view.reader.format}", Support.NAMES)
    found.settings["format"] = view.reader.format
    raters = profile.values("rater") if "rater" in profile.names else frozenset()
    are_sessions = any(map(is_moment, raters))
    if not raters or (len(view.group.paths) > 1 and (len(raters) == 1 or are_sessions)):
        found.settings |= view.rater_from_path
    elif are_sessions:
        found.doubt = "its raters are named by times, so they may be one person's sittings"
    if not view.reader.questions_in_rows and "case_id" in profile.names:
        free = [name for name in profile.names if not field_named(name)]
        rater = FILE if "set" in found.settings else "rater"
        answers, found.left_out = find_answers(profile, ["case_id"], rater, free, is_in_order=False)
        found.used = list(hints.labels) or answers
        found.settings["questions"] = [name.removeprefix("data.") for name in found.used]
    elif {"question", "label"} <= {*profile.names}:
        asked = profile.table.drop_nulls(["question", "label"]).partition_by("question")
        found.left_out = {q["question"][0]: why for q in asked if (why := _no_question(q))}
        kept = [q["question"][0] for q in asked if q["question"][0] not in found.left_out]
        if hints.labels or (kept and found.left_out):
            found.settings["questions"] = list(hints.labels) or kept
        elif not kept:
            found.left_out = {}  # mapping refuses the file, and says why
    yield found


def _no_question(rows: pl.DataFrame) -> str | None:
    """Returns why what a tool lists as a question is none, if so."""
    if looks_like_prose({*rows["label"]}, rows.height):
        return "free text"
    name = rows["question"][0]
    if is_named(name, "remark") and not is_named(name, "label"):
        return "remarks"
    return "personal details" if Profile(rows, ["label"]).is_personal("label") else None
