"""Do sample weights recover a queue's kappa, and does the judge test tell good from bad?

python benchmarks/samples_and_judges.py
"""

from collections import Counter
from itertools import product

import numpy as np
from simulated import careful_or_guessing, count_cases, coverage, print_table

from agreement_core.stats import alt_test
from agreement_core.stats.coefficients import cohen_kappa, krippendorff_alpha
from agreement_core.stats.counts import CountMatrix
from agreement_core.stats.distances import Nominal
from agreement_core.stats.intervals import compare, evaluate

SAMPLES = 1000
AUDITED = 0.05
HUMANS, HUMAN_KAPPA, MARGIN = 4, 0.7, 0.1


def audit_samples():
    """A second rater sees every case that the first flagged, and 5% of the rest."""
    rows = []
    for seed, design in enumerate(product((2000, 10_000), (0.02, 0.1), (0.4, 0.8))):
        queue, flagged, kappa = design
        rng = np.random.default_rng(seed)
        labels = careful_or_guessing(rng, (SAMPLES, queue, 2), [1 - flagged, flagged], kappa)
        chance = np.where(labels[..., 0] == 1, 1, AUDITED)
        reviewed = rng.random(chance.shape) < chance
        rows.append([*design])
        for weight in (reviewed / chance, reviewed * 1.0):
            numbers = evaluate(count_cases(labels, True, weight), [(cohen_kappa, Nominal(2))])[0]
            rows[-1] += [f"{numbers.value.mean():.2f}", f"{coverage(kappa, *numbers[:3]):.1f}"]
    header = ["Queue", "Flagged", "Kappa", "Weighted", "Coverage", "Unweighted", "Coverage"]
    print_table(header, rows)


def judges():
    """A judge as careful as the humans, a careless one, and one that gives a single label."""
    rows = []
    designs = product(([0.4, 0.3, 0.3], [0.96, 0.04]), (100, 500), ("as good", "worse", "constant"))
    for seed, (shares, cases, judge) in enumerate(designs):
        rng, distance = np.random.default_rng(seed), Nominal(len(shares))
        labels = careful_or_guessing(rng, (SAMPLES, cases, 1 + HUMANS), shares, HUMAN_KAPPA)
        kept = {"as good": 1, "worse": 0.5, "constant": 0}[judge]
        instead = 0 if judge == "constant" else rng.choice(len(shares), (SAMPLES, cases), p=shares)
        labels[..., 0] = np.where(rng.random((SAMPLES, cases)) < kept, labels[..., 0], instead)

        verdicts = Counter(verdict(sample, distance) for sample in labels)
        *_, gap = compare(count_cases(labels, True), cohen_kappa, krippendorff_alpha, distance)
        covered = coverage((kept - 1) * HUMAN_KAPPA, *gap[:3])
        shown = (f"{verdicts[name] / SAMPLES:.1%}" for name in ("pass", "fail", "uninformative"))
        rows.append([f"{max(shares):.0%}", cases, judge, *shown, f"{covered:.1f}"])
    header = ["Commonest label", "Cases", "Judge", "pass", "fail", "uninformative", "Coverage"]
    print_table(header, rows)


def verdict(sample, distance):
    """The first column is the judge's."""
    case, human = np.divmod(np.arange(len(sample) * HUMANS), HUMANS)
    label, one = sample[:, 1:].ravel(), np.ones(len(case))
    held = alt_test.HeldOut(
        human, label, CountMatrix.collect(len(sample), case, label, one).take(case), one
    )
    constant = np.full(len(case), np.bincount(label).argmax())
    return alt_test.verdict(
        *(alt_test.contest(held, given, distance, MARGIN) for given in (sample[case, 0], constant))
    )


if __name__ == "__main__":
    audit_samples()
    judges()
