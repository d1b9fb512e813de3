"""Inputs at the edge of the limits give the results that ordinary ones would."""

import pytest

from agreement_core.store import attributes


def answers(cases, raters, **columns):
    return [
        {"case_id": n, "rater": f"r{k}", "label": "AB"[(n + k * k) % 3 == 0]}
        | {name: cell(n, k) for name, cell in columns.items()}
        for n in cases
        for k in range(raters)
    ]


@pytest.mark.thorough
def test_attributes_without_a_column_of_their_own_are_sliced_replaced_and_checked(
    campaign, monkeypatch
):
    monkeypatch.setattr(attributes, "_REAL_COLUMNS", 1)
    sides = {"a": lambda n, k: n, "x": lambda n, k: "pq"[k], "y": lambda n, k: "qp"[k]}
    campaign.configure(top='slices = ["zone"]')
    for zone in ("north", "south"):
        campaign.write("a.csv", answers(range(40), 2, **sides, zone=lambda n, k, z=zone: z))
        assert "'x' and 'y' swap values" in " ".join(campaign.run(code=1).text.split())
        found = "SELECT slice_value, n_cases FROM latest_coverage WHERE slice_name = 'zone'"
        assert campaign.sql(found) == [(zone, 40)]


@pytest.mark.thorough
def test_the_pairs_of_a_large_panel_are_scored_once_they_share_enough_cases(campaign):
    pairs = """SELECT count(*), min(n_cases) FROM latest_metrics
        WHERE metric = 'cohen_kappa' AND rater_a IS NOT NULL"""
    campaign.write("1.csv", answers(range(19), 110))
    campaign.cli("run", "--no-prefect")
    assert campaign.sql(pairs) == [(0, None)]
    campaign.write("2.csv", answers([19], 110))
    campaign.cli("run", "--no-prefect")
    assert campaign.sql(pairs) == [(110 * 109 // 2, 20)]
    assert campaign.cli("verify").code == 0
