"""A question that did not change is published for each run, but stored once."""

import duckdb
import pytest

from agreement_core.store.history import scored_tables


def labels(question, cases):
    return [
        {"case_id": n, "rater": rater, "label": "AB"[n % 3 == at], "question": question}
        for n in cases
        for at, rater in enumerate("xyz")
    ]


@pytest.mark.thorough
def test_new_labels_on_old_cases_score_only_their_own_question(campaign):
    campaign.write("1.csv", labels("still", range(9)) + labels("late", range(5)))
    campaign.run()
    campaign.write("2.csv", labels("late", range(5, 9)))
    campaign.run()
    assert campaign.sql("SELECT question FROM _carried_over") == [("still",)]
    assert campaign.cli("verify").code == 0


@pytest.mark.thorough
def test_an_unchanged_question_is_shown_for_each_run_and_stored_once(campaign):
    campaign.write("1.csv", labels("still", range(9)) + labels("busy", range(9)))
    campaign.run()
    for night in (2, 3):
        campaign.write(f"{night}.csv", labels("busy", [10 * night]))
        campaign.run()
    for table in scored_tables():
        rows = f"SELECT * EXCLUDE (run_id) FROM {table.name} WHERE question = 'still'"
        first, *later = (campaign.sql(f"{rows} AND run_id = {n} ORDER BY ALL") for n in (1, 2, 3))
        assert later == [first, first]
    whole = "question, run_id, n_cases FROM summary_history WHERE class IS NULL ORDER BY ALL"
    assert campaign.sql(f"SELECT {whole}") == [
        *(("busy", n, 8 + n) for n in (1, 2, 3)),
        *(("still", n, 9) for n in (1, 2, 3)),
    ]
    stored = "SELECT DISTINCT run_id FROM {}scored_metrics WHERE question = 'still'"
    assert campaign.sql(stored.format("_")) == [(1,)]
    assert campaign.sql("SELECT DISTINCT run_id FROM trend") == [(3,)]
    with duckdb.connect(campaign.store / "ledger.duckdb") as db:
        assert db.sql(stored.format("published.")).fetchall() == [(1,)]
    assert campaign.cli("verify").code == 0
