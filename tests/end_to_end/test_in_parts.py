"""Large inputs pass through in parts. Where the cuts fall must not show in any result."""

import random
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agreement_core.ingest.difference import Comparison, Earlier
from agreement_core.model.records import READ_AT, ROW_NUMBER, Records
from agreement_core.stats.arrays import ranked, sorting
from agreement_core.store.case_numbers import CaseNumbers
from agreement_core.store.ledger import Ledger
from agreement_core.store.migrations import create
from tests.campaign import Campaign

SMALL_PARTS = {
    "ingest.difference._ROWS_AT_ONCE": 7,
    "ingest.jobs._BYTES_AT_ONCE": 1,
    "stats.arrays._ROWS_AT_ONCE": 10,
    "store.ledger._ROWS_AT_ONCE": 170,
    "store.case_numbers._IDS_AT_ONCE": 50,
    "store.cases._ROWS_AT_ONCE": 300,
    "store.labels._ROWS_AT_ONCE": 40,
}
TABLES = ["metrics", "confusion", "coverage", "trend", "case_labels", "disagreements"]


def two_nights(campaign):
    """Each file brings new cases and late labels for old ones. Only some have a `team`."""
    campaign.configure('slices = ["team"]\nshow = ["note"]')
    rng = random.Random(0)
    for night in range(2):
        for day in range(4 * night + 1, 4 * night + 5):
            rows = [
                {
                    "case_id": f"c{case}",
                    "rater": rng.choice("abcd"),
                    "label": rng.choice(["x", "y", "z", "xyz"[case % 3], "xyz"[case % 3], ""]),
                    "labelled_at": f"2026-03-{3 * day:02}",
                    **({"team": f"t{case % 4}", "note": f"n{case}"} if day % 3 else {}),
                }
                for case in (rng.randrange(90 * day) for _ in range(250))
            ]
            campaign.write(f"day-{day}.csv", rows)
        campaign.run("--as-of", f"2026-04-0{night + 1}", code=1)  # its many conflicts block
    return {name: campaign.sql(f"FROM {name} ORDER BY ALL") for name in TABLES}


@pytest.mark.thorough
def test_small_parts_give_the_results_of_one(campaign, tmp_path, monkeypatch):
    whole = two_nights(campaign)
    for name, size in SMALL_PARTS.items():
        monkeypatch.setattr(f"agreement_core.{name}", size)
    (tmp_path / "parts").mkdir()
    assert all(whole.values())
    assert two_nights(Campaign(tmp_path / "parts")) == whole


def test_a_case_keeps_its_number_through_long_deliveries():
    ledger, rng, known = create(Ledger(None)), random.Random(1), {}
    for _ in range(2):
        numbers = CaseNumbers(ledger)
        for _ in range(12):
            ids = [f"c{n}" for n in rng.sample(range(2000), rng.choice([0, 1, 5, 80]))]
            found = numbers.of(pl.Series("case_id", ids, pl.String))
            assert found.to_list() == [known.setdefault(case, len(known)) for case in ids]
        numbers.flush()
    assert dict(ledger.rows("SELECT case_id, case_no FROM case_ids")) == known


@pytest.mark.parametrize("bound", [10, 10**6, 2**62])
def test_keys_are_ranked_as_numpy_ranks_them(bound):
    rng = np.random.default_rng(0)
    keys = rng.choice([0, bound - 1, *rng.integers(0, bound, 40)], 300)
    for ours, theirs in zip(ranked(keys, bound), np.unique(keys, return_inverse=True), strict=True):
        assert ours.tolist() == theirs.tolist()
    assert sorting(keys, bound).tolist() == np.argsort(keys, kind="stable").tolist()


ROWS = st.lists(st.tuples(*[st.sampled_from(["a", "b", None])] * 2), max_size=12)


@given(ROWS, ROWS.filter(len), st.integers(1, 12))
def test_each_old_row_matches_one_new_row_at_most(new, old, at_once):
    def frame(rows):
        texts = pl.DataFrame(rows, {"one": pl.String, "other": pl.String}, orient="row")
        return texts.with_row_index(ROW_NUMBER).with_columns(
            pl.lit(0, pl.Datetime("us")).alias(READ_AT)
        )

    earlier = frame(old)["other", "one", ROW_NUMBER, READ_AT]
    comparison = Comparison(Earlier([(earlier[ROW_NUMBER], Records(earlier, "table"))], len(old)))
    parts = (Records(rows, "table") for rows in frame(new).iter_slices(at_once))
    matches = [match for part in parts for match in comparison.split(part)[1]]
    seen, expected = Counter(), []
    for row in new:
        places = [at for at, other in enumerate(old) if other == row]
        expected.append(next(iter(places[seen[row] :]), None))
        seen[row] += 1
    assert matches == expected
