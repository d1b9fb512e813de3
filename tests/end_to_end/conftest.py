import pytest

DAYS = ["2026-03-02", "2026-03-03", "2026-03-04"]


@pytest.fixture
def three_days(campaign):
    for number, day in enumerate(DAYS):
        rows = [
            {
                "case_id": f"case-{number}-{case}",
                "rater": rater,
                "label": "AB"[(case + (rater == "bo" and case <= number)) % 2],
                "labelled_at": f"{day}T23:59:59Z",
                "text": f"private-words-{number}-{case}",
            }
            for case in range(6)
            for rater in ("ann", "bo")
        ]
        campaign.write(f"day-{number}.csv", rows)
    return campaign


def numbers(campaign, run_id):
    return campaign.sql(
        f"SELECT * EXCLUDE (run_id) FROM metrics WHERE run_id = {run_id} ORDER BY ALL"
    )
