"""How often do the intervals on a model judge hold the truth? Each row is 2,000 made-up samples.

python benchmarks/judge_intervals.py
"""

from itertools import product

import numpy as np
from simulated import coverage, print_table

from agreement_core.stats.coefficients import cohen_kappa
from agreement_core.stats.corrected import corrected_rates
from agreement_core.stats.counts import CountMatrix
from agreement_core.stats.distances import Nominal
from agreement_core.stats.intervals import evaluate, paired_difference
from agreement_core.stats.judged import JudgedCases, Strata

SAMPLES = 2000
BOTH = np.arange(2)


def judged(calls, standard, cluster=0):
    """Each array is (samples, cases), and `standard` is −1 where nobody checked."""
    sample = np.arange(len(calls))[:, None]
    columns = np.stack(
        np.broadcast_arrays(sample, cluster, standard + 1, *np.atleast_3d(calls).transpose(2, 0, 1))
    )
    shape = columns.max(axis=(1, 2)) + 1
    keys, n = np.unique(np.ravel_multi_index(columns, shape), return_counts=True)
    group, cluster, rank, *models = np.unravel_index(keys, shape)
    panel = CountMatrix.of_one(rank - 1).where(rank > 0)
    shared = len(calls), group, n.astype(float), np.ones(len(n)), cluster
    return [JudgedCases(*shared, CountMatrix.of_one(each), panel, rank) for each in models]


def careful(rng, truth, care, share):
    """The true label, or else a guess by the share of passes. Its kappa is the mean `care`."""
    return np.where(rng.random(truth.shape) < care, truth, rng.random(truth.shape) < share)


def paired_differences():
    """A new prompt answers some of the cases afresh, with more care or with the same."""
    rows = []
    for seed, design in enumerate(product((50, 200, 1000), (0.5, 0.1), (0.2, 1), (0.6, 0.9))):
        (cases, share, afresh, care), rng = design, np.random.default_rng(seed)
        truth = (rng.random((SAMPLES, cases)) < share).astype(int)
        old = careful(rng, truth, 0.6, share)
        new = np.where(rng.random(truth.shape) < afresh, careful(rng, truth, care, share), old)
        sides = (each.scorable(as_clusters=True) for each in judged(np.dstack([old, new]), truth))
        *_, gap = paired_difference(*(each.grouped for each in sides), cohen_kappa, Nominal(2))
        rows.append([*design, f"{coverage(afresh * (care - 0.6), *gap[:3]):.1f}"])
    print_table(["Cases", "Passes", "Answered afresh", "Its kappa", "Paired difference"], rows)


def rates():
    """Of 2,000 cases some are checked: at random, or as many passes as fails."""
    rows = []
    designs = product((50, 200), (0.4, 0.1), (0.5, 0.9), ("at random", "by verdict"))
    for seed, design in enumerate(designs):
        (checked, share, kappa, chosen), rng = design, np.random.default_rng(seed)
        truth = (rng.random((SAMPLES, 2000)) < share).astype(int)
        calls = careful(rng, truth, kappa, share)
        place = np.where(calls, calls.cumsum(axis=1), (1 - calls).cumsum(axis=1))
        is_checked = np.arange(2000) < checked if chosen == "at random" else place <= checked // 2
        (cases,) = judged(calls, np.where(is_checked, truth, -1))
        _, rate = corrected_rates(cases, CountMatrix.of_one(BOTH), 2)
        strata = Strata.by_label(cases, BOTH)
        grouped = cases.scorable(strata.factors(strata.were_chosen(np.arange(SAMPLES)))).grouped
        (numbers,) = evaluate(grouped, [(cohen_kappa, Nominal(2))])
        covered = coverage(share, *rate[1:]), coverage(kappa, *numbers[:3])
        rows.append([*design, *(f"{each:.1f}" for each in covered)])
    print_table(["Checked", "Passes", "Kappa", "Chosen", "Corrected rate", "Kappa"], rows)


def clusters():
    """With a strong effect, a cluster has its own share of passes, difficulty and gain."""
    rows = []
    designs = product((10, 20, 50, 200), ("equal", "unequal"), ("strong", "none"))
    for seed, design in enumerate(designs):
        (n_clusters, sizes, effect), rng = design, np.random.default_rng(seed)
        spread = np.linspace(-1.5, 1.5, n_clusters) * (sizes == "unequal")  # twentyfold
        cluster = np.repeat(np.arange(n_clusters), np.ceil(8 * np.exp(spread)).astype(int))

        def by_cluster(*values, rng=rng, cluster=cluster, effect=effect):
            drawn = rng.choice(values, (SAMPLES, cluster[-1] + 1))[:, cluster]
            return drawn if effect == "strong" else np.full(drawn.shape, np.mean(values))

        truth = (rng.random((SAMPLES, len(cluster))) < by_cluster(0.1, 0.3, 0.5)).astype(int)
        old = careful(rng, truth, by_cluster(0.95, 0.85, 0.3), 0.3)
        new = np.where(rng.random(truth.shape) < by_cluster(0, 0.2, 0.7), truth, old)
        first, second = (
            each.scorable().grouped for each in judged(np.dstack([old, new]), truth, cluster + 1)
        )
        (plain,) = judged(old, truth)
        kappas = (
            evaluate(each, [(cohen_kappa, Nominal(2))])[0]
            for each in (plain.scorable().grouped, first)
        )
        *_, gap = paired_difference(first, second, cohen_kappa, Nominal(2))
        (half,) = judged(old, np.where(rng.random(truth.shape) < 0.5, truth, -1), cluster + 1)
        _, rate = corrected_rates(half, CountMatrix.of_one(BOTH), 2)
        covered = [coverage(0.7, *each[:3]) for each in kappas]
        covered += [coverage(0.3 * 0.3, *gap[:3]), coverage(0.3, *rate[1:])]
        rows.append([*design, *(f"{each:.1f}" for each in covered)])
    header = ["Clusters", "Sizes", "Effect", "Kappa without `cluster`", "Kappa"]
    print_table([*header, "Paired difference", "Corrected rate"], rows)


if __name__ == "__main__":
    paired_differences()
    rates()
    clusters()
