"""Recognises a table with one row per case as one rater's labels, by comparing it with others."""

from agreement_core.config.sources import POSITION
from agreement_core.ingest.infer.columns import is_named
from agreement_core.ingest.infer.sources import Guessed, rater_from_path, take_answers
from agreement_core.support.normalize import fold

Answers = dict[str, str]  # each question with its column

_MOST_PAIRED = 50


def pair_up(guesses: list[Guessed]) -> None:
    """Turns into sources the tables that answer the same questions as another file.

    These are a judge's output, a reference, and people's files whose headers differ. Beside a
    table of several raters, a file with no sign of a role stays a `[[cases]]` entry, because its
    column of the same classes could also be something that a customer chose.
    """
    lone = [g for g in guesses if not g.names_raters and g.columns["case_id"] != POSITION]
    tables = [g for g in guesses if g.answers or g.columns.get("case_id", POSITION) != POSITION]
    people = [guess for guess in tables if _role(guess) is None]
    has_labels = any(guess.has_labels for guess in guesses)
    for guess in lone[:_MOST_PAIRED]:
        if guess.names_raters or (_role(guess) is None and has_labels):
            continue
        others = (other for other in people if other is not guess)
        for other in sorted(others, key=lambda other: not other.has_labels):
            if _join(guess, other):
                break


def _role(guess: Guessed) -> str | None:
    """Returns `reference` or `model` if the file's name, or a judge's columns, suggest it."""
    if guess.names_raters:
        return None
    stem = next(iter(guess.group.files)).stem
    if is_named(stem, "reference"):
        return "reference"
    # A file called `judge1.csv` is as often a person's.
    is_judge = "judge" in fold(stem) and _is_machine_written(guess)
    explains = _model_column(guess) and guess.profile.named("reasoning")
    return "model" if is_judge or explains or is_named(stem, "model") else None


def _model_column(guess: Guessed) -> str | None:
    """Returns the column that names the judge. Beside `judge_model`, `model` is the one judged."""
    names = (name for name in guess.profile.named("model") if len(guess.profile.values(name)) == 1)
    return min(names, key=lambda name: fold(name) == "model", default=None)


def _join(guess: Guessed, other: Guessed) -> bool:
    """Makes both files sources if they answer the same questions. Returns whether they do."""
    if guess.has_labels and not other.names_raters and not _is_machine_written(guess):
        return False  # two sheets with a column for each rater, one of them called `final`
    same = {
        b: a
        for a in _candidates(guess)
        for b in _candidates(other)
        if fold(a) == fold(b) and guess.profile.shares_values(a, other.profile, b)
    }
    # Columns that looked like raters are questions, if the other file has them too.
    is_settled = other.names_raters or (other.has_labels and other.answers["label"] not in same)
    if is_settled:
        answers = {q: same[column] for q, column in other.answers.items() if column in same}
        if not answers and "label" in other.answers and not guess.has_labels:
            answers = _alike(guess, other, [other.answers["label"]])[0]
    else:
        answers, their_answers = _shared_answers(guess, other, same)
        if answers:
            _as_one_raters(other, their_answers)
    if answers:
        _as_one_raters(guess, answers)
    return bool(answers)


def _is_machine_written(guess: Guessed) -> bool:
    return ".json" in guess.group.pattern.lower() or bool(guess.profile.named("reasoning"))


def _shared_answers(guess: Guessed, other: Guessed, same: Answers) -> tuple[Answers, Answers]:
    """Returns each file's label columns. Both may carry attributes, so label-like names win."""
    telling = [b for b in same if is_named(b, "label") or other.profile.is_graded(b)]
    if not telling:
        alike = _alike(guess, other, other.profile.named("label") if same else _candidates(other))
        if alike[0] or not same:
            return alike
    names = telling or list(same)
    if len(names) == 1:
        return {"label": same[names[0]]}, {"label": names[0]}
    return {b: same[b] for b in names}, {b: b for b in names}


def _candidates(guess: Guessed) -> list[str]:
    taken = {name for key, name in guess.columns.items() if key != "label"}
    return [name for name in guess.profile.names if name not in taken]


def _alike(guess: Guessed, other: Guessed, theirs: list[str]) -> tuple[Answers, Answers]:
    """Returns a column of each file as `label`, if two share their values under any names."""
    for a in sorted(_candidates(guess), key=lambda name: not is_named(name, "label")):
        for b in sorted(theirs, key=lambda name: not is_named(name, "label")):
            if guess.profile.shares_values(a, other.profile, b):
                return {"label": a}, {"label": b}
    return {}, {}


def _as_one_raters(guess: Guessed, answers: Answers) -> None:
    """Rewrites a guess as a source in which each file holds one rater's labels."""
    role, column = _role(guess), _model_column(guess)
    guess.settings = [setting for setting in guess.settings if setting.key != "raters"]
    guess.has_labels = guess.names_raters = True
    names = [path.stem for path in guess.group.files]
    if column and role == "model":
        guess.columns["rater"] = column
        names = [guess.profile.table[column].drop_nulls()[0]]
    elif "rater" not in guess.columns:
        guess.settings.append(rater_from_path(guess.group))
    guess.roles = dict.fromkeys(names, role) if role else {}
    take_answers(guess, answers)
