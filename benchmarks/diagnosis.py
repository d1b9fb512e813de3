"""Are planted situations and bad raters found, and is nothing found where nothing is planted?

python benchmarks/diagnosis.py [situations] [raters]
"""

import sys
from collections import Counter

import duckdb
import numpy as np
from planted import chats, panel_of, rated
from simulated import print_table

from agreement_core.diagnose.candidates import families
from agreement_core.diagnose.conditions import predicate
from agreement_core.diagnose.raters import flag_raters
from agreement_core.diagnose.search import search

CASES, CAMPAIGNS, DRAWS = 3000, 40, 5
RATES = [(0.05, 0.6), (0.1, 0.4), (0.1, 0.3)]  # of disagreement, outside and inside
PANELS = 100
HABITS = ("constant", "random", "inverted", "copy")
EVEN, SKEWED, FIVE = [0.5, 0.5], [0.95, 0.05], [0.4, 0.3, 0.15, 0.1, 0.05]


def is_planted(found, attributes, planted):
    """Whether the cases of the first situation and the planted ones overlap by 70% (Jaccard)."""
    if not found:
        return False
    query = f"SELECT coalesce({predicate(found[0].conditions)}, false) FROM attributes"
    selected = duckdb.sql(query).pl().to_series().to_numpy()
    return (selected & planted).sum() >= 0.7 * (selected | planted).sum()


def situations():
    hits = Counter()
    for seed in range(CAMPAIGNS):
        rng = np.random.default_rng(seed)
        attributes, masks = chats(rng, CASES)
        conditions = [family for column in attributes for family in families(column.name, column)]
        for outside, inside in RATES * DRAWS:
            for name, planted in {**masks, "noise": np.zeros(CASES, dtype=bool)}.items():
                disputed = rng.random(CASES) < np.where(planted, inside, outside)
                found = search(conditions, disputed, rng.random(CASES) < 0.5)
                is_hit = is_planted(found, attributes, planted) if planted.any() else bool(found)
                hits[outside, inside, name] += is_hit
    header = ["Outside", "Inside", "Locale and length first", "Word first", "Any in noise"]
    names = ("long_de", "word", "noise")
    print_table(
        header,
        [
            [f"{rate:.0%}" for rate in rates]
            + [f"{hits[*rates, name] / (CAMPAIGNS * DRAWS):.1%}" for name in names]
            for rates in RATES
        ],
    )


def raters():
    """Each panel is drawn twice: with one rater of each habit, and with honest raters only."""
    designs = [
        ("2 even", EVEN, 10, 5, 600),
        ("5", FIVE, 10, 5, 600),
        ("2, at 95:5", SKEWED, 10, 5, 3000),
        ("5", FIVE, 20, 3, 6000),
        ("5", FIVE, 12, 2, 6000),
        ("5", FIVE, 10, 5, 120),
    ]
    rows = []
    for title, shares, pool, per_case, n in designs:
        caught, wronged = Counter(), Counter()
        for seed in range(PANELS):
            rng = np.random.default_rng(seed)
            accuracies = rng.uniform(0.75, 0.95, pool)
            flags = flag_raters(panel_of(rated(rng, n, accuracies, shares, per_case, HABITS)))
            caught.update(habit for rater, habit in enumerate(HABITS) if rater in flags)
            # The last rater is the one who is copied, and is flagged with the copy.
            wronged["mixed"] += any(len(HABITS) <= rater < pool - 1 for rater in flags)
            honest = panel_of(rated(rng, n, accuracies, shares, per_case))
            wronged["honest"] += bool(flag_raters(honest))
        counts = [*(caught[habit] for habit in HABITS), wronged["mixed"], wronged["honest"]]
        rows.append([title, f"{per_case} of {pool}", n, *(f"{c / PANELS:.0%}" for c in counts)])
    habits = [habit.capitalize() for habit in HABITS]
    print_table(["Classes", "Raters", "Cases", *habits, "Any honest", "Any, all honest"], rows)


if __name__ == "__main__":
    for simulation in (situations, raters):
        if simulation.__name__ in sys.argv[1:] or not sys.argv[1:]:
            simulation()
