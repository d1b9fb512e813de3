"""Guesses the `[[sources]]` or `[[cases]]` entry for one group of files."""

from dataclasses import dataclass, field

import polars as pl

from agreement_core.config.sources import POSITION
from agreement_core.errors import RefusedFileError
from agreement_core.ingest.infer.columns import Profile, is_named
from agreement_core.ingest.infer.draft import Setting, Table
from agreement_core.ingest.infer.groups import Group
from agreement_core.ingest.mapping.likeness import FEW_VALUES, looks_like_prose
from agreement_core.ingest.mapping.times import read_times
from agreement_core.ingest.readers import Reader, reader_of
from agreement_core.ingest.readers.header import field_named
from agreement_core.ingest.readers.tables import stacked
from agreement_core.model.records import BOOKKEEPING, RESERVED, ROW_NUMBER

_FILE = "#file"
_ROWS_SAMPLED = 50_000  # of each file


@dataclass
class Guessed:
    """The entry for one group of files, which each guess adds to."""

    group: Group
    profile: Profile
    has_labels: bool = True  # false for a `[[cases]]` entry
    settings: list[Setting] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    answers: dict[str, str] = field(default_factory=dict)  # each question with its column
    names_raters: bool = True  # false for a table with one row per case

    @property
    def table(self) -> Table:
        group = self.group
        settings = [Setting("path", group.pattern)]
        settings += [Setting("exclude", group.excluded)] if group.excluded else []
        reading = group.reading.model_dump(include={"encoding", "sheet"}, exclude_defaults=True)
        settings += [Setting(key, value) for key, value in reading.items()]
        if renamed := {key: name for key, name in self.columns.items() if field_named(name) != key}:
            settings.append(Setting("columns", renamed, "by their names and values"))
        return Table("[[sources]]" if self.has_labels else "[[cases]]", settings + self.settings)


def guess_source(group: Group) -> Guessed:
    samples = [
        records.frame.head(_ROWS_SAMPLED).with_columns(pl.lit(str(path)).alias(_FILE))
        for path, records in group.files.items()
    ]
    table = stacked(samples)
    names = [n for n in table.columns if n not in (*RESERVED, _FILE) and BOOKKEEPING not in n]
    profile = Profile(table, names)
    guess = Guessed(group, profile)
    reader = reader_of(next(iter(group.files.values())))
    if reader.is_export:
        _guess_export(guess, profile, reader)
    else:
        _guess_table(guess, profile)
    return guess


def _guess_export(guess: Guessed, profile: Profile, reader: Reader) -> None:
    """Guesses what a tool's export leaves open: who its raters are, and which questions count."""
    guess.settings.append(Setting("format", reader.format, "by its shape"))
    if "rater" not in profile.names or (len(profile.values("rater")) == 1 < len(guess.group.files)):
        guess.settings.append(rater_from_path(guess.group))
    if not reader.questions_in_rows:
        answers = _answers(profile, "case_id", "rater", _unclaimed(guess, profile))
        titles = [name.removeprefix("data.") for name in answers]
        guess.settings.append(Setting("questions", titles, "raters differ on these"))
    elif "question" in profile.names:
        asked = profile.table.drop_nulls(["question", "label"]).partition_by("question")
        kept = [q["question"][0] for q in asked if not looks_like_prose({*q["label"]}, q.height)]
        if 0 < len(kept) < len(asked):
            guess.settings.append(Setting("questions", kept, "the others look like free text"))


def _guess_table(guess: Guessed, profile: Profile) -> None:
    """Reads a plain table as long, else as wide, else as attributes with no labels."""
    guess.columns = {key: name for name in profile.table.columns if (key := field_named(name))}
    case = guess.columns.get("case_id") or _case_id(profile)
    guess.columns["case_id"] = case or POSITION
    _guess_time(guess, profile)
    _guess_prompt(guess, profile, case)
    guess.names_raters = _guess_long(guess, profile, case)
    if not (guess.names_raters or _guess_wide(guess, profile)):
        guess.has_labels = False
        guess.columns = {
            key: guess.columns[key] for key in ("case_id", "text") if key in guess.columns
        }
        guess.settings.clear()
    if "text" not in guess.columns and (text := profile.longest_text(_unclaimed(guess, profile))):
        guess.columns["text"] = text


def _guess_prompt(guess: Guessed, profile: Profile, case: str | None) -> None:
    """Takes a column `question` as the case's text, if it holds prompts given to a model."""
    name = guess.columns.get("question")
    if name is None or case is None or "text" in guess.columns:
        return
    if len(profile.values(name)) >= FEW_VALUES and not profile.varies_within(case, name):
        guess.columns["text"] = guess.columns.pop("question")


def _unclaimed(guess: Guessed, profile: Profile) -> list[str]:
    """Returns the columns that no guess has given a meaning yet."""
    listed = [name for s in guess.settings if isinstance(s.value, list) for name in s.value]
    claimed = {*guess.columns.values(), *listed}
    return [name for name in profile.names if name not in claimed and not field_named(name)]


def _case_id(profile: Profile) -> str | None:
    """Returns the likeliest column of case ids, preferring ids that several raters share."""
    named = [name for name in profile.named("case_id") if not is_named(name, "rater")]
    if profile.named("rater"):
        named.sort(key=lambda name: (not profile.repeats(name), -len(profile.values(name))))
    else:
        named.sort(key=lambda name: -len(profile.values(name)))
    # With no telling name: the first column, unless it holds classes.
    first = profile.names[:1]
    unnamed = (name for name in first if len(profile.values(name)) > profile.table.height / 20)
    return named[0] if named else next((n for n in unnamed if not _holds_labels(profile, n)), None)


def _holds_labels(profile: Profile, name: str) -> bool:
    group = profile.alike(profile.names)
    return is_named(name, "rater") or (name in group and len(group) > 1)


def _guess_time(guess: Guessed, profile: Profile) -> None:
    own = [guess.columns["labelled_at"]] if "labelled_at" in guess.columns else []
    for name in own or profile.named("labelled_at"):
        cells = profile.table.select(ROW_NUMBER, labelled_at=name)
        try:
            if read_times(cells, None, None).at.count() < 0.9 * cells["labelled_at"].count():
                continue
        except RefusedFileError:
            why = 'no date shows the order; month first would be "%m/%d/%Y"'
            guess.settings.append(Setting("date_format", "%d/%m/%Y", why))
        guess.columns["labelled_at"] = name
        return


def _rater(guess: Guessed, profile: Profile, case: str) -> str | None:
    """Returns the column, or `_FILE`, that tells apart the rows of one case and question."""
    if "rater" in guess.columns:
        return guess.columns["rater"]
    asked = [case, *([guess.columns["question"]] if "question" in guess.columns else [])]
    if not profile.repeats(*asked):
        return None
    free = _unclaimed(guess, profile)
    named = (name for name in free if is_named(name, "rater"))
    parting = (n for n in (_FILE, *free) if profile.repeats(n) and not profile.repeats(*asked, n))
    return next(named, None) or next(parting, None)


def _guess_long(guess: Guessed, profile: Profile, case: str | None) -> bool:
    """Tries the layout with one row per rater and case. Returns whether it fits."""
    if case is None or (rater := _rater(guess, profile, case)) is None:
        return False
    free = _unclaimed(guess, profile)
    label = guess.columns.get("label")
    answers = [label] if label else _answers(profile, case, rater, [n for n in free if n != rater])
    if not answers:
        return False
    if rater == _FILE:
        guess.settings.append(rater_from_path(guess.group))
        names = [path.stem for path in guess.group.files]
    else:
        guess.columns["rater"] = rater
        names = profile.table[rater].drop_nulls().unique().sort().to_list()
    guess.roles = _roles(names)
    if rater != _FILE and is_named(rater, "model"):
        guess.roles = dict.fromkeys(names, "model")
    take_answers(guess, {"label": answers[0]} if len(answers) == 1 else {n: n for n in answers})
    return True


def take_answers(guess: Guessed, answers: dict[str, str]) -> None:
    """Sets `columns.label` or `questions` from `answers`, which has each question's column."""
    guess.answers = answers
    question, column = next(iter(answers.items()))
    if question == "label" and len(answers) == 1:
        guess.columns["label"] = column
    else:
        guess.settings.append(Setting("questions", [*answers.values()], "raters differ on these"))


def _roles(raters: list[str]) -> dict[str, str]:
    return {n: role for n in raters for role in ("model", "reference") if is_named(n, role)}


def _answers(profile: Profile, case: str, rater: str, names: list[str]) -> list[str]:
    """Returns the likely label columns: those that vary within a case and within a rater."""
    named = [name for name in names if is_named(name, "label")]
    usable = [
        n for n in names if profile.is_categorical(n) or (n in named and profile.is_numeric(n))
    ]
    usable = [name for name in usable if not is_named(name, "remark")]
    own = [name for name in usable if profile.varies_within(case, name)]
    if rater in profile.table:
        own = [name for name in own if profile.varies_within(rater, name)] or own
    # Beside a real answer, a column of numbers is more likely seconds spent or a confidence.
    likely = [
        name
        for name in own
        if name in named or not profile.is_numeric(name) or profile.is_graded(name)
    ]
    return likely or own or named[:1] or usable[-1:]


def _guess_wide(guess: Guessed, profile: Profile) -> bool:
    """Tries the layout with one column per rater. Returns whether it fits."""
    names = [name for name in _unclaimed(guess, profile) if not is_named(name, "derived")]
    raters = profile.alike(names)
    if len(raters) < 2:
        return False
    guess.settings.append(Setting("raters", raters, "one column each, with the same labels"))
    guess.roles, guess.answers = _roles(raters), {"label": raters[0]}
    return True


def rater_from_path(group: Group) -> Setting:
    """Returns the `set` that names raters by file, or by folder if the files share a name."""
    same_name = len({path.stem for path in group.files}) < len(group.files)
    part = "{folder}" if same_name else "{stem}"
    return Setting("set", {"rater": part}, "each file is one rater's")
