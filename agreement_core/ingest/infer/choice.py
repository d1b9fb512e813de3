"""Keeps the one candidate that the evidence supports, or words the choice for the user."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from agreement_core.checks.likeness import FEW_VALUES
from agreement_core.errors import NoInputError, UsageError, nearest
from agreement_core.ingest.infer.candidate import Candidate, Hints, Layout, Support, listed
from agreement_core.ingest.infer.columns import FILE, Profile
from agreement_core.ingest.infer.draft import Settings
from agreement_core.ingest.infer.evidence import NO_OVERLAP, Trial, try_out
from agreement_core.ingest.infer.exports import propose_export
from agreement_core.ingest.infer.groups import Group, View
from agreement_core.ingest.infer.long import propose_long
from agreement_core.ingest.infer.names import is_named
from agreement_core.ingest.infer.wide import propose_wide
from agreement_core.ingest.mapping.times import AmbiguousTimeError, read_times
from agreement_core.ingest.readers.header import field_named
from agreement_core.model.labels import ROLE
from agreement_core.model.records import ROW_NUMBER

_MOST_COLUMNS_SHOWN = 25
_MOST_TRIED = 8


@dataclass
class Choice:
    """What became of one group of files."""

    group: Group
    hints: Hints
    is_alone: bool
    candidates: list[Candidate]
    kept: Trial | None = None

    def question(self) -> NoInputError:
        """Returns the error that shows the columns, and each reading with its options."""
        trials = [try_out(self.group, c, self.is_alone) for c in self.candidates[:_MOST_TRIED]]
        trials = [t for t in trials if t.candidate.support or t.doubt is None] or trials[:2]
        trials.sort(key=lambda trial: trial.doubt is not None)
        fitting = sum(trial.doubt is None for trial in trials)
        cause = "more than one layout fits" if fitting > 1 else "no layout clearly fits"
        lines = [f"{self.group.title}: {cause}, so no config was written.", "", "The columns:"]
        lines += _columns(self.group.view.profile)
        lines += ["", "Run `init` again with the options of the right layout:"] if trials else []
        for trial in trials:
            lines += [f"  {trial.candidate.hints}", f"      {trial.candidate.meaning}"]
            lines += [f"      but {trial.doubt}"] if trial.doubt else []
        lines += [
            "",
            "To name the columns yourself, use --case, --rater and --label. Repeat --rater for a "
            "column per rater. If each file is one rater's, give all the files together.",
        ]
        return NoInputError("\n".join(lines))


def choose(group: Group, hints: Hints, is_alone: bool) -> Choice:
    """Tries a group's candidates from the best supported down, and keeps one if only it fits."""
    views = list(group.views())
    hints = _applying(hints, views, is_alone)
    candidates = sorted(_candidates(views, hints), key=lambda found: -found.support)
    if picked := [found for found in candidates if _is_picked(found, hints)]:
        trials = [try_out(group, found, is_alone) for found in picked]
        readable = [trial for trial in trials if trial.is_readable]
        fitting = [trial for trial in readable if trial.doubt is None] or readable
        best = [
            trial for trial in fitting if trial.candidate.support == fitting[0].candidate.support
        ]
        is_settled = len(best) == 1 or (hints.layout and hints.case and best)
        return Choice(group, hints, is_alone, picked, best[0] if is_settled else None)
    choice = Choice(group, hints, is_alone, candidates)
    if hints.is_decisive and is_alone:
        return choice
    for support in (Support.NAMES, Support.VALUES):
        trials = [try_out(group, c, is_alone) for c in candidates if c.support is support]
        if len(fitting := [trial for trial in trials if trial.doubt is None]) == 1:
            choice.kept = fitting[0]
        # If the header plainly says one thing and the values another, a weaker guess is no way out.
        if fitting or any(trial.doubt != NO_OVERLAP for trial in trials):
            break
    return choice


def _applying(hints: Hints, views: list[View], is_alone: bool) -> Hints:
    """Returns the hints if these files have the columns that they name, or else none."""
    names = [name for view in views for name in view.profile.table.columns]
    if views[0].reader.is_export and "question" in names:
        names += views[0].profile.table["question"].drop_nulls().unique().to_list()
    if not (absent := [name for name in hints.columns if name not in names]):
        return hints
    if is_alone:
        hint = nearest(absent[0], views[0].profile.names)
        raise UsageError(f"{views[0].group.title} has no column '{absent[0]}'. {hint}")
    return Hints()


def _candidates(views: list[View], hints: Hints) -> Iterator[Candidate]:
    for view in views:
        if view.reader.is_export:
            yield from propose_export(view, hints)
        elif all(name in view.profile.table for name in hints.columns):
            found = [] if view.reading.get("header_rows") == 2 else [*propose_long(view, hints)]
            found += [] if "explode" in view.reading else propose_wide(view, hints)
            for candidate in found:
                candidate.settings = view.reading | candidate.settings
                votes = [name for name in candidate.used if view.profile.lists_votes(name)]
                if votes and candidate.hints.layout is not Layout.VOTES:
                    candidate.doubt = (
                        f"cells of {votes[0]} repeat labels, so they hold several answers"
                    )
                if not _opens_lists_in_vain(view, candidate):
                    add_time_and_text(view.profile, candidate)
                    _ignore_other_roles(view.profile, candidate)
                    yield candidate
                    yield from _file_per_question(view, candidate)


def _set(found: Candidate, **constants: str) -> Settings:
    """Returns a candidate's settings with more constants in its `set`."""
    earlier = found.settings.get("set", {})
    assert isinstance(earlier, dict)
    return found.settings | {"set": earlier | constants}


def _ignore_other_roles(profile: Profile, found: Candidate) -> None:
    """Keeps a column `role` that means something else from being read as the labels' role."""
    if (name := profile.fields.get("role")) and profile.values(name).isdisjoint(ROLE.categories):
        found.settings = _set(found, role="independent")


def _file_per_question(view: View, found: Candidate) -> Iterator[Candidate]:
    """Yields the reading in which each file is a question, if the files have the same cases."""
    case, profile, paths = found.columns.get("case_id"), view.profile, view.group.sample
    is_one_question = list(found.answers) == ["label"] and "question" not in found.columns
    if not (paths[1:] and is_one_question and found.hints.layout in (Layout.LONG, Layout.WIDE)):
        return
    if isinstance(case, str) and case in profile.table and profile.varies_within(case, FILE):
        are_questions = all(is_named(path.stem, "aspect") for path in paths)
        yield replace(
            found,
            hints=replace(found.hints, layout=Layout.QUESTION_FILES),
            meaning=f"{found.meaning}; each file is a question",
            support=found.support if are_questions else Support.NONE,
            settings=_set(found, question="{stem}"),
        )


def _opens_lists_in_vain(view: View, candidate: Candidate) -> bool:
    """Tells whether a candidate takes lists apart, but reads no label from them."""
    lists = view.exploded
    return bool(lists) and not any(name.startswith(tuple(lists)) for name in candidate.used)


def _is_picked(found: Candidate, hints: Hints) -> bool:
    if hints.layout:
        return found.hints.layout is hints.layout
    return bool(hints.raters) and found.hints.layout in (Layout.LONG, Layout.WIDE, Layout.SURVEY)


def add_time_and_text(profile: Profile, found: Candidate) -> None:
    """Adds the columns of the time and of the case's text, which no layout depends on."""
    taken = {
        *found.used,
        *(n for v in found.columns.values() for n in ([v] if isinstance(v, str) else v)),
    }
    free = [name for name in profile.names if name not in taken]
    fields, case = profile.fields, found.columns.get("case_id")
    times = [fields["labelled_at"]] if "labelled_at" in fields else profile.named("labelled_at")
    for name in (name for name in times if name in free):
        # A date that is the same in every rater's row, but not for every case, is the text's own.
        is_of_case = (
            name != fields.get("labelled_at")
            and isinstance(case, str)
            and case in profile.table
            and profile.repeats(case)
            and profile.distinct(name) > profile.distinct(case) / 2
            and not profile.varies_within(case, name)
        )
        if not is_of_case and _add_time(profile, found, name):
            break
    if case is None or "text" in fields:
        return
    prompt = fields.get("question", "")
    if prompt in free and profile.distinct(prompt) >= FEW_VALUES:
        found.columns["text"] = prompt
    elif text := profile.longest_text(
        [n for n in free if not field_named(n) and n not in found.left_out]
    ):
        found.columns["text"] = text


def _add_time(profile: Profile, found: Candidate, name: str) -> bool:
    """Takes a column as `labelled_at` if it holds times. Returns whether it does."""
    cells = profile.table.select(ROW_NUMBER, labelled_at=name)
    try:
        if read_times(cells, None, None).at.count() < 0.9 * cells["labelled_at"].count():
            return False
    except AmbiguousTimeError as error:
        found.settings["date_format"] = error.formats[0]
    found.columns["labelled_at"] = name
    return True


def _columns(profile: Profile) -> list[str]:
    """Describes each column in a line. Only short values that repeat are quoted."""
    names = profile.names[:_MOST_COLUMNS_SHOWN]
    width = max((len(listed([name])) for name in names), default=0)
    lines = []
    for name in names:
        values = profile.table[name].drop_nulls().unique(maintain_order=True)
        is_shown = profile.could_be_labels(name) and profile.is_categorical(name)
        some = f": {listed(values.to_list(), 4)}" if is_shown else ""
        kind = "number" if profile.is_numeric(name) else "value"
        count = f"{len(values):,} {kind}{'s' * (len(values) != 1)}"
        lines.append(f"  {listed([name]):{width}}  {count}{some}")
    more = len(profile.names) - len(names)
    return [*lines, f"  and {more:,} more"] if more else lines
