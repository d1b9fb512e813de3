"""How often do the 95% intervals hold the truth? Prints the tables of docs/methods.md.

python benchmarks/interval_coverage.py [headline] [others]
"""

import sys
from functools import partial
from itertools import product

import numpy as np
from simulated import careful_or_guessing, count_cases, coverage, noisy_scores, print_table

from agreement_core.stats import coefficients as c
from agreement_core.stats import icc, one_vs_rest, prior
from agreement_core.stats.counts import CountMatrix
from agreement_core.stats.distances import Linear, Nominal, Quadratic, Ratio
from agreement_core.stats.intervals import Numbers, evaluate
from agreement_core.stats.set_distances import Jaccard, Masi

SAMPLES, RESAMPLES = 2000, 400
CASES, RATERS, KAPPAS = (30, 100, 300, 1000), (2, 3, 5), (0.4, 0.8)
POPULATION = 400_000  # cases that stand for the truth where it has no closed form
CLASSES = {
    "2, at 1%": [0.99, 0.01],
    "2, at 4%": [0.96, 0.04],
    "2, at 10%": [0.9, 0.1],
    "2, at 50%": [0.5, 0.5],
    "5, even": [0.2] * 5,
    "12, skewed": np.array([48, 32, 4, 3.5, 3, 2.5, 2, 1.5, 1, 1, 1, 0.5]) / 100,
}


def headline():
    """Cohen's kappa for two raters and alpha for more, beside two common intervals."""
    found = {}
    for seed, design in enumerate(product(CLASSES, RATERS, KAPPAS, CASES)):
        classes, raters, kappa, cases = design
        rng, shares = np.random.default_rng(seed), CLASSES[classes]
        samples = careful_or_guessing(rng, (SAMPLES, cases, raters), shares, kappa)
        grouped, distance = count_cases(samples, first_alone=raters == 2), Nominal(len(shares))
        formula = c.cohen_kappa if raters == 2 else c.krippendorff_alpha
        value, low, high, *_ = evaluate(grouped, [(formula, distance)])[0]
        with np.errstate(divide="ignore", invalid="ignore"):
            wald = 1.96 * np.sqrt(grouped.variance(formula(c.Ratings(grouped, distance)).estimate))
            resampled = percentile_bootstrap(rng, grouped, len(shares))
        limits = [(low, high), (value - wald, value + wald), resampled]
        found[design] = [coverage(kappa, value, *pair) for pair in limits]

    methods = ["Published", "Wald", "Percentile bootstrap"]
    columns = np.array(list(found.values())).T
    print_table(
        ["Interval", *SPREAD], [[m, *spread(x)] for m, x in zip(methods, columns, strict=True)]
    )
    print_table(
        ["Classes", "Raters", "Kappa", "Cases", *methods],
        [[*design, *np.round(x, 1)] for design, x in found.items() if not 92 <= x[0] <= 98],
    )


def percentile_bootstrap(rng, grouped, n_classes):
    """The coefficient on resampled cases, by dense arithmetic that is quick enough to repeat."""
    votes = np.zeros((len(grouped.group), n_classes))
    votes[grouped.panel.row, grouped.panel.label] = grouped.panel.amount
    own = votes if grouped.own is None else np.eye(n_classes)[grouped.own]
    r, cases = grouped.size[0], int(grouped.per_group.n[0])
    agreeing = (own * votes).sum(axis=1)
    if grouped.own is None:
        agreeing = (agreeing - r) / (r * (r - 1))
    without_replacement = 1 - 1 / (cases * r) if grouped.own is None else 1
    limits = np.full((grouped.n_groups, 2), np.nan)
    ends = np.cumsum(np.bincount(grouped.group))
    for sample, cells in enumerate(np.split(np.arange(len(votes)), ends[:-1])):
        drawn = rng.multinomial(cases, grouped.cases.n[cells] / cases, RESAMPLES) / cases
        chance = ((drawn @ own[cells]) * (drawn @ votes[cells])).sum(axis=1) / r**2
        values = 1 - without_replacement * (1 - drawn @ agreeing[cells]) / (1 - chance)
        if (defined := chance < 1 - 1e-12).any():
            limits[sample] = np.quantile(values[defined], [0.025, 0.975])
    return limits.T


def classes(rng, shape, kappa):
    return careful_or_guessing(rng, shape, [0.6, 0.3, 0.1], kappa), None


def flags(rng, shape, kappa):
    return careful_or_guessing(rng, shape, [0.9, 0.1], kappa), None


def grades(rng, shape, reliability):
    scores = noisy_scores(rng, shape, reliability, np.linspace(-0.1, 0.1, shape[-1]))
    return np.digitize(scores, [-1.6, -0.9, -0.1, 0.8]), np.arange(1.0, 6.0)


def scores(rng, shape, reliability):
    drawn = noisy_scores(rng, shape, reliability, np.linspace(-0.1, 0.1, shape[-1]))
    values, labels = np.unique(drawn, return_inverse=True)
    return labels, values


def tags(rng, shape, kappa):
    """Sets of up to three members, numbered as bits."""
    shares = (0.5, 0.3, 0.1)
    bits = [careful_or_guessing(rng, shape, [1 - p, p], kappa) << i for i, p in enumerate(shares)]
    label, member = np.nonzero(np.arange(8)[:, None] & [1, 2, 4])
    return np.sum(bits, axis=0), CountMatrix(8, label, member, np.ones(len(label)))


def together(formula, distance=None, first_alone=False, disputed=prior.DISPUTED_CASES):
    def run(samples, values):
        metric = distance(values) if distance else Nominal(samples.max() + 1)
        return evaluate(count_cases(samples, first_alone), [(formula, metric)], disputed)[0]

    return run


retrieval = partial(together, first_alone=True, disputed=prior.DISPUTED_CASES_FOR_RETRIEVAL)


def one_by_one(statistic):
    def run(samples, values):
        results = []
        for sample in samples:
            used, labels = np.unique(sample, return_inverse=True)
            raters = np.broadcast_to(np.arange(labels.shape[1]), labels.shape).ravel()
            by_rater = CountMatrix.collect(
                labels.shape[1], raters, labels.ravel(), np.ones(labels.size)
            )
            results.append(statistic(count_cases(labels[None]), by_rater, values[used]))
        return Numbers(*np.concatenate(results, axis=1))

    return run


def conger(grouped, by_rater, values):
    return evaluate(grouped, [(partial(c.conger_kappa, by_rater), Nominal(len(values)))])[0]


def anova(grouped, values):
    return icc.anova(grouped, icc.score_sums(grouped.panel, values), span=np.ptp(values) or 1.0)


def two_way(grouped, by_rater, values, absolute):
    return icc.two_way(anova(grouped, values), icc.score_sums(by_rater, values)["mean"], absolute)


# A mean's ICC has the limits of the single rater's, transformed, so it covers when that does.
ICCS = {
    "icc_1": lambda grouped, _, values: icc.one_way(anova(grouped, values))[0],
    "icc_2": lambda *data: two_way(*data, absolute=True)[0],
    "icc_3": lambda *data: two_way(*data, absolute=False)[0],
}
OTHERS = [
    ("percent_agreement", classes, together(c.percent_agreement)),
    ("fleiss_kappa", classes, together(c.fleiss_kappa)),
    ("gwet_ac", classes, together(c.gwet_ac)),
    ("brennan_prediger", classes, together(c.brennan_prediger)),
    ("accuracy", classes, together(c.accuracy, first_alone=True)),
    ("cohen_kappa, summed tables", classes, together(c.cohen_kappa, first_alone=True)),
    ("specific_agreement", flags, together(one_vs_rest.specific_agreement)),
    ("prevalence", flags, together(one_vs_rest.prevalence)),
    ("precision", flags, retrieval(one_vs_rest.precision)),
    ("recall", flags, retrieval(one_vs_rest.recall)),
    ("f1", flags, retrieval(one_vs_rest.f1)),
    ("cohen_kappa, linear", grades, together(c.cohen_kappa, Linear, first_alone=True)),
    ("cohen_kappa, quadratic", grades, together(c.cohen_kappa, Quadratic, first_alone=True)),
    ("gwet_ac, quadratic", grades, together(c.gwet_ac, Quadratic)),
    ("alpha, ordinal", grades, together(c.ordinal_alpha)),
    ("alpha, interval", grades, together(c.krippendorff_alpha, Quadratic)),
    ("alpha, ratio", grades, together(c.krippendorff_alpha, Ratio)),
    ("conger_kappa", grades, one_by_one(conger)),
    *((name, grades, one_by_one(statistic)) for name, statistic in ICCS.items()),
    ("alpha, interval", scores, together(c.krippendorff_alpha, Quadratic)),
    *((name, scores, one_by_one(statistic)) for name, statistic in ICCS.items()),
    ("alpha, jaccard", tags, together(c.krippendorff_alpha, Jaccard)),
    ("alpha, masi", tags, together(c.krippendorff_alpha, Masi)),
]


def others():
    """Every other interval, on the kind of labels that it is for."""
    rows, outside = [], []
    for name, draw, run in OTHERS:
        found = []
        for seed, (raters, level) in enumerate(product((2, 5), KAPPAS)):
            rng = np.random.default_rng(seed)
            truth = run(*draw(rng, (1, POPULATION, raters), level)).value[0]
            for cases in CASES[:3]:
                numbers = run(*draw(rng, (SAMPLES // 2, cases, raters), level))
                found.append(coverage(truth, *numbers[:3]))
                if not 92 <= found[-1] <= 98:
                    outside.append([name, draw.__name__, raters, level, cases, f"{found[-1]:.1f}"])
        rows.append([name, draw.__name__, *spread(np.array(found))])
    print_table(["Number", "Labels", *SPREAD], rows)
    print_table(["Number", "Labels", "Raters", "Agreement", "Cases", "Coverage"], outside)


SPREAD = ["Designs in 92–98%", "Lowest", "Median", "Highest"]


def spread(coverages):
    inside = np.count_nonzero((coverages >= 92) & (coverages <= 98))
    return [f"{inside} of {len(coverages)}", *np.quantile(coverages, [0, 0.5, 1]).round(1)]


if __name__ == "__main__":
    for part in sys.argv[1:] or ["headline", "others"]:
        {"headline": headline, "others": others}[part]()
