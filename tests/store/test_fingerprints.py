"""Only what is stale is done again, and the log says why."""

import pytest

from agreement_core.ingest import readers
from agreement_core.store import fingerprints


def rows(question, first=0):
    return [
        {"case_id": f"{question}{n}", "question": question, "rater": who, "label": "AB"[n % 2]}
        for n in range(first, first + 4)
        for who in ("ann", "bo")
    ]


def log(campaign):
    return dict(line.split(": ", 1) for line in campaign.run("--verbose").err.splitlines())


@pytest.fixture
def two_questions(campaign):
    for question in ("tone", "topic"):
        campaign.write(f"{question}.csv", rows(question))
    assert "Scored 2 of 2 questions" in log(campaign)["score"]
    return campaign


@pytest.fixture
def upgrade(monkeypatch):
    return lambda: monkeypatch.setattr(fingerprints, "code_version", lambda: "newer")


def test_a_night_works_only_on_the_question_that_it_touched(two_questions):
    two_questions.write("tone.csv", rows("tone") + rows("tone", 4))
    said = log(two_questions)
    assert said["ingest"].endswith("1 of 2 files. 'tone.csv': the inputs changed.")
    assert "4 cases" in said["align"]
    for stage in ("score", "diagnose", "review"):
        assert said[stage].endswith("1 of 2 questions. 'tone': the inputs changed.")
    assert len(two_questions.sql("FROM situation_searches")) == 2
    assert " 0 of 2 " in log(two_questions)["score"]


def test_a_change_of_config_is_named(two_questions):
    said = log(two_questions.configure('trend = "day"'))
    assert " 0 of 2 " in said["ingest"] and "the config changed" in said["score"]


@pytest.mark.thorough
def test_an_upgrade_does_everything_again_and_changes_no_label(two_questions, upgrade):
    two_questions.write("tone.csv", [row | {"label": "A"} for row in rows("tone")])
    two_questions.run()
    before = two_questions.sql("SELECT * EXCLUDE (run_id) FROM latest_coverage ORDER BY ALL")
    (two_questions.folder / "topic.csv").unlink()
    upgrade()
    said = log(two_questions)
    for stage in ("ingest", "score"):
        assert " 2 of 2 " in said[stage] and "agreement was upgraded" in said[stage]
    assert (
        two_questions.sql("SELECT * EXCLUDE (run_id) FROM latest_coverage ORDER BY ALL") == before
    )


@pytest.mark.thorough
def test_a_reader_that_was_fixed_corrects_its_rows_and_keeps_the_first_pass(
    campaign, upgrade, monkeypatch
):
    campaign.write("a.csv", [("1", "ann", "A"), ("1", "bo", "B"), ("2", "model", "A")])
    campaign.run()
    campaign.write("a.csv", [("1", "ann", "B"), ("1", "bo", "B"), ("2", "model", "A")])
    campaign.run()
    read = readers.read
    monkeypatch.setattr(
        readers, "read", lambda data, *rest: read(data.replace(b"model", b"cy"), *rest)
    )
    upgrade()
    campaign.run()
    assert campaign.sql("SELECT raters FROM latest_questions") == [(["ann", "bo", "cy"],)]
    assert campaign.sql("SELECT labels FROM disagreements") == [({"ann": "A", "bo": "B"},)]
