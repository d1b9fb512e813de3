"""Checks that a question's answers are of the kind that its scale takes them for."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import polars as pl

from agreement_core.checks.evidence import ENOUGH_CASES, QuestionEvidence, RunEvidence
from agreement_core.checks.likeness import (
    FEW_VALUES,
    GRADES,
    SEPARATORS,
    are_grades,
    outlying_codes,
)
from agreement_core.model.codes import Role
from agreement_core.model.notes import Note
from agreement_core.model.scales import SCALES
from agreement_core.support.cells import as_number, quoted
from agreement_core.support.normalize import MEMBER_SEPARATOR, displayed, fold
from agreement_core.support.text import counted
from agreement_core.support.toml import section, toml_string

_NEARLY_ALL = 0.9
_CONFLICT_RATIO = 20  # one label in this many is more than accidents explain
_FEWEST_CODES = 5  # uses of a code for no answer; fewer may be typos
_TIMES_LARGER = 5
_EMPTY = ["", "[]"]  # a set with no member, and an answer with no mark
_COINCIDENCE = 1e-6
_SHORTEST_RANKING = 3  # an order of two is just one of two classes


def scores_as_classes(question: QuestionEvidence) -> Iterator[Note]:
    """Finds numbers that are compared as unordered classes, so that a near miss gets no credit."""
    if not question.is_undeclared or question.counts.scale.has_sets:
        return
    uses = question.uses
    numbers = {label: float(number) for label in uses if (number := as_number(label))}
    n_labels = sum(uses[label] for label in numbers)
    if not numbers or n_labels < _NEARLY_ALL * sum(uses.values()):
        return
    if _are_scores(question, numbers):
        yield _finding(
            question,
            question.coverage["n_cases"],
            "scores",
            f"The {len(numbers):,} different numbers of '{question.name}' are compared as "
            f'unordered classes. Under {question.section} set scale = "interval" if they are '
            'scores, or "nominal" if they are codes.',
        )
    elif are_grades(uses):
        yield Note(
            "scores",
            f"The numbers of '{question.name}' are compared as unordered classes, so a near miss "
            f'gets no credit. Under {question.section} set scale = "ordinal" if they are grades, '
            'or "nominal" if they are codes.',
        )


def _are_scores(question: QuestionEvidence, numbers: Mapping[str, float]) -> bool:
    values = set(numbers.values())
    fractions = [label for label, value in numbers.items() if value % 1]
    is_fractional = 10 * sum(question.uses[label] for label in fractions) > sum(
        question.uses.values()
    )
    if len(values) < (FEW_VALUES if fractions else GRADES.stop):
        # Halves, quarters and shares of one are no way to number classes.
        are_steps = all(4 * value % 1 == 0 for value in values)
        return is_fractional and len(values) > 2 and (are_steps or max(map(abs, values)) <= 1)
    # On codes, raters often match, and otherwise miss by any amount. On scores they come close.
    met = _meetings(question).with_columns(
        pl.col("label", "other").replace_strict(numbers, default=None, return_dtype=pl.Float64)
    )
    n, gap = pl.col("n"), pl.col("label") - pl.col("other")
    if (met := met.drop_nulls()).is_empty():
        return is_fractional
    mean = (pl.col("label") * n).sum() / n.sum()
    by_chance = 2 * ((pl.col("label") - mean) ** 2 * n).sum() / n.sum()
    exact, are_near = met.select(
        exact=n.filter(gap == 0).sum() / n.sum(),
        are_near=(gap**2 * n).sum() < by_chance / 3 * n.filter(gap != 0).sum(),
    ).row(0)
    return bool(exact < 0.2 or (are_near and exact < _NEARLY_ALL))


def _meetings(question: QuestionEvidence) -> pl.DataFrame:
    """Returns `label, other, n`: how often a label stood beside another on one case."""
    counts = question.counts
    cases = counts.cases.filter(comparison="independent", slice_name="all")["pattern", "n"]
    others = counts.patterns.select("pattern", other="label", k_other="k")
    partners = pl.col("k_other") - (pl.col("label") == pl.col("other"))
    people = cases.join(counts.patterns, on="pattern").join(others, on="pattern")
    references = counts.pairs.filter(comparison="reference", slice_name="all")
    judged = counts.judged.filter(slice_name="all").drop_nulls("reference")
    parts = [
        people.select("label", "other", n=pl.col("n") * pl.col("k") * partners),
        counts.each_call(counts.judged_by_rater).select("label", other="rater_label", n="n"),
        counts.each_call(judged).select("label", other="reference", n="n"),
        references.select(label="label_a", other="label_b", n="n"),
    ]
    return pl.concat(parts).filter(pl.col("n") > 0)


def scores_as_grades(question: QuestionEvidence) -> Iterator[Note]:
    """Finds fractions, such as a model's mean of several calls, among people's ordinal grades.

    Each becomes a grade of its own, which moves the people's grades apart unevenly.
    """
    scale, usage = question.counts.scale, question.usage.drop_nulls("label")
    if not scale.is_ordered or scale.is_numeric or question.declared.classes:
        return
    usage = usage.with_columns(pl.col("label").cast(pl.Float64, strict=False))
    standard = Role.INDEPENDENT if question.counts.raters else Role.REFERENCE
    grades = usage.filter(role=standard)["label"].unique()
    between = usage.filter(pl.col("label") % 1 != 0, ~pl.col("label").is_in(grades.implode()))
    steps = usage["label"].unique().sort().diff().drop_nulls().round(9)
    if between.height and 0 < len(grades) < GRADES.stop and steps.n_unique() > 1:
        yield _finding(
            question,
            int(between["n"].sum()),
            "scores",
            f"'{question.name}' is ordinal, so each number that no rater gave, such as "
            f"{between['label'].sort()[0]:g}, counts as one more grade between theirs. Under "
            f'{question.section} set scale = "interval", which compares the values.',
        )


def missing_codes(question: QuestionEvidence) -> Iterator[Note]:
    """Finds a code for no answer, such as 99, among grades. A few such cases lift alpha to 1."""
    if not question.counts.scale.is_ordered or question.declared.classes:
        return
    numbers = question.usage.select("n", number=pl.col("label").cast(pl.Float64, strict=False))
    codes = outlying_codes(numbers["number"].drop_nulls())
    for code in codes:
        n = int(numbers.filter(number=code)["n"].sum())
        # 9 beside 1 to 3, or 98 beside 70 to 80, may well be a grade.
        rest = numbers.remove(pl.col("number").is_in(list(map(float, codes))))["number"]
        is_code = code < 0 or (_TIMES_LARGER * rest < code).all()
        yield Note.finding(
            "missing_code",
            f"{code} lies far outside the other numbers of '{question.name}', so its "
            f"{counted(n, 'label')} can outweigh the rest. If it means no answer, set "
            f'missing = ["{code}"] under {question.section}.',
            question.name,
            str(code),
            is_sure=is_code and n >= _FEWEST_CODES and question.coverage["n_cases"] >= ENOUGH_CASES,
        )


def sets_as_classes(question: QuestionEvidence) -> Iterator[Note]:
    """Finds cells such as `a|b` that are each taken for one class."""
    has_sets = question.counts.scale.has_sets
    if question.declared.classes or not (question.is_undeclared or has_sets):
        return
    if _orders(question.uses):
        return
    uses: Counter[str] = Counter()
    for label, n in question.uses.items():
        uses.update(dict.fromkeys(label.split(MEMBER_SEPARATOR), n))
    for separator in SEPARATORS:
        if not (joined := _joined(uses, separator)):
            continue
        remedy = (
            f'set scale = "multilabel" and separator = {toml_string(separator)} under '
            f'{question.section}; if it is one, set scale = "nominal"'
        )
        if any(MEMBER_SEPARATOR in label for label in question.uses):  # other cells are split
            remedy = (
                "write it as the other cells are written and run `agreement run --replace FILE`; "
                f"if it is one, list it in `classes` under {question.section}"
            )
        yield _finding(
            question,
            sum(uses[label] for label in joined),
            "sets",
            f"{quoted(joined[0])} is read as one class of '{question.name}'. If it is several "
            f"labels, {remedy}.",
        )
        return


def _joined(uses: Mapping[str, int], separator: str) -> list[str]:
    """Returns the labels whose parts are labels too, or turn up both first and later in others.

    The levels of a hierarchy, as in `animal|dog` beside `animal`, do neither.
    """
    split = {
        label: [fold(part) for part in label.split(separator)]
        for label in uses
        if separator in label and not as_number(label)
    }
    if not split:
        return []
    leading = {*map(fold, uses), *(parts[0] for parts in split.values())}
    return [label for label, parts in split.items() if leading.issuperset(parts[1:])]


def rankings(question: QuestionEvidence) -> Iterator[Note]:
    """Finds answers that list the same members in different orders."""
    if not question.is_undeclared or not (uses := question.uses):
        return
    commonest = next(iter(uses))
    if question.counts.scale.has_sets:
        is_full = commonest.count(MEMBER_SEPARATOR) > 0
        ranked = [commonest] * (is_full and uses[commonest] >= 0.98 * sum(uses.values()))
        fate = "sets, whose order is ignored, and nearly all are the same set"
        otherwise = "multilabel"
    else:
        ranked, otherwise = _orders(uses), "nominal"
        fate = "unordered classes, so orders that are nearly alike get no credit"
    if ranked:
        yield _finding(
            question,
            sum(uses[label] for label in ranked),
            "rankings",
            f"The answers of '{question.name}', such as {quoted(displayed(ranked[0]))}, look like "
            f"rankings. They are compared as {fate}. Pick the first choice with a `query`, or "
            f"leave the question out with `questions`. To keep this reading, set "
            f'scale = "{otherwise}" under {question.section}.',
        )


def _orders(uses: Mapping[str, int]) -> list[str]:
    """Returns the labels that order the same members, if nearly all labels are such."""
    for separator in (">", *SEPARATORS, "<", "-", " "):
        alike = defaultdict(list)
        for label in uses:
            if len(parts := label.split(separator)) >= _SHORTEST_RANKING:
                alike[frozenset(map(fold, parts))].append(label)
        orders = max(alike.values(), key=len, default=[])
        if len(orders) > 1 and sum(map(uses.__getitem__, orders)) >= 0.8 * sum(uses.values()):
            return orders
    return []


def conflicts(question: QuestionEvidence) -> Iterator[Note]:
    """Finds raters who often give a case several labels, as with a row for each ticked box.

    A conflict counts as no label, so that only the easy cases are left to be compared.
    """
    first_pass = question.usage.filter(role=Role.INDEPENDENT)
    n = pl.col("n")
    raters = first_pass.group_by("rater").agg(
        n.sum(), lost=n.filter(pl.col("label").is_null()).sum()
    )
    totals = raters.select(pl.sum("n", "lost")).row(0, named=True)
    is_common = _CONFLICT_RATIO * totals["lost"] >= totals["n"] and totals["lost"] >= 3
    habitual = raters.filter(pl.col("lost") >= ENOUGH_CASES, _CONFLICT_RATIO * pl.col("lost") >= n)
    if is_common or habitual.height:
        yield _finding(
            question,
            totals["lost"],
            "conflicts",
            f"On '{question.name}' a rater gave one case different labels in separate rows "
            f"{counted(totals['lost'], 'time')}. Those conflict, and are not compared. "
            f"{_how_to_collect(question.name)}",
        )


def ticked_rows(run: RunEvidence) -> Iterator[Note]:
    """Finds the rows for each tick that `conflicts` cannot: in one delivery, or seconds apart."""
    n = pl.col("n")
    are_few = _CONFLICT_RATIO * pl.col("n_tied").sum().over("question") < n.sum().over("question")
    several = pl.col("n_quick") + pl.col("n_tied") * are_few
    found = run.labels.repeats.with_columns(n=several, of=n)
    found = found.filter(n >= ENOUGH_CASES, 5 * n >= pl.col("of")).group_by("question").agg(n.sum())
    for name, n_cases in found.sort("question").iter_rows():
        yield Note.blocker(
            "conflicts",
            f"On '{name}' a rater gave one case different labels within a minute, in separate "
            f"rows, at least {counted(n_cases, 'time')}. At most the first is compared. "
            f"{_how_to_collect(name)}",
            name,
        )


def unfinished_work(run: RunEvidence) -> Iterator[Note]:
    """Finds a long stretch of empty answers from one rater, on cases where others mark something.

    COCO files and sheets of tick boxes list every case, whether or not the rater has reached it.
    An answer with a time was submitted, so it is meant.
    """
    is_empty, labels = pl.col("is_empty"), run.first_passes
    labels = labels.with_columns(is_empty=pl.col("label").is_in(_EMPTY))
    if labels["is_empty"].sum() < ENOUGH_CASES:
        return
    scales = run.questions.iter_rows()
    asked = [name for name, of, _ in scales if SCALES[of].has_sets or SCALES[of].has_marks]
    labels = labels.with_columns(is_marked=(~is_empty).sum().over("unit") > ~is_empty).filter(
        pl.col("question").is_in(asked), pl.col("labelled_at").is_null(), pl.len().over("unit") > 1
    )
    own, n, size = ("question", "rater"), pl.col("n"), pl.col("size")
    stretches = (
        labels.sort("unit")
        .with_columns(stretch=is_empty.rle_id().over(own))
        .group_by(*own, "stretch", "is_empty")
        .agg(pl.first("case_id"), n=pl.sum("is_marked"), size=pl.len())
    )
    n_else, size_else, n_missed = (each.sum().over(own) - each for each in (n, size, n * is_empty))
    found = stretches.filter(
        is_empty,
        pl.min_horizontal(n, n_else) >= ENOUGH_CASES,
        n_else * ((n_missed + 1) / (n_else + 1)) ** n < _COINCIDENCE,
        # A file that is sorted by its answers has such a stretch too, where others mark less.
        n / size >= 0.8 * n_else / size_else,
    )
    longest = found.sort(*own, "n", "case_id").unique(own, keep="last", maintain_order=True)
    for question, rater, case_id, n_cases in longest[*own, "case_id", "n"].iter_rows():
        yield Note.blocker(
            "not_reached",
            f"On '{question}', '{rater}' marks nothing on {n_cases:,} cases in a row where others "
            f"do, from {quoted(case_id)} on. These count as answers. If the rater has not reached "
            "them, take them out of the file and run `agreement run --replace FILE`.",
            question,
            rater,
        )


def _how_to_collect(question: str) -> str:
    return (
        "If a case takes several labels, give the source collect = true and set "
        f'scale = "multilabel" under {section("questions", question)}. If the rows are different '
        "cases, questions or times, name the column that tells them apart in `columns`."
    )


def scale_notes(question: QuestionEvidence) -> Iterator[Note]:
    return (Note(topic, text) for topic, text in question.counts.scale.notes())


def _finding(question: QuestionEvidence, n_cases: int, topic: str, text: str) -> Note:
    return Note.finding(topic, text, question.name, is_sure=n_cases >= ENOUGH_CASES)
