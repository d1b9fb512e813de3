"""Recognises a table with one row per case as one rater's labels, by comparing it with others."""

from agreement_core.config.sources import POSITION
from agreement_core.ingest.infer.answers import take_answers
from agreement_core.ingest.infer.candidate import Candidate, Hints, Layout, Support
from agreement_core.ingest.infer.choice import Choice, add_time_and_text
from agreement_core.ingest.infer.evidence import try_out
from agreement_core.ingest.infer.ids import case_of_rows
from agreement_core.ingest.infer.names import is_models_file, is_named
from agreement_core.support.normalize import fold

Answers = dict[str, str]  # each question with its column

_MOST_PAIRED = 50


class _Table:
    """A group of plain tables, as far as pairing it with another needs."""

    def __init__(self, choice: Choice) -> None:
        self.choice, self.profile = choice, choice.group.view.profile
        self.case = case_of_rows(self.profile, [], choice.hints)

    @property
    def kept(self) -> Candidate | None:
        return self.choice.kept.candidate if self.choice.kept else None

    @property
    def answers(self) -> Answers:
        return self.kept.answers if self.kept else {}

    @property
    def names_raters(self) -> bool:
        """Whether the header, or an earlier pairing, has settled whose labels these are."""
        if self.kept is None:
            return False
        return self.kept.hints.layout is not Layout.WIDE or self.kept.support is Support.NAMES

    @property
    def is_lone(self) -> bool:
        """Whether it is one file with a row per case, which may be a single rater's."""
        if self.names_raters or len(self.choice.group.paths) > 1 or self.case == POSITION:
            return False
        return not self.profile.repeats(*([self.case] if isinstance(self.case, str) else self.case))

    @property
    def is_machine_written(self) -> bool:
        is_json = ".json" in self.choice.group.paths[0].name.lower()
        return is_json or bool(self.profile.named("reasoning"))

    @property
    def model_column(self) -> str | None:
        """The column that names the judge. Beside `judge_model`, `model` is the one judged."""
        names = (n for n in self.profile.named("model") if len(self.profile.values(n)) == 1)
        return min(names, key=lambda name: fold(name) == "model", default=None)

    @property
    def role(self) -> str | None:
        """`reference` or `model`, if the file's name or a judge's columns suggest it."""
        if self.names_raters:
            return self.kept.role if self.kept else None
        path, has_reasoning = self.choice.group.paths[0], bool(self.profile.named("reasoning"))
        if is_named(path.stem, "reference"):
            return "reference"
        explains = self.model_column and has_reasoning
        return "model" if explains or is_models_file(path, has_reasoning) else None

    @property
    def possible_answers(self) -> list[str]:
        fields = self.kept.columns if self.kept else {}
        taken = [self.case, *(name for key, name in fields.items() if key != "label")]
        return [n for n in self.profile.names if n not in taken and self.profile.could_be_labels(n)]


def pair_up(choices: list[Choice]) -> None:
    """Keeps, as one rater's labels, each table that answers the same questions as another file.

    These are a judge's output, a reference, and people's files whose headers differ. Beside a
    table of several raters, a file with no sign of a role stays a `[[cases]]` entry, because its
    column of the same classes could also be something that a customer chose.
    """
    if len(choices) < 2:
        return
    tables = [_Table(choice) for choice in choices if not choice.group.view.reader.is_export]
    people = [t for t in tables if t.role is None and (t.answers or t.is_lone)]
    are_named = any(t.kept and t.kept.hints.layout is not Layout.FILES for t in tables)
    for table in [table for table in tables if table.is_lone][:_MOST_PAIRED]:
        if table.names_raters or (table.role is None and are_named):
            continue
        others = (other for other in people if other is not table)
        for other in sorted(others, key=lambda other: other.kept is None):
            if _join(table, other):
                break


def holds_attributes(choice: Choice) -> Candidate | None:
    """Returns the `[[cases]]` entry for files with a row per case and no sign of raters."""
    view = choice.group.view
    case = case_of_rows(view.profile, [], choice.hints)
    ids = [case] if isinstance(case, str) else case
    has_raters = any(found.support is Support.NAMES for found in choice.candidates)
    if (
        case == POSITION
        or view.profile.repeats(*ids)
        or (has_raters and not choice.group.paths[1:])
    ):
        return None
    if view.reader.is_export or view.profile.named("one_rater"):
        return None
    found = Candidate(Hints(), "attributes of the cases", Support.VALUES, {"case_id": case})
    add_time_and_text(view.profile, found)
    found.columns.pop("labelled_at", None)
    found.settings = dict(view.reading)
    return found


def _join(table: _Table, other: _Table) -> bool:
    """Makes both files sources if they answer the same questions. Returns whether they do."""
    if table.kept and not other.names_raters and not table.is_machine_written:
        return False  # two sheets with a column for each rater, one of them called `final`
    same = {
        b: a
        for a in table.possible_answers
        for b in other.possible_answers
        if fold(a) == fold(b) and table.profile.shares_values(a, other.profile, b)
    }
    # Columns that looked like raters are questions, if the other file has them too.
    if other.names_raters or (other.kept and other.answers["label"] not in same):
        answers = {q: same[column] for q, column in other.answers.items() if column in same}
        if not answers and "label" in other.answers and not table.kept:
            answers = _alike(table, other, [other.answers["label"]])[0]
    else:
        answers, their_answers = _shared_answers(table, other, same)
        if answers:
            _as_one_raters(other, their_answers)
    if answers:
        _as_one_raters(table, answers)
    return bool(answers)


def _shared_answers(table: _Table, other: _Table, same: Answers) -> tuple[Answers, Answers]:
    """Returns each file's label columns: those named like labels, and those where they differ."""
    differing = [b for b, a in same.items() if _differ(table, a, other, b)]
    names = [
        b for b in same if b in differing or is_named(b, "label") or other.profile.is_graded(b)
    ]
    if not names:
        theirs = [name for name in other.possible_answers if name not in same]
        return _alike(table, other, theirs)
    if len(names) == 1:
        return {"label": same[names[0]]}, {"label": names[0]}
    return {b: same[b] for b in names}, {b: b for b in names}


def _differ(table: _Table, ours: str, other: _Table, theirs: str) -> bool:
    """Tells whether two files ever give one case different values, as an attribute never has."""
    if not (isinstance(table.case, str) and isinstance(other.case, str)):
        return True
    both = table.profile.table.select(case=table.case, a=ours).join(
        other.profile.table.select(case=other.case, b=theirs), on="case"
    )
    return not is_named(ours, "effort", "model") and bool((both["a"] != both["b"]).any())


def _alike(table: _Table, other: _Table, theirs: list[str]) -> tuple[Answers, Answers]:
    """Returns a column of each file as `label`, if two share their values under any names."""
    for a in sorted(table.possible_answers, key=lambda name: not is_named(name, "label")):
        for b in sorted(theirs, key=lambda name: not is_named(name, "label")):
            if table.profile.shares_values(a, other.profile, b):
                return {"label": a}, {"label": b}
    return {}, {}


def _as_one_raters(table: _Table, answers: Answers) -> None:
    """Keeps the reading in which a file holds one rater's labels."""
    group, role = table.choice.group, table.role
    meaning = f"one rater's labels, in {', '.join(answers.values())}"
    found = Candidate(Hints(Layout.FILES), meaning, Support.NAMES, {"case_id": table.case})
    found.role, found.settings = role, dict(group.reading)
    if (column := table.model_column) and role == "model":
        found.columns["rater"] = column
    else:
        found.settings |= group.view.rater_from_path
    take_answers(found, answers)
    add_time_and_text(table.profile, found)
    trial = try_out(group, found, is_alone=False)
    table.choice.kept = trial if trial.is_readable else table.choice.kept
