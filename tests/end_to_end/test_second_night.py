"""What a night takes back from the one before, and what `verify` makes of the outcome."""

import shutil

import duckdb
import pytest

from agreement_core.store.folder import open_ledger
from tests.campaign import Campaign

HEADER = "case_id,rater,label,role,locale\n"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Six raters are too many to count each pair by slice. Two of them share twenty cases."""
    campaign = Campaign(tmp_path_factory.mktemp("project")).configure('slices = ["locale"]')
    first = [f"{n},{rater},{'AB'[n % 2]},,de" for n in range(20) for rater in ("ann", "bo")]
    first += [f"0,r{n},B,,de" for n in range(3)] + ["0,lead,A,reference,de", "lone,cy,A,,de"]
    for name, lines in {"a.csv": first, "b.csv": ["0,cy,A,,de", "lone,ann,A,,de"]}.items():
        campaign.write(name, HEADER + "\n".join(lines))
        campaign.run()
    return campaign


@pytest.fixture
def copied(project, campaign):
    shutil.copytree(project.folder, campaign.folder, dirs_exist_ok=True)
    return campaign


@pytest.mark.thorough
def test_a_crowds_counts_are_taken_back_as_they_were_added(project):
    assert project.cli("verify").code == 0


def test_a_pair_in_a_crowd_needs_just_twenty_cases(project):
    pairs = """SELECT rater_a, rater_b, n_cases FROM latest_metrics
        WHERE comparison = 'independent' AND metric = 'cohen_kappa'"""
    assert project.sql(pairs) == [("ann", "bo", 20)]


def test_a_new_basis_for_the_same_label_is_history(project):
    history = "SELECT label, basis, to_run FROM case_label_history WHERE case_id = 'lone'"
    assert project.sql(f"{history} ORDER BY from_run") == [
        ("A", "single", 2),
        ("A", "unanimous", None),
    ]


def test_verify_sees_a_doubled_row_and_a_lost_disagreement(copied):
    with duckdb.connect(copied.store / "results.duckdb") as results:
        results.execute("INSERT INTO _scored_confusion FROM _scored_confusion")
        results.execute("DELETE FROM disagreements")
    lines = copied.cli("verify").out.splitlines()
    assert [line.split()[0] for line in lines if "differs" in line] == [
        "confusion",
        "disagreements",
    ]


def test_verify_does_not_rest_on_the_ledgers_counts(copied):
    with open_ledger(copied.store) as ledger:
        ledger.execute("UPDATE total_cases SET n = n + 1")
    assert copied.cli("verify").code == 0
