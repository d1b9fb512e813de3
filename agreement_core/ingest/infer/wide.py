"""Proposes layouts in which a row holds several labels: of one case, or of one respondent."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations

import polars as pl

from agreement_core.config.sources import POSITION
from agreement_core.ingest.infer.candidate import Candidate, Hints, Layout, Support, listed
from agreement_core.ingest.infer.columns import ABOVE_CHANCE, Profile, consistency
from agreement_core.ingest.infer.draft import Settings
from agreement_core.ingest.infer.groups import View
from agreement_core.ingest.infer.ids import case_of_rows
from agreement_core.ingest.infer.names import common_start, is_named, numbered_rater, stem_of
from agreement_core.ingest.infer.votes import vote_counts, vote_lists
from agreement_core.ingest.readers.header import field_named, written_name
from agreement_core.model.records import ROW_NUMBER

Grid = dict[str, tuple[str, str, str]]  # each column's left part, separator and right part

_SEPARATOR = re.compile(r" / |[ _.:-]+|(?<=[^\W\d_])(?=\d)")
_FORM_GRID = re.compile(r"(.+) \[.+\]", re.DOTALL)  # Google Forms: `question [row]`
_LONGEST_NAME = 40  # a longer one is a question in words, any of which it may hold
_FEWEST_ROWS = 20  # for a coincidence among columns to mean anything


def _label_columns(profile: Profile) -> list[str]:
    """Returns the columns that could each hold a rater's or a case's labels."""
    names, possible = [], list(filter(profile.could_be_labels, profile.names))
    people = [name for name in possible if is_named(written_name(name), "rater")]
    has_label = any(is_named(name, "label") for name in profile.names)
    for name in possible:
        title = written_name(name)
        is_index = name == profile.names[0] and profile.is_serial(name)
        is_other = is_named(title, "rater", "case_id", "labelled_at", "respondent")
        is_other |= is_index and not is_named(name, "one_rater")
        is_other |= len(name) <= _LONGEST_NAME and is_named(title, "effort")
        # `expert` and `judge` hold labels, and not raters' names, if they agree with each other.
        others = [other for other in people if other != name] * (name in people)
        holds_labels = not has_label and any(_may_be_a_rater(profile, name, o) for o in others)
        if holds_labels or (field_named(name) in (None, "label") and not is_other):
            names.append(name)
    return names


def propose_wide(view: View, hints: Hints) -> Iterator[Candidate]:
    """Yields the readings of a table in which several columns hold the same kind of labels."""
    profile = view.profile
    names = [name for name in _label_columns(profile) if name not in hints.case]
    if "header_rows" in view.reading and not view.reading["header_rows"]:
        names = [
            n for n in profile.names if profile.could_be_labels(n) and not profile.is_serial(n)
        ]
    slots = _never_equal(profile, names)
    plain = [
        n
        for n in names
        if n not in slots and (len(n) > _LONGEST_NAME or not is_named(n, "derived"))
    ]
    grid = _grid(plain)
    yield from _rater_and_question(view, hints, grid)
    if view.reading.get("header_rows") != 2:
        has_slots = any(is_named(name, "one_rater") for name in slots)
        yield from _column_per_rater(profile, hints, plain, bool(grid), has_slots)
        yield from _row_per_rater(profile, hints, profile.alike(plain), plain)
        yield from vote_counts(profile, hints, names)
        yield from vote_lists(profile, hints)


def _never_equal(profile: Profile, names: list[str]) -> list[str]:
    """Returns columns such as `worker_1` and `worker_2` that differ in every row.

    They say who labelled the row or what was compared, and hold no labels.
    """
    families = defaultdict(list)
    for name in names:
        if not profile.is_numeric(name) or is_named(name, "one_rater"):
            families[stem_of(name)].append(name)
    stems = Counter(map(stem_of, names))
    if profile.table.height < _FEWEST_ROWS or sum(n > 1 for n in stems.values()) < 2:
        return []
    return [
        name
        for family in families.values()
        if len(family) > 1 and not (profile.is_numeric(family[0]) and profile.is_key(family[0]))
        if profile.values(family[0]) & profile.values(family[1])
        if not any((a == b).any() for a, b in combinations(profile.table[family[:5]], 2))
        for name in family
    ]


def _column_per_rater(
    profile: Profile, hints: Hints, names: list[str], is_grid: bool, has_slots: bool
) -> Iterator[Candidate]:
    named = [name for name in names if is_named(name, "one_rater", "rater")]
    alike = profile.alike(names)
    if len(named) > 1:
        like = [n for n in names if n not in named and profile.shares_values(n, profile, named[0])]
        raters = [
            n for n in names if n in named or (n in like and is_named(n, "model", "reference"))
        ]
    else:
        # Beside raters with names of their own, a column `label` is what came of their labels.
        raters = [name for name in alike if field_named(name) != "label" or len(alike) < 3]
    if len(hints.raters) > 1:
        raters = list(hints.raters)
    elif len(raters) < 2 or hints.raters:
        return
    found = Candidate(
        Hints(Layout.WIDE),
        f"each row is a case, and the raters are the columns {listed(raters)}",
        Support.NAMES if len(named) > 1 else Support.VALUES,
        {"case_id": case_of_rows(profile, raters, hints)},
        {"label_columns": raters, "anonymous": True} if has_slots else {"raters": raters},
        answers={"label": raters[0]},
        used=raters,
        left_out={
            n: "like the raters' columns, but not named as one" for n in alike if n not in raters
        },
    )
    rest = profile.alike([name for name in names if name not in (*raters, *alike)])
    found.left_out |= dict.fromkeys(rest if len(rest) > 1 else [], "maybe another question")
    people = {numbered_rater(written_name(name) or name) for name in raters}
    if is_grid or len(people) < len(raters):
        found.doubt = "the header seems to name questions or rounds as well as raters"
    elif len(named) < 2:
        found.doubt = _not_raters(profile, raters)
    elif others := [n for n in alike if n not in raters and _may_be_a_rater(profile, n, named[0])]:
        found.doubt = f"{listed(others)} may be raters too. If so, name every rater with --rater"
    yield found


def _may_be_a_rater(profile: Profile, name: str, rater: str) -> bool:
    """Tells whether a column with no telling name goes with a rater's labels as another's would."""
    if is_named(name, "label", "aspect") or not profile.shares_values(name, profile, rater):
        return False
    rows = pl.concat([profile.table[ROW_NUMBER]] * 2)
    agreement = consistency(rows, pl.concat([profile.table[name], profile.table[rater]]))
    return (agreement or 0) > ABOVE_CHANCE


def _not_raters(profile: Profile, names: list[str]) -> str | None:
    """Returns why columns with alike values, but without raters' names, may be something else."""
    if respondent := _respondent(profile, names):
        return f"{respondent} suggests that each row is a rater"
    if 2 * sum(is_named(name, "one_case") or len(name.split()) > 4 for name in names) > len(names):
        return "those columns are named like cases or questions"
    if len(names) > profile.table.height:
        return "that would be more raters than cases"
    people = [name for name in names if not is_named(name, "model", "reference")]
    if all(is_named(name, "system") for name in people):
        return "those columns are named like systems, which may have been judged themselves"
    is_family = len({*map(stem_of, people)}) == 1
    aspects = [name for name in people if is_named(name, "aspect")]
    if 2 * len(aspects) >= len(names) and not (is_family and is_named(people[0], "label")):
        return "those columns are named like questions that one rater answered"
    is_telling = is_family or all(is_named(name, "label") for name in names)
    if (
        not is_telling
        and not all(map(profile.is_categorical, names))
        and not all(map(profile.is_graded, names))
    ):
        return "nothing says that those columns measure the same thing"
    if any(profile.repeats(name) for name in profile.named("rater")):
        return f"the column {profile.named('rater')[0]} names raters too"
    return None


def _grid(names: list[str]) -> Grid:
    """Returns the columns whose names join one of several left parts to one of several right."""
    splits = [
        (name, name[: at.start()], at[0], name[at.end() :])
        for name in names[:500]
        for at in _SEPARATOR.finditer(name)
        if at.start() > 0 and at.end() < len(name) and written_name(name) == name
    ]
    lefts: dict[str, set[str]] = defaultdict(set)
    for _, left, _, right in splits:
        lefts[right].add(left)
    best: Grid = {}
    for wanted in dict.fromkeys(frozenset(found) for found in lefts.values() if len(found) > 1):
        rights = {right for right, found in lefts.items() if len(found & wanted) > 1}
        grid = {
            n: (left, by, right)
            for n, left, by, right in splits
            if left in wanted and right in rights
        }
        if len(rights) > 1 and len(grid) > len(best):
            best = grid
    return best


def _rater_and_question(view: View, hints: Hints, grid: Grid) -> Iterator[Candidate]:
    """Yields both readings of a header such as `ann_tone`: with the rater first, and last."""
    if not grid or hints.raters:
        return
    profile = view.profile
    sides = [list(dict.fromkeys(parts[at] for parts in grid.values())) for at in (0, 2)]
    are_raters = [
        all(is_named(n, "one_rater", "model", "reference") for n in side) for side in sides
    ]
    for at, layout in enumerate((Layout.RATER_QUESTION, Layout.QUESTION_RATER)):
        raters, questions = sides[at], sides[1 - at]
        support = Support.NAMES if are_raters[at] else Support.VALUES
        are_others = all(is_named(name, "aspect", "label", "system", "model") for name in raters)
        if are_others or are_raters[1 - at] > are_raters[at] or _respondent(profile, [*grid]):
            support = Support.NONE
        found = Candidate(
            Hints(layout),
            f"the header joins the raters {listed(raters)} with the questions {listed(questions)}",
            support,
            {"case_id": case_of_rows(profile, [*grid], hints)},
            parts=_grid_patterns(profile, grid, rater_first=at == 0),
            used=[*grid],
        )
        for name in _label_columns(profile):
            if name not in grid and any(len(rater) > 1 and rater in name for rater in raters):
                found.left_out[name] = "no other rater has this question"
        yield found


def _grid_patterns(profile: Profile, grid: Grid, rater_first: bool) -> list[Settings]:
    """Returns one pattern for all the columns of a grid, or else an entry for each question."""
    (by, *other_separators) = {parts[1] for parts in grid.values()}
    if by and not other_separators and not any(by in left for left, _, _ in grid.values()):
        first, last = ("rater", "question") if rater_first else ("question", "rater")
        return [_matching(profile, f"{{{first}}}{by}{{{last}}}", [*grid])]
    asked = defaultdict(list)
    for name, (left, by, right) in grid.items():
        pattern = f"{{rater}}{by}{right}" if rater_first else f"{left}{by}{{rater}}"
        asked[right if rater_first else left, pattern].append(name)
    return [
        _matching(profile, pattern, names) | {"set": {"question": question}}
        for (question, pattern), names in asked.items()
    ]


def _matching(profile: Profile, pattern: str, wanted: list[str]) -> Settings:
    """Returns `label_columns`, with `skip_columns` for what else the pattern would match."""
    regex = re.compile(".+".join(map(re.escape, re.split(r"\{\w+\}", pattern))), re.I | re.S)
    others = [n for n in profile.table.columns if regex.fullmatch(n) and n not in wanted]
    skipped = [name for name in others if not name.startswith("#") and not field_named(name)]
    return {"label_columns": pattern} | ({"skip_columns": skipped} if skipped else {})


def _respondent(profile: Profile, labels: list[str]) -> str | None:
    """Returns the column that gives each row a rater of its own, as a survey's export has."""
    named = (*profile.named("rater"), *profile.named("respondent"))
    found = [name for name in named if name not in labels and profile.is_key(name)]
    if len(found) == 1 and is_named(found[0], "case_id", "labelled_at") and len(labels) < 5:
        return None  # a sheet of cases may have a record id or a timestamp too
    return min(found, key=lambda name: is_named(name, "labelled_at"), default=None)


def _row_per_rater(
    profile: Profile, hints: Hints, cases: list[str], names: list[str]
) -> Iterator[Candidate]:
    if len(cases) < 3 or len(hints.raters) > 1:
        return
    respondent = _respondent(profile, cases)
    ids = [name for name in profile.names if name not in cases and profile.is_key(name)]
    rater = next(iter([*hints.raters, *filter(None, [respondent]), *ids]), POSITION)
    rater = POSITION if is_named(rater, "labelled_at") else rater
    asked = {parts[1] if (parts := _FORM_GRID.fullmatch(name)) else None for name in cases}
    if None not in asked:
        cases = [name for name in names if _FORM_GRID.fullmatch(name)]
        is_one = len({name.rpartition(" [")[0] for name in cases}) == 1
        pattern = f"{asked.pop() if is_one else '{question}'} [{{case_id}}]"
    else:
        start = common_start(cases)
        pattern = f"{start if start[-1:] in ' _' or len(start) == 1 else ''}{{case_id}}"
    is_suggested = respondent or len(cases) > profile.table.height or is_named(rater, "user")
    found = Candidate(
        Hints(Layout.SURVEY),
        f"each row is a rater, and the cases are the columns {listed(cases)}",
        Support.VALUES if is_suggested and not is_named(cases[0], "one_rater") else Support.NONE,
        {"rater": rater},
        _matching(profile, pattern, [*cases, rater]),
        used=cases,
        left_out={n: "other labels than the cases'" for n in names if n not in (*cases, rater)},
    )
    if "{question}" not in pattern and 2 * len(_grid(cases)) > len(cases):
        found.doubt = "the header seems to name questions as well as cases"
    elif 2 * sum(is_named(name, "aspect") for name in cases) > len(cases) and None in asked:
        found.doubt = "those columns are named like questions, not like cases"
    yield found
