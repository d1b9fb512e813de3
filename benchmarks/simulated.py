"""Made-up raters for the simulations. A sample is (cases, raters); many are stacked in front."""

import numpy as np

from agreement_core.stats.arrays import distinct
from agreement_core.stats.counts import Cases, CountMatrix, GroupedCounts


def careful_or_guessing(rng, shape, shares, kappa):
    """Each label is the true class, or else a guess by `shares`. The population has this kappa."""
    truth = rng.choice(len(shares), (*shape[:-1], 1), p=shares)
    guess = rng.choice(len(shares), shape, p=shares)
    return np.where(rng.random(shape) < np.sqrt(kappa), truth, guess)


def noisy_scores(rng, shape, reliability, offsets=0.0):
    """A normal true score with normal error, and each rater's own offset."""
    truth = rng.normal(0, np.sqrt(reliability), (*shape[:-1], 1))
    return truth + rng.normal(0, np.sqrt(1 - reliability), shape) + offsets


def count_cases(samples, first_alone=False, weight=1.0):
    """A group for each sample. Cases of weight 0 are left out.

    With `first_alone`, the first rater is set against the others.
    """
    weight = np.broadcast_to(weight, samples.shape[:2])
    sample, case = np.nonzero(weight)
    labels = samples[sample, case]
    labels[:, first_alone:].sort(axis=1)
    cell = sample
    for column in labels.T:
        _, cell = distinct(cell, column)
    n_cells = cell.max() + 1
    example = np.empty(n_cells, dtype=np.int64)
    example[cell] = np.arange(len(cell))
    panel = labels[example, first_alone:]
    row = np.repeat(np.arange(n_cells), panel.shape[1])
    return GroupedCounts(
        len(samples),
        sample[example],
        Cases.each_weighing(np.ones(len(cell)), weight[sample, case]).merge(cell, n_cells),
        CountMatrix.collect(n_cells, row, panel.ravel(), np.ones(len(row))),
        labels[example, 0] if first_alone else None,
    )


def coverage(truth, value, low, high):
    """The percentage of intervals that hold the truth, among samples that have a value."""
    defined = np.isfinite(value)
    return 100 * ((low <= truth) & (truth <= high))[defined].mean()


def print_table(header, rows):
    """As Markdown, ready for the docs."""
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
