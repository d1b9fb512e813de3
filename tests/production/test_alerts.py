"""Who hears of a refused file or a failed run, and how often."""

import pytest

from agreement_core.pipeline.alerts import failure_alerted
from tests.production.support import LABELS


@pytest.fixture(autouse=True)
def _a_project_that_notifies(campaign, inbox):
    campaign.configure('project = "tone"', rest=inbox.config).write("a.csv", LABELS)


@pytest.mark.thorough
def test_each_refusal_is_told_once(campaign, inbox):
    campaign.write("b.csv", "")
    campaign.run(code=1)
    campaign.run(code=1)
    assert [message["title"] for message in inbox] == ["tone: 1 file refused"]
    assert "b.csv: It is empty" in inbox[0]["message"]

    campaign.write("b.csv", LABELS[:1])
    campaign.run()
    campaign.write("b.csv", "")
    campaign.run(code=1)
    assert len(inbox) == 2


def test_a_message_that_did_not_get_out_is_sent_the_next_night(campaign, inbox):
    campaign.write("b.csv", "")
    inbox.is_down = True
    campaign.run(code=1)
    inbox.is_down = False
    campaign.run(code=1)
    assert len(inbox) == 1


def test_parquet_that_cannot_be_written_is_told_and_holds_back_no_other_news(campaign, inbox):
    campaign.configure('project = "tone"', rest=f'{inbox.config}\n[publish]\nparquet = "a.csv/out"')
    campaign.write("b.csv", "")
    campaign.run(code=1)
    assert [message["title"] for message in inbox] == [
        "tone: the Parquet tables were not written",
        "tone: 1 file refused",
    ]
    assert "change `parquet` under [publish]" in inbox[0]["message"]


def test_a_mistake_elsewhere_in_the_config_still_notifies(campaign, inbox):
    campaign.configure('project = "tone"\ntrend = "year"', rest=inbox.config).run(code=2)
    assert [message["title"] for message in inbox] == ["tone: the run failed"]
    assert "trend" in inbox[0]["message"]


def test_a_backfill_and_a_mistyped_file_notify_nobody(campaign, inbox):
    campaign.write("b.csv", "")
    assert campaign.cli("backfill", "--from", "2026-01-01", "--to", "2026-01-02").code == 1
    campaign.run("typo.csv", code=2)
    assert inbox == []


@pytest.mark.parametrize("is_the_only_file", [False, True])
def test_no_message_quotes_a_cell(campaign, inbox, is_the_only_file):
    campaign.write("a.csv" if is_the_only_file else "b.csv", "C-77,ann,refund,Quokka\nC-2,bo,x,y\n")
    assert "Quokka" in campaign.run(code=2 if is_the_only_file else 1).text
    assert len(inbox) == 1
    assert "quokka" not in str(inbox).lower()
    assert ("run's log" if is_the_only_file else "Refused b.csv") in inbox[0]["message"]


def test_an_unexpected_error_is_told_without_its_words(campaign, inbox):
    with pytest.raises(KeyError), failure_alerted(campaign.folder / "agreement.toml"):
        raise KeyError("Quokka")
    assert [message["title"] for message in inbox] == ["tone: the run failed"]
    assert "Quokka" not in str(inbox)
