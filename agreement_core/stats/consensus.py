"""Finds each case's likeliest class, weighing raters by skill.

The model is that of Dawid and Skene (1979): a rater has a table of what they say for each true
class. Three things keep it from being too sure. Each table is shrunk towards the team's, the fit
stops after three rounds, and the evidence of a case's many labels is damped.

A case is weighed only on the classes that it was given, and all others share one remainder. So the
work grows with the labels, and not with raters × classes².
"""

from typing import NamedTuple

import numpy as np

from agreement_core.stats.arrays import Floats, Ints, distinct, matches, sums

MOST_UNWEIGHED_RATERS = 3  # so few cannot show which of them is right
_ROUNDS = 3  # with more, the model talks itself into its mistakes
_PRIOR_LABELS = 10  # the weight of the team's table in each row of a rater's
_PRIOR_HITS = 2  # the team's table starts with these right labels for each class, and one at random
_MOST_ERROR = 0.95
_CORRELATION = 0.25  # of two labels on a case: r of them are worth r / (1 + (r − 1) × this)
_MODEL_WEIGHT = 0.8  # the rest goes to the share of the votes
_LEAST_SHARE = 0.05  # a class with less joins the remainder, which bounds the work on large panels
_DECIMALS = 9
TIE = -1


class Consensus(NamedTuple):
    """Each case's likeliest class, or TIE, and the chance that such a class is right."""

    label: Ints
    probability: Floats


class _Candidates(NamedTuple):
    """The classes on which each case is weighed, in order of case."""

    case: Ints
    label: Ints
    votes: Ints


def consensus(case: Ints, rater: Ints, label: Ints, n_classes: int) -> Consensus:
    """Returns the consensus of labels. Cases, raters and classes are numbered from 0, without gaps.

    A small team gets the majority and its smoothed share. `n_classes` may count unused classes.
    """
    size = np.bincount(case)
    candidates = _candidates(case, label, size)
    chance = (candidates.votes + 1 / n_classes) / (size[candidates.case] + 1)
    if rater.max(initial=0) >= MOST_UNWEIGHED_RATERS and n_classes > 1:
        weighed = _Model(case, rater, label, n_classes, candidates).fitted()
        chance = _MODEL_WEIGHT * weighed + (1 - _MODEL_WEIGHT) * chance

    best = _largest(candidates.case, chance, np.zeros(len(size)))
    is_best = chance > best[candidates.case] - 10.0**-_DECIMALS
    winners, likeliest = candidates.case[is_best], np.empty(len(size), np.int64)
    likeliest[winners] = candidates.label[is_best]
    likeliest[np.bincount(winners) > 1] = TIE
    return Consensus(likeliest, best.round(_DECIMALS))


def _candidates(case: Ints, label: Ints, size: Ints) -> _Candidates:
    (of_case, given), place = distinct(case, label)
    votes = np.bincount(place)
    most = _largest(of_case, votes.astype(np.float64), np.zeros(len(size)))
    is_kept = votes >= np.minimum(_LEAST_SHARE * size, most)[of_case]
    return _Candidates(of_case[is_kept], given[is_kept], votes[is_kept])


def _largest(group: Ints, values: Floats, start: Floats) -> Floats:
    largest = start.copy()
    np.maximum.at(largest, group, values)
    return largest


class _Model:
    """The raters' tables, of which only the cells that some case needs are held.

    A cell is a rater, a true class and the class that they said. A row is a rater and one class.
    A link joins a label to one candidate of its case, and so to the cell that it falls in if that
    candidate is true.
    """

    def __init__(
        self, case: Ints, rater: Ints, label: Ints, n_classes: int, candidates: _Candidates
    ) -> None:
        self.case, self.candidates, self.n_classes = case, candidates, n_classes
        self.size, self.n_raters = np.bincount(case), int(rater.max()) + 1

        of_label, self.link_candidate = matches(case, candidates.case)
        (self.rater, self.true, self.said), self.link_cell = distinct(
            rater[of_label], candidates.label[self.link_candidate], label[of_label]
        )
        self.is_hit = self.true == self.said
        _, self.team_cell = distinct(self.true, self.said)
        (self.row_rater, self.row_class), rows = distinct(
            np.tile(self.rater, 2), np.concatenate([self.true, self.said])
        )
        self.true_row, self.said_row = np.split(rows, 2)
        self.label_row = np.empty(len(case), np.int64)
        self.label_row[of_label] = self.said_row[self.link_cell]

        self.share = candidates.votes / self.size[candidates.case]
        prevalence = sums(candidates.label, self.share, n_classes) + 1
        self.prevalence = prevalence / prevalence.sum()
        has_remainder = np.bincount(candidates.case) < n_classes
        remainder = 1 - np.bincount(candidates.case, self.prevalence[candidates.label])
        self.log_remainder = np.log(
            remainder, out=np.full(len(remainder), -np.inf), where=has_remainder
        )

    def fitted(self) -> Floats:
        """Returns the chance of each candidate."""
        belief, remainder = self.share, np.zeros(len(self.size))
        for _ in range(_ROUNDS - 1):
            belief, remainder = self._beliefs(*self._tables(belief, remainder))
        damping = 1 / (1 + (self.size - 1) * _CORRELATION)
        return self._beliefs(*self._tables(belief, remainder), damping)[0]

    def _tables(self, belief: Floats, remainder: Floats) -> tuple[Floats, Floats]:
        """Returns each cell's chance, and each row's chance of saying its class when it is false.

        A lone label teaches nothing: it would only vouch for its own rater.
        """
        is_compared, q, n_rows = self.size > 1, self.n_classes, len(self.row_class)
        n = np.bincount(
            self.link_cell, (belief * is_compared[self.candidates.case])[self.link_candidate]
        )
        hits = sums(self.true_row, n * self.is_hit, n_rows)
        misses = n * ~self.is_hit

        # Where the remainder is true, every label is wrong. Those errors are spread over the
        # classes that were not said, by prevalence.
        all_wrong = sums(self.label_row, (remainder * is_compared)[self.case], n_rows)
        stray = all_wrong / (1 - self.prevalence[self.row_class])
        team_stray, rater_stray = self._by_class(stray), self._by_rater(stray)

        team_hits = self._by_class(hits) + _PRIOR_HITS + 1 / q
        team_misses = sums(self.true, misses, q) + 1 - 1 / q
        team_misses += self.prevalence * (team_stray.sum() - team_stray)
        team_total = team_hits + team_misses
        team_error = team_misses / team_total

        # A rater's factor is their errors over those that the team would make on their cases.
        false_alarms = sums(self.said_row, misses, n_rows) + all_wrong
        expected = sums(self.rater, n * team_error[self.true], self.n_raters)
        expected += self._by_rater(all_wrong) * (self.prevalence * team_error).sum()
        shrinkage = _PRIOR_LABELS * team_misses.sum() / team_total.sum()
        factor = (self._by_rater(false_alarms) + shrinkage) / (expected + shrinkage)

        error = np.minimum(_MOST_ERROR, factor[self.rater] * team_error[self.true])
        of_true = self.prevalence[self.true]
        team_n = np.bincount(self.team_cell, n)[self.team_cell] + of_true * team_stray[self.said]
        prior = np.where(self.is_hit, 1 - error, error * (team_n + 1 / q) / team_misses[self.true])
        total = sums(self.true_row, n, n_rows)
        total += self.prevalence[self.row_class] * (rater_stray[self.row_rater] - stray)
        n += of_true * stray[self.said_row] * ~self.is_hit
        table = (n + _PRIOR_LABELS * prior) / (total[self.true_row] + _PRIOR_LABELS)

        team_alarm = (self._by_class(false_alarms) + 1 - 1 / q) / (team_total.sum() - team_total)
        alarm = np.minimum(_MOST_ERROR, factor[self.row_rater] * team_alarm[self.row_class])
        chances = self._by_rater(hits + false_alarms)[self.row_rater] - total
        return table, (false_alarms + _PRIOR_LABELS * alarm) / (chances + _PRIOR_LABELS)

    def _beliefs(
        self, table: Floats, alarm: Floats, damping: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Returns the chance of each candidate, and of each case's remainder."""
        of_case = self.candidates.case
        given = np.log(self.prevalence)[self.candidates.label]
        given += np.bincount(self.link_candidate, np.log(table)[self.link_cell])
        other = self.log_remainder + sums(self.case, np.log(alarm)[self.label_row], len(self.size))
        if damping is not None:
            given, other = given * damping[of_case], other * damping
        top = _largest(of_case, given, other)
        given, other = np.exp(given - top[of_case]), np.exp(other - top)
        total = np.bincount(of_case, given) + other
        return given / total[of_case], other / total

    def _by_class(self, of_rows: Floats) -> Floats:
        return sums(self.row_class, of_rows, self.n_classes)

    def _by_rater(self, of_rows: Floats) -> Floats:
        return sums(self.row_rater, of_rows, self.n_raters)
