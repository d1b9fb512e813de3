"""Decides whether a model's verdicts may be used, from how it compares with its standards."""

from collections.abc import Iterator, Sequence

from agreement_core.checks.evidence import ENOUGH_CASES
from agreement_core.config import Config
from agreement_core.config.reviews import Floor
from agreement_core.errors import UsageError, nearest
from agreement_core.gate.tables import Row, Slice, Tables
from agreement_core.model.judgement import LOW, slice_concerns, verdict
from agreement_core.present.judges import mostly_blank
from agreement_core.present.sentences import estimate, limits
from agreement_core.present.weakest import kappa_measure
from agreement_core.store.results import ResultsFile
from agreement_core.support.cells import quoted
from agreement_core.support.normalize import fold
from agreement_core.support.text import counted

_MOST_UNCHECKED = 0.25  # a fair sample of 20 cases lacks so common a label one time in 300
_LARGEST_SHIFT = 0.3  # in the share of one label
_FEWEST_CALLS = 100  # on each side of a shift, which is then over four standard errors

# The label whose share has risen most since the model's last well-checked day: the latest day from
# which on it has $enough checked cases.
_SHIFT = """
    WITH own AS (
        FROM labels WHERE question = $question AND rubric_version = $rubric AND label IS NOT NULL
    ),
    calls AS (SELECT case_id, label, labelled_on FROM own WHERE rater = $model AND role = 'model'),
    checked AS (
        SELECT max(labelled_on) AS day FROM calls
        SEMI JOIN (FROM own WHERE role <> 'model') USING (case_id)
        GROUP BY case_id ORDER BY day DESC LIMIT $enough
    ),
    uses AS (
        SELECT day, label,
            count(*) FILTER (labelled_on <= day) AS before, count(*) - before AS after
        FROM calls, (SELECT min(day) AS day FROM checked) GROUP BY day, label
    )
    SELECT day, label, before / sum(before) OVER () AS was, after / sum(after) OVER () AS share
    FROM uses QUALIFY least(sum(before) OVER (), sum(after) OVER ()) >= $fewest
    ORDER BY share - was DESC, label LIMIT 1
"""


def find_model(
    results: ResultsFile, config: Config, model: str, questions: list[Row]
) -> tuple[str, list[Row]]:
    """Returns a model's published name, and those of the questions that it answers."""
    judged = results.sql("""
        SELECT DISTINCT rater_a, question FROM latest_metrics JOIN latest_questions
            USING (question, rubric_version)
        WHERE comparison IN ('model', 'reference') AND NOT list_contains(raters, rater_a)
        UNION SELECT model, question FROM latest_judges WHERE n_labelled > 0
    """).rows()
    names = {fold(name): name for name in (*config.roles.model, *(name for name, _ in judged))}
    if (name := names.get(fold(model))) is None:
        hint = nearest(model, names.values()) or "Name it under [roles], and run again."
        raise UsageError(f"There is no model '{model}'. {hint}")
    return name, [row for row in questions if (name, row["question"]) in judged]


class Standards:
    """How raters and models agree with people and the reference, on one question in one slice."""

    def __init__(self, tables: Tables, question: Row, slice: Slice, headline: Row | None) -> None:
        self.tables, self.question, self.slice, self.headline = tables, question, slice, headline

    def kappas(self, rater: str | None = None) -> list[Row]:
        """Returns one rater's rows of `metrics`, or everyone's, with a model's `judge_scores`."""
        if self.headline is None:
            return []
        rows = self._table("kappas", **kappa_measure(self.headline))
        scores = {(row["model"], row["against"]): row for row in self._table("judge_scores")}
        return [
            scores.get((row["rater_a"], row["rater_b"]), {}) | row
            for row in rows
            if rater in (None, row["rater_a"])
        ]

    def of_the_only_person(self) -> list[Row]:
        """Returns how the only person agrees with the models and the reference, if there is one."""
        people = self.question["raters"]
        rows = self.kappas() if len(people) == 1 else []
        return [row for row in rows if row["comparison"] == "model" or row["rater_a"] in people]

    def weak_slices(self, model: str) -> list[str]:
        """Describes the slices on which a model is weak, which leave the whole's gate open."""
        scores = self.tables.of("judge_scores", self.question).filter(model=model)
        return slice_concerns(scores.to_dicts())

    def faults(self, model: str, floors: Sequence[Floor]) -> Iterator[str]:
        """Yields each reason not to use a model's verdicts, as words that follow its name."""
        if not (kappas := self.kappas(model)):
            yield "was compared with no person and no reference"
            return
        if (rubric := self._unchecked_rubric(model)) is not None:
            yield f"was last called under rubric version '{rubric}', where nobody has checked it"
        # Anyone does badly on the cases that people dispute, and a few cases prove nothing.
        are_disputed = self.tables.of("references_on_disputes", self.question).height > 0
        fair = [row for row in kappas if row["comparison"] == "model" or not are_disputed]
        if not (telling := [row for row in fair if row["n_cases"] >= ENOUGH_CASES]):
            cases = counted(max((row["n_cases"] for row in fair), default=0), "case")
            yield f"was checked on only {cases}, and it takes {ENOUGH_CASES}"
        judges = self.tables.of("judges", self.question).filter(model=model).to_dicts()
        is_beside_people = any(judge["n_cases"] >= ENOUGH_CASES for judge in judges)
        has_level = is_beside_people or any(self._holds(floor, model) for floor in floors)
        for row in telling:
            if row["status"] != "ok" or row["ci_low"] <= 0:
                yield f"is not surely better than chance: {kappa_sentence(row)}"
            elif row["ci_high"] < LOW and not has_level:
                yield (
                    f"is surely under {LOW}: {kappa_sentence(row)}. To accept a lower level, set "
                    "a floor with this `model`"
                )
        for judge in judges:
            yield from self._below_people(judge, telling)
        unvouched = [*self._without_verdicts(model, [*judges * self.slice.is_whole, *fair])]
        yield from unvouched or self._unchecked_shift(model)

    def _below_people(self, judge: Row, kappas: list[Row]) -> Iterator[str]:
        # A failed test alone may only mean too few cases.
        least = 0 if judge["verdict"] == "fail" else -judge["margin"]
        if judge["status"] == "ok" and judge["ci_high"] < least:
            gap = estimate(judge | {"value": judge["difference"]})
            yield f"is too far below the people, by {gap}; its test: {verdict(judge)}"
            return
        for row in kappas:
            if row.get("difference") is not None and row["difference_high"] < -judge["margin"]:
                yield f"is too far below the people, by {estimate(limits(row, 'difference'))}"

    def _without_verdicts(self, model: str, counts: list[Row]) -> Iterator[str]:
        """Finds a model whose kappa says nothing of much of its work."""
        if blanks := mostly_blank(counts):
            yield f"is {blanks}"
        shares = [row["share"] or 0 for row in self._table("unchecked_labels", model=model)]
        if (share := min(shares, default=0)) > _MOST_UNCHECKED:
            yield (
                f"gives {share:.0%} of its cases a label that no checked case has, as failed calls "
                "do. See the table `corrected_rates`"
            )

    def _unchecked_shift(self, model: str) -> Iterator[str]:
        """Finds a model that began to answer very differently after people last checked it."""
        shifts = self.tables.results.sql(
            _SHIFT,
            question=self.question["question"],
            rubric=self.question["rubric_version"],
            model=model,
            enough=ENOUGH_CASES,
            fewest=_FEWEST_CALLS,
        )
        for day, label, was, share in shifts.iter_rows():
            if share - was >= _LARGEST_SHIFT:
                yield (
                    f"has given {quoted(label)} to {share:.0%} of its cases after {day}, against "
                    f"{was:.0%} before, and hardly any of those were checked. Have people label "
                    f"{ENOUGH_CASES} of the newest"
                )

    def _holds(self, floor: Floor, model: str) -> bool:
        """Returns whether a floor sets the level that the model must reach on these cases."""
        name = self.question["question"]
        is_here = floor.slice is None or fold(floor.slice) in (
            fold(self.slice.name),
            fold("=".join(self.slice)),
        )
        is_its_own = fold(floor.model or "") == fold(model)
        return is_here and is_its_own and fold(floor.question or name) == fold(name)

    def _unchecked_rubric(self, model: str) -> str | None:
        """Returns the rubric version of a model's newest calls, if nobody has checked it there."""
        results, names = (
            self.tables.results,
            {"question": self.question["question"], "model": model},
        )
        unchecked = results.sql(
            """SELECT rubric_version FROM latest_judges
            WHERE question = $question AND model = $model
            EXCEPT SELECT rubric_version FROM latest_judge_scores
            WHERE question = $question AND model = $model AND n_cases > 0""",
            **names,
        )["rubric_version"]
        if unchecked.is_empty():
            return None
        newest = results.sql(
            """SELECT rubric_version FROM labels
            WHERE question = $question AND rater = $model AND role = 'model'
            GROUP BY rubric_version
            QUALIFY rank() OVER (ORDER BY max(labelled_on) DESC) = 1""",
            **names,
        )["rubric_version"]
        return max(newest, default=None) if set(newest) <= set(unchecked) else None

    def _table(self, name: str, **equal: str) -> list[Row]:
        return self.slice.rows_of(self.tables.of(name, self.question).filter(True, **equal))


def kappa_sentence(row: Row) -> str:
    """Describes a row of `Standards.kappas`."""
    whom = "people" if row["comparison"] == "model" else "the reference"
    name = "pooled F1" if row["metric"] == "f1" else "kappa"
    blanks = f", {row['n_missing']:,} left blank" if row.get("n_missing") else ""
    return f"{name} of {estimate(row)} with {whom}, on {counted(row['n_cases'], 'case')}{blanks}"
