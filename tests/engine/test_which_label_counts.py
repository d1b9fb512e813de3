"""Finer points of pairing. Each case of one small project stands for one of them."""

import pytest

from agreement_core import measure
from tests.campaign import Campaign

HEADER = "case_id,rater,label,labelled_at,role,case_version,rubric_version\n"
FIRST_NIGHT = """\
discussed,ann,B,,discussed
discussed,ann,A
discussed,bo,B
revised,ann,A,2026-03-02
revised,bo,B,2026-03-03
revised,bo,A,2026-03-09
third,ann,A,2026-03-02
third,bo,A,2026-03-02
third,cy,B,2026-03-09
split,ann,A
split,bo,A
split,cy,B
split,di,B
conflict,ann,A
conflict,ann,B
conflict,lead,B,,reference
redone,ann,A,2026-03-02,,v2
skipped,ann,A,2026-03-02
skipped,ann,,2026-03-09,,,new
begun,ann,A,2026-03-02
begun,bo,A,2026-03-02
begun,cy,B,2026-03-09,,,new
judged,ann,A
judged,judge,B,2026-03-02,model
judged,judge,A,2026-03-09,model
"""
SECOND_NIGHT = "redone,ann,B,2026-03-02,,v1\n"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    campaign = Campaign(tmp_path_factory.mktemp("project")).configure()
    for name, rows in {"a.csv": FIRST_NIGHT, "b.csv": SECOND_NIGHT}.items():
        campaign.write(name, HEADER + rows)
        campaign.run()
    return campaign


@pytest.mark.parametrize(
    ("case", "table", "columns", "expected"),
    [
        ("discussed", "disagreements", "labels['ann'], label", ("A", "B")),
        ("revised", "disagreements", "labelled_on::VARCHAR", ("2026-03-03",)),
        ("third", "disagreements", "labelled_on::VARCHAR, basis", ("2026-03-02", "majority")),
        ("split", "case_labels", "label, basis", (None, "unresolved")),
        ("conflict", "case_labels", "label, basis", ("B", "reference")),
        ("redone", "case_labels", "case_version, label", ("v1", "B")),
        ("skipped", "case_labels", "label, needs_reassessment", ("A", True)),
    ],
    ids=[
        "a discussion follows the first pass without any times",
        "a revision does not move the day of a case",
        "nor does a third label, and a majority is still a disagreement",
        "half is no majority",
        "a reference settles a rater's conflict",
        "of versions begun together, the later run's is the newest",
        "a gap under a new rubric does not displace a label",
    ],
)
def test_a_case(project, case, table, columns, expected):
    assert project.sql(f"SELECT {columns} FROM {table} WHERE case_id = '{case}'") == [expected]


def test_a_compared_case_that_begins_a_new_rubric_is_no_version_mismatch(project):
    assert project.sql("SELECT sum(n_version_mismatch) FROM latest_coverage") == [(0,)]


def test_a_model_is_held_to_its_latest_call(project):
    table = "SELECT label_a, label_b, n FROM latest_confusion WHERE comparison = 'model'"
    assert project.sql(table) == [("A", "A", 1)]


def test_a_case_whose_rows_differ_in_weight_is_left_out():
    rows = {"case_id": "1122", "rater": "abab", "label": "xxxy", "sample_weight": [1, 3, 1, 1]}
    summary = measure({name: list(cells) for name, cells in rows.items()}).summary
    assert summary["percent_agreement", "n_cases"].row(0) == (0, 1)
