"""What matters about one model judge on one question, for every reader to word alike."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from agreement_core.model import judgement
from agreement_core.present import sentences
from agreement_core.schemas.judges import JUDGE_SCORES
from agreement_core.support.text import counted

Row = dict[str, Any]


class Judge:
    """`row` is the model's row of `judges`, and `scores` its rows of `judge_scores`."""

    def __init__(self, row: Row, scores: Sequence[Row]) -> None:
        self.row, self.name, self.scores = row, row["model"], scores
        self._whole = {each["against"]: each for each in scores if each["slice_name"] == "all"}
        # People come first, and then the reference.
        self.overall = [each for _, each in sorted(self._whole.items()) if each["n_cases"]]
        self.concerns = judgement.concerns(scores)
        self.verdict = judgement.verdict(row, scores)

    @property
    def needs_attention(self) -> bool:
        return bool(self.concerns) or self.row["verdict"] == "fail"

    @cached_property
    def weak_places(self) -> set[tuple[str, str]]:
        """The slices on which it is clearly worse than it is overall, or than people are there."""
        return {
            (score["slice_name"], score["slice_value"])
            for score in self.scores
            if score["concern"] and not judgement.only_follows(score, self._whole[score["against"]])
        }

    @property
    def harm(self) -> float:
        """An estimate of the cases on which it does worse than it should, where that is most."""
        best = max((score["value"] or 0 for score in self.scores), default=0)
        return max(
            (
                score["n_cases"] * abs(score["difference"] or best - (score["value"] or 0))
                for score in self.scores
                if score["concern"]
            ),
            default=0,
        )

    @property
    def difference(self) -> str | None:
        """Sets its agreement with people beside theirs with each other, if they are several."""
        row = self.row
        if row["status"] != "ok":
            return None
        gap = sentences.estimate(row | {"value": row["difference"]})
        return (
            f"{row['judge_kappa']:z.2f} with people, {row['human_alpha']:z.2f} among them, "
            f"difference {gap}, on {counted(row['n_cases'], 'case')}"
        )

    @property
    def steadiness(self) -> str | None:
        """Says how well its repeated calls agree, if it has any."""
        if self.row["self_agreement"] is None:
            return None
        alpha = sentences.estimate(sentences.limits(self.row, "self_agreement"))
        return f"alpha {alpha} among its own calls, on {counted(self.row['n_repeated'], 'case')}"

    def phrases(self) -> Iterator[str]:
        yield from map(sentences.standard_sentence, self.overall)
        yield from filter(None, [self.difference, self.steadiness])
        yield f"alternative annotator test: {self.verdict}"


def judges_of(rows: Sequence[Row], scores: Sequence[Row], kappas: Sequence[Row]) -> list[Judge]:
    """Returns a question's judges, given its `judges`, `judge_scores` and `weakest.against`.

    An earlier release published no `judge_scores`, so its `kappas` stand in for them.
    """
    scores = scores or [
        dict.fromkeys(JUDGE_SCORES.columns) | row | {"model": row["rater_a"]} for row in kappas
    ]
    return [Judge(row, [s for s in scores if s["model"] == row["model"]]) for row in rows]
