"""The pairing rules and nominal alpha once more, in plain Python, to check the real ones against.

It keeps every row that was ever delivered and recomputes all from nothing, with no frames, no
SQL, and no code shared with the tool.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import permutations
from typing import NamedTuple

CONFLICT = object()


class Row(NamedTuple):
    case_id: str
    rater: str
    label: str
    labelled_at: str
    locale: str


@dataclass
class File:
    content: list[Row] = field(default_factory=list)
    counted: list[tuple[Row, int]] = field(default_factory=list)  # with the run that brought it

    def deliver(self, rows, run):
        self.counted += [(row, run) for row in (Counter(rows) - Counter(self.content)).elements()]
        self.content = list(rows)

    def replace(self):
        wanted, kept = Counter(self.content), []
        for row, run in reversed(self.counted):
            if wanted[row]:
                wanted[row] -= 1
                kept.append((row, run))
        self.counted = kept[::-1]


def first_and_last(sightings):
    """From one rater's (row, run) pairs on one case."""
    is_timed = all(row.labelled_at for row, _ in sightings)
    moments = defaultdict(set)
    for row, run in sightings:
        moments[row.labelled_at if is_timed else "", run].add(row.label)
    ordered = [moments[moment] for moment in sorted(moments)]
    arrival = {label: min(i for i, s in enumerate(ordered) if label in s) for label in ordered[-1]}
    newest = {label for label, at in arrival.items() if at == max(arrival.values())}
    return tuple(min(end) if len(end) == 1 else CONFLICT for end in (ordered[0], newest))


def alpha(panels):
    pairs = Counter()
    for panel in panels:
        for pair in permutations(panel, 2):
            pairs[pair] += Fraction(1, len(panel) - 1)
    totals = Counter()
    for (label, _), n in pairs.items():
        totals[label] += n
    if len(totals) < 2:
        return None
    observed = sum(n for (a, b), n in pairs.items() if a != b)
    expected = sum(totals[a] * totals[b] for a, b in permutations(totals, 2)) / (totals.total() - 1)
    return float(1 - observed / expected)


def verdict(votes):
    if not votes:
        return None, "unlabelled"
    if CONFLICT in votes:
        return None, "unresolved"
    label, n = Counter(votes).most_common(1)[0]
    if 2 * n <= len(votes):
        return None, "unresolved"
    return label, "single" if len(votes) == 1 else "unanimous" if n == len(votes) else "majority"


class Expected:
    def __init__(self, sightings, models, abstain, spammers):
        """`spammers` has the day from which each excluded rater's labels do not count."""
        self.locales = defaultdict(set)
        by_rater, with_spam = defaultdict(list), defaultdict(list)
        for row, run in sightings:
            self.locales[row.case_id].add(row.locale)
            if row.label and row.label not in abstain and row.rater not in models:
                with_spam[row.case_id, row.rater].append((row, run))
                if row.rater not in spammers or row.labelled_at < spammers[row.rater]:
                    by_rater[row.case_id, row.rater].append((row, run))
        self.ratings = {key: first_and_last(rows) for key, rows in by_rater.items()}
        self.ends, self.all_votes = defaultdict(list), defaultdict(list)
        for (case_id, _), ends in self.ratings.items():
            self.ends[case_id].append(ends)
        for (case_id, _), rows in with_spam.items():
            self.all_votes[case_id].append(first_and_last(rows)[1])

    def labels(self, end):
        """Each case, rater and label, of the first passes or of the votes."""
        return sorted(
            (*k, ends[end]) for k, ends in self.ratings.items() if ends[end] is not CONFLICT
        )

    def locale(self, case_id):
        return min(self.locales[case_id]) if len(self.locales[case_id]) == 1 else "(mixed)"

    def slices(self, end, by_locale):
        """For each slice value: alpha, the cases seen, those compared, and their labels."""
        panels = defaultdict(list)
        for case_id in self.locales:
            panel = [ends[end] for ends in self.ends[case_id] if ends[end] is not CONFLICT]
            for value in ["all", *[self.locale(case_id)] * by_locale]:
                panels[value].append(panel)
        return {
            value: (alpha(found), len(found), sum(len(p) > 1 for p in found), sum(map(len, found)))
            for value, found in panels.items()
        }

    def case_labels(self):
        found = {}
        for case in self.locales:
            label, basis = verdict([last for _, last in self.ends[case]])
            would_be, _ = verdict(self.all_votes[case])
            has_lost_all = basis == "unlabelled" and self.all_votes[case]
            is_withheld = label is None and (would_be or has_lost_all)
            found[case] = label, "withheld" if is_withheld else basis
        return found
