"""Checks that raters have the right names and the right roles."""

from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from agreement_core.checks.evidence import ENOUGH_CASES, QuestionEvidence, RunEvidence
from agreement_core.checks.likeness import closest_name
from agreement_core.engine.score.anonymous import are_anonymous
from agreement_core.errors import nearest
from agreement_core.model.codes import Role
from agreement_core.model.notes import Note
from agreement_core.support.normalize import fold
from agreement_core.support.text import counted, listed
from agreement_core.support.toml import section, toml_string

_FEWEST_DISPUTES = 5
_MOST_STRAY_ROWS = 2
_MOST_STRAYS = 20  # a crowd has many who label once, and then a short career says nothing
_OTHER_ROLES = {Role.REFERENCE: "reference", Role.MODEL: "model", Role.TIEBREAK: "tiebreak"}


def one_name_for_several(run: RunEvidence) -> Iterator[Note]:
    """Finds files that call their raters alike, as when everyone is user 1 of their own tool."""
    files = defaultdict(list)
    for file in run.files:
        files[file.sole_rater].append(file.name)
    people = run.labels.raters.filter(role=Role.INDEPENDENT).sort("rater")
    for rater, n, n_conflict in people["rater", "n", "n_conflict"].iter_rows():
        collides = 20 * n_conflict >= n
        if len(names := files[fold(rater)]) > 1 and (collides or people.height == 1):
            yield Note.finding(
                "same_rater",
                f"{listed(names)} all call their rater '{rater}', so their labels count as one "
                "person's. If each file is another person's, give its source "
                'set = { rater = "{stem}" }.',
                rater,
                is_sure=collides and n >= ENOUGH_CASES and n_conflict >= _FEWEST_DISPUTES,
            )


def mistyped_roles(run: RunEvidence) -> Iterator[Note]:
    """Finds names in `[roles]` that nobody has. A typo leaves a model among the people."""
    known = set(map(fold, run.labels.names))
    for role, names in run.config.roles if known else ():
        for name in (name for name in names if fold(name) not in known):
            text = f"roles.{role} names '{name}', who has no labels."
            if meant := closest_name(name, run.people):
                yield Note.finding(
                    "config",
                    f"{text} The nearest is '{meant}', who counts as an independent rater. Under "
                    f"[roles], write {toml_string(meant)} in `{role}`.",
                    role,
                    name,
                    is_sure=run.people[meant] >= ENOUGH_CASES,
                )
            else:
                yield Note("config", f"{text} {nearest(name, run.labels.names)}")


def stray_names(run: RunEvidence) -> Iterator[Note]:
    """Finds a name on a row or two that is close to that of a real rater."""
    few = _MOST_STRAY_ROWS * max(run.questions["question"].n_unique(), 1)
    strays = [name for name, n in run.people.items() if n <= few]
    regulars = [name for name, n in run.people.items() if n >= max(ENOUGH_CASES, 10 * few)]
    for name in strays if len(strays) <= _MOST_STRAYS else ():
        meant = closest_name(name, regulars)
        # Accounts that are numbered are all close to each other.
        if meant and _letters(name) != _letters(meant):
            yield Note(
                "stray_rater",
                f"'{name}' has only {counted(run.people[name], 'label')} and counts as a rater. If "
                f"it is a typo for '{meant}', set aliases = [{toml_string(name)}] under "
                f"{section('raters', meant)}.",
            )


def _letters(name: str) -> str:
    return "".join(character for character in fold(name) if not character.isdigit())


def tiebreakers(question: QuestionEvidence) -> Iterator[Note]:
    """Finds pairs that agree beside triples that do not: the third was called to a dispute."""
    by_rater, n = question.by_rater.filter(comparison="independent"), pl.col("n")
    panels = by_rater.group_by("size").agg(n.sum(), split=n.filter("is_split").sum())
    shares = {size: (n / size, split / n) for size, n, split in panels.iter_rows()}
    for size, (cases, split) in sorted(shares.items()):
        fewer_cases, fewer_split = shares.get(size - 1, (0, 1))
        is_clear = split >= 0.9 and fewer_split <= 0.2
        if size > 2 and is_clear and min(cases, fewer_cases) >= _FEWEST_DISPUTES:
            raters = by_rater.group_by("rater").agg(pl.min("size"), n.sum()).filter(size=size)
            # Where anyone may be the third, it is the design of the sample and no one's role.
            is_known = 0 < raters.height < size and 2 * raters["n"].sum() > cases
            is_known = is_known and not are_anonymous(raters["rater"])
            who = listed(raters["rater"].sort()) if is_known else "whoever settles them"
            yield Note.finding(
                "tiebreak",
                f"On '{question.name}', {split:.0%} of the cases with {size} labels are disputes, "
                f"against {fewer_split:.0%} of those with {size - 1}. A label that is added only "
                f"to disputes is not independent, and skews agreement. Give {who} the role "
                "tiebreak, under [roles] or in a role column.",
                question.name,
                is_sure=is_known and min(cases, fewer_cases) >= ENOUGH_CASES,
            )
            return


def nameless_votes(question: QuestionEvidence) -> Iterator[Note]:
    """Says what votes without names lack, and blocks if files hold different votes on one case."""
    if not are_anonymous(question.counts.raters):
        return
    yield Note(
        "anonymous",
        "Votes have no rater names, so there are only pooled coefficients: no pairs, and nothing "
        "on single raters.",
    )
    if question.coverage["n_conflict"] or question.coverage["n_revised"]:
        yield Note.blocker(
            "anonymous",
            f"Several files give different votes on one case of '{question.name}'. Without rater "
            "names, nothing shows whether they add to each other or replace each other. Keep all "
            "the votes on a case in one file, and `exclude` older exports.",
            question.name,
        )


def other_roles(question: QuestionEvidence) -> Iterator[Note]:
    totals = dict(question.usage.group_by("role").agg(pl.sum("n")).iter_rows())
    parts = [
        counted(totals[role], f"{name} label")
        for role, name in _OTHER_ROLES.items()
        if role in totals
    ]
    if parts:
        yield Note("roles", f"Kept out of agreement among raters: {', '.join(parts)}.")
