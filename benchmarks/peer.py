"""The script that this tool replaces: pandas, krippendorff and scikit-learn.

It gives point estimates only, with no validation, storage or history: alpha for each slice and
class, and Cohen's kappa for each pair of raters.

    python benchmarks/peer.py CAMPAIGN    # writes CAMPAIGN/peer.csv
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import krippendorff
import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score

COLUMNS = ["slice_name", "slice_value", "class", "rater_a", "rater_b", "metric", "value"]
Row = dict[str, object]


def alphas(votes: np.ndarray, classes: pd.Index) -> Iterator[Row]:
    """`votes` is cases × classes. First all classes together, then each against the rest."""
    panel = votes.sum(axis=1)
    for place, name in [(None, None), *enumerate(classes)]:
        table = votes if place is None else np.stack([votes[:, place], panel - votes[:, place]], 1)
        if (table[panel > 1].sum(axis=0) > 0).sum() > 1:
            value = krippendorff.alpha(value_counts=table, level_of_measurement="nominal")
            yield {"class": name, "metric": "krippendorff_alpha", "value": value}


def kappas(labels: pd.DataFrame) -> Iterator[Row]:
    """`labels` has the categorical `rater`, and the integers `case` and `code`."""
    numbered = labels[["case", "code"]].assign(rater=labels["rater"].cat.codes)
    pairs = numbered.merge(numbered, on="case", suffixes=("_a", "_b"))
    names = labels["rater"].cat.categories
    for (a, b), pair in pairs[pairs["rater_a"] < pairs["rater_b"]].groupby(["rater_a", "rater_b"]):
        value = cohen_kappa_score(pair["code_a"], pair["code_b"])
        yield {"rater_a": names[a], "rater_b": names[b], "metric": "cohen_kappa", "value": value}


def measure(labels: pd.DataFrame) -> Iterator[Row]:
    key = ["case_id", "case_version"]
    labels = labels[labels["label"].notna()].drop_duplicates([*key, "rater"])
    code, classes = pd.factorize(labels["label"])
    case = labels.groupby(key, sort=False).ngroup()
    labels = labels.assign(case=case, code=code, rater=labels["rater"].astype("category"))
    cases = labels.drop_duplicates("case").assign(all="all")
    votes = np.zeros((len(cases), len(classes)), int)
    np.add.at(votes, (case, code), 1)
    for name in ("all", "locale", "channel", "product"):
        for value, members in cases.groupby(name)["case"]:
            for row in alphas(votes[members], classes):
                yield {"slice_name": name, "slice_value": value, **row}
    for row in kappas(labels):
        yield {"slice_name": "all", "slice_value": "all", **row}


if __name__ == "__main__":
    campaign = Path(sys.argv[1])
    exports = (pd.read_csv(path, engine="pyarrow") for path in campaign.glob("exports/*.csv"))
    rows = measure(pd.concat(exports, ignore_index=True))
    pd.DataFrame(rows, columns=COLUMNS).to_csv(campaign / "peer.csv", index=False)
