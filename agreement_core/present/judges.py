"""What matters about one model judge on one question, for every reader to word alike."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from agreement_core.model import judgement
from agreement_core.present import sentences
from agreement_core.schemas.judges import JUDGE_SCORES
from agreement_core.support.text import counted

Row = dict[str, Any]

JUDGE_TABLES = ("judges", "judge_scores", "judge_classes", "corrected_rates")
_FEW_CLASSES = 3


class Judge:
    """A model's row of `judges`, with its rows of the other `JUDGE_TABLES`."""

    def __init__(
        self, row: Row, scores: Sequence[Row], classes: Sequence[Row], shares: Sequence[Row]
    ) -> None:
        self._classes, self._shares = classes, shares
        self.row, self.name, self.scores = row, row["model"], scores
        self._whole = {each["against"]: each for each in scores if each["slice_name"] == "all"}
        # People come first, and then the reference.
        self.overall = [each for _, each in sorted(self._whole.items()) if each["n_cases"]]
        self.main = max(self.overall, key=lambda score: score["n_cases"], default=None)
        blanks = mostly_blank([row, *self.overall])
        self.concerns = [*filter(None, [blanks]), *judgement.concerns(scores)]
        self.verdict = judgement.verdict(row, scores)

    @property
    def is_tested(self) -> bool:
        """Whether it shares cases with two people, without which the test is beside the point."""
        return bool(self.row["n_cases"])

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
        best = max([judgement.LOW, *(score["value"] or 0 for score in self.scores)])
        return max(
            (
                score["n_cases"] * abs(score["difference"] or best - (score["value"] or 0))
                for score in self.scores
                if score["concern"] or judgement.is_low(score)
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

    def classes(self, against: str) -> list[Row]:
        """Returns each class's rates against a standard, and as `share` its corrected rate."""
        shares = {row["class"]: row for row in self._shares if row["against"] == against}
        rows = (row for row in self._classes if row["against"] == against)
        return [row | {"share": shares.get(row["class"])} for row in rows]

    def phrases(self) -> Iterator[str]:
        yield from map(sentences.standard_sentence, self.overall)
        yield from filter(None, [self.difference, self.steadiness])
        yield from self._on_errors(self.main) if self.main else ()
        if self.is_tested:
            yield f"alternative annotator test: {self.verdict}"

    def _on_errors(self, score: Row) -> Iterator[str]:
        """Yields how it errs: its offset on ratings, or else its rates on a few classes."""
        classes = self.classes(score["against"])
        if score["mean_offset"] is not None:
            offset, order = (
                sentences.estimate(sentences.limits(score, name))
                for name in ("mean_offset", "rank_correlation")
            )
            yield f"mean offset {offset}, rank correlation {order}"
        elif len(classes) <= _FEW_CLASSES:
            for row in (row for row in classes if row["true_positive_rate"] is not None):
                text = f"'{row['class']}': true positive rate {row['true_positive_rate']:.1%}"
                share = row["share"]
                if share and share["value"] is not None and share["n_checked"] < share["n_cases"]:
                    text += (
                        f"; it gave {share['raw']:.1%} of all cases, corrected {share['value']:.1%}"
                        f" ({share['ci_low']:.1%} to {share['ci_high']:.1%})"
                    )
                yield text


def mostly_blank(counts: Iterable[Row]) -> str | None:
    """Describes the first row of `judges` or `judge_scores` in which most cases are blank."""
    for row in counts:
        n_blank, n_labelled = row.get("n_missing") or 0, row.get("n_labelled", row["n_cases"]) or 0
        if n_blank > n_labelled:
            which = "cases" if "n_labelled" in row else "checked cases"
            return f"blank on {n_blank:,} of its {n_blank + n_labelled:,} {which}"
    return None


def judges_of(tables: Mapping[str, Sequence[Row]], kappas: Sequence[Row] = ()) -> list[Judge]:
    """Returns a question's judges, given its rows of `JUDGE_TABLES`.

    An earlier release published no `judge_scores`, so rows of `weakest.against` stand in.
    """
    scores = tables["judge_scores"] or [
        dict.fromkeys(JUDGE_SCORES.columns) | row | {"model": row["rater_a"]} for row in kappas
    ]
    classes, shares = (
        [row for row in tables[name] if row["slice_name"] == "all"] for name in JUDGE_TABLES[2:]
    )
    return [
        Judge(
            judge,
            *(
                [r for r in rows if r["model"] == judge["model"]]
                for rows in (scores, classes, shares)
            ),
        )
        for judge in tables["judges"]
    ]
