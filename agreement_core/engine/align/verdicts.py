"""Each unit's label for downstream use: its reference, or else what most of its votes say."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from agreement_core.engine.align.ratings import IS_LABEL, RATING, Settled, rating_rows, settle_roles
from agreement_core.engine.align.roster import Period, are_within, rows_within
from agreement_core.engine.dictionary import CONFLICT, TERM, Dictionary, label_kind
from agreement_core.engine.groups import Groups
from agreement_core.engine.marks.panels import Comparers
from agreement_core.engine.marks.verdicts import with_majorities
from agreement_core.engine.patterns import find_patterns, pattern_members, pattern_verdicts
from agreement_core.model.codes import Basis, Role, WithheldBy
from agreement_core.model.scales import Scale

Scales = Mapping[tuple[int, int], Scale]  # by question and rubric version

IS_PERSON = pl.col("role").is_in([Role.INDEPENDENT, Role.DISCUSSED, Role.TIEBREAK])


def _basis(basis: Basis) -> pl.Expr:
    return pl.lit(basis.value, pl.UInt8)


def votes_in(ratings: pl.DataFrame) -> pl.DataFrame:
    """Returns `unit, rater, role, last` for each person's latest label, which may be CONFLICT."""
    return ratings[[*RATING, "role", "last"]].filter(IS_PERSON)


def withheld_by(
    rows: pl.DataFrame, is_excluded: pl.Series, reviewed: Sequence[Period]
) -> pl.Series:
    """Returns for each row why it has no vote, as a `WithheldBy`, or null."""
    reason = pl.repeat(None, rows.height, dtype=pl.UInt8, eager=True).alias("withheld_by")
    if suspect := [each for each in reviewed if each.ring is None]:
        is_vote = rows.select(IS_PERSON & IS_LABEL).to_series()
        reason = reason.set(are_within(rows, suspect) & is_vote, WithheldBy.REVIEW.value)
    if is_excluded.any():
        reason = reason.set(is_excluded, WithheldBy.EXCLUSION.value)
    if rings := [each for each in reviewed if each.ring is not None]:
        left = rows.with_row_index("place").filter(reason.is_null(), IS_PERSON, IS_LABEL)
        reason = reason.scatter(_copies(left, rings)["place"].sort(), WithheldBy.COPY.value)
    return reason


def _copies(rows: pl.DataFrame, rings: Sequence[Period]) -> pl.DataFrame:
    """Returns the rows of each rater whose vote only repeats that of another in their ring.

    Of those who gave one label, the vote stays with one who gave it outside the review, if any did.
    """
    always = [each._replace(since=each.since.min, until=each.until.max) for each in rings]
    members = rows_within(rows, always).unique().sort("row")
    if members.is_empty():
        return rows.clear()
    theirs = rows[members["row"]].with_columns(members["ring"])
    theirs = theirs.with_columns(is_reviewed=are_within(theirs, rings))
    standing = theirs.group_by(RATING).agg(pl.min("ring"), pl.col("is_reviewed").any())
    votes = votes_in(rating_rows(settle_roles(theirs))).filter(pl.col("last") > CONFLICT)
    ordered = (
        votes.join(standing, on=RATING)
        .sort("is_reviewed", "rater")
        .unique(RATING, keep="first", maintain_order=True)
    )
    is_repeat = ~pl.struct("unit", "ring", "last").is_first_distinct()
    return rows.join(ordered.filter(is_repeat, "is_reviewed"), on=RATING, how="semi")


class Jury:
    """Reaches the verdicts on some units. A row's `unit` is an index into them."""

    def __init__(
        self, units: pl.DataFrame, scales: Scales, dictionary: Dictionary, marks: Comparers | None
    ) -> None:
        self.units, self.scales, self.dictionary, self.marks = units, scales, dictionary, marks

    def verdicts(
        self, settled: Settled, ratings: pl.DataFrame, patterns: pl.Series | None = None
    ) -> pl.DataFrame:
        """Returns each unit's `label`, `basis`, `n_votes`, `n_for` (its label) and `score`.

        `patterns` are those of the first pass, which spares finding them if nothing changed since.
        """
        votes = votes_in(ratings)
        by_unit = Groups.numbered(votes["unit"], self.units.height)
        if patterns is None or settled.current.height or settled.tiebreak.height:
            patterns = find_patterns(votes["last"], by_unit, self.dictionary)
        referenced = Groups.numbered(settled.reference["unit"], self.units.height)
        found = self._majorities(patterns).with_columns(
            score=self._mean_scores(votes),
            reference=referenced.max(settled.reference["last"]),
            is_contested=by_unit.sum(votes["last"] == CONFLICT) > 0,
        )
        reference = pl.col("reference")
        is_open = (reference == CONFLICT).fill_null(pl.col("is_contested"))
        has_only_a_mean = (pl.col("basis") == Basis.UNRESOLVED) & pl.col("score").is_not_null()
        found = found.select(
            pl.col("n_votes").fill_null(0),
            label=pl.when(~is_open).then(pl.coalesce(reference, "label")),
            basis=pl.when(is_open)
            .then(_basis(Basis.UNRESOLVED))
            .when(reference.is_not_null())
            .then(_basis(Basis.REFERENCE))
            .when(has_only_a_mean)
            .then(_basis(Basis.MEAN))
            .otherwise(pl.col("basis").fill_null(_basis(Basis.UNLABELLED))),
            score=pl.when(~is_open).then("score"),
        )
        is_for = found["label"].fill_null(-1).to_numpy()[by_unit.index] == votes["last"].to_numpy()
        n_for = np.bincount(by_unit.index[is_for], minlength=by_unit.size)
        found = found.with_columns(n_for=n_for.astype(np.int32))
        if self.marks:
            return with_majorities(found, self.units, votes.rename({"last": "label"}), self.marks)
        return found

    def without_withheld(self, verdicts: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
        """Reaches again the verdicts on the units in which some row is `withheld_by` anything."""
        has_vote = pl.col("withheld_by").is_null()
        affected = rows.filter(~has_vote)["unit"].implode()
        rows = rows.filter(pl.col("unit").is_in(affected))
        left, with_all = self._of_rows(rows.filter(has_vote)), self._of_rows(rows)
        basis, with_all_basis = pl.col("basis"), pl.lit(with_all["basis"])
        has_no_vote = (basis == Basis.UNLABELLED) & (with_all_basis != Basis.UNLABELLED)
        lost_majority = (basis == Basis.UNRESOLVED) & (with_all_basis != Basis.UNRESOLVED)
        left = left.with_columns(
            basis=pl.when(has_no_vote | lost_majority).then(_basis(Basis.WITHHELD)).otherwise(basis)
        )
        is_affected = self.units["unit"].is_in(affected)
        return pl.DataFrame(left[old.name].zip_with(is_affected, old) for old in verdicts)

    def _of_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        settled = settle_roles(rows)
        return self.verdicts(settled, rating_rows(settled))

    def _majorities(self, patterns: pl.Series) -> pl.DataFrame:
        """Where no whole label has most votes, a scale may make one of the parts that do."""
        found = pattern_verdicts(patterns, self.dictionary)
        for (question, _), scale, is_own in self._scopes("merges_votes"):
            is_split = (is_own & (found["basis"] == Basis.UNRESOLVED)).fill_null(False)
            members = pattern_members(patterns.filter(is_split), self.dictionary)
            spelled = members.with_columns(self.dictionary.decode(members["label"]))
            bags = spelled.group_by("pattern", maintain_order=True).agg("label", "k")
            merged = {}
            for pattern, labels, counts in bags.iter_rows():
                bag = [label for label, k in zip(labels, counts, strict=True) for _ in range(k)]
                if (label := scale.merge_votes(sorted(bag))) is not None:
                    merged[pattern] = self.dictionary.number(label_kind(question), label)
            made = patterns.replace_strict(merged, default=None, return_dtype=TERM)
            is_made = pl.lit(is_split & made.is_not_null())
            found = found.with_columns(
                label=pl.when(is_made).then(made).otherwise("label"),
                basis=pl.when(is_made).then(_basis(Basis.MAJORITY)).otherwise("basis"),
            )
        return found

    def _mean_scores(self, votes: pl.DataFrame) -> pl.Series:
        """Returns the mean of each unit's votes, or null unless they are grades or numbers."""
        totals, n = np.zeros((2, self.units.height))
        for _, scale, is_own in self._scopes("is_ordered"):
            given = votes.filter(is_own[votes["unit"]], pl.col("last") > CONFLICT)
            labels, unit = Groups.by([given["last"]]), given["unit"].to_numpy()
            values = scale.scores(self.dictionary.decode(given["last"][labels.members()]))
            totals += np.bincount(unit, values[labels.index], self.units.height)
            n += np.bincount(unit, minlength=self.units.height)
        return pl.Series(totals / np.where(n, n, np.nan), nan_to_null=True)

    def _scopes(self, trait: str) -> list[tuple[tuple[int, int], Scale, pl.Series]]:
        """Returns the scopes here whose scale has a trait, each with a mark on its units."""
        if not (wanted := {s for s, scale in self.scales.items() if getattr(scale, trait)}):
            return []
        question, rubric = self.units["question", "rubric_version"]
        present = self.units["question", "rubric_version"].unique().rows()
        return [
            (scope, self.scales[scope], (question == scope[0]) & (rubric == scope[1]))
            for scope in sorted(wanted.intersection(present))
        ]
