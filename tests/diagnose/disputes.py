"""Made-up exports in which chosen cases are disputed."""

import numpy as np
import polars as pl


def draw(planted, seed=0):
    return np.random.default_rng([seed, 1]).random(len(planted)) < np.where(planted, 0.7, 0.05)


def deliver(campaign, attributes, disputed, name="labels.csv", first=0):
    """Two raters who differ on exactly the disputed cases."""
    truth = np.arange(len(disputed)) % 3
    classes = pl.Series(["refund", "billing", "other"])
    cases = attributes.with_columns(case_id=pl.format("T-{}", pl.int_range(pl.len()) + first))
    sides = {"r1": truth, "r2": (truth + disputed) % 3}
    rows = [cases.with_columns(rater=pl.lit(r), label=classes[x]) for r, x in sides.items()]
    return campaign.write(name, pl.concat(rows))
