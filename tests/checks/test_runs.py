"""The checks that need files or several nights, and that a run and `measure` say the same."""

import re

import polars as pl
import pytest

from agreement_core import measure
from agreement_core.checks import evidence
from tests.checks.made_up import by, changed, labels

ID, LABEL = pl.col("case_id"), pl.col("label")
BLOCKERS = "SELECT topic FROM latest_notes WHERE severity = 'blocker' ORDER BY ALL"


@pytest.mark.parametrize("sampled", [None, 30])
def test_measure_gives_the_notes_of_a_run(campaign, monkeypatch, sampled):
    if sampled:  # the mishaps then lie outside the newest cases
        size = evidence.SampleSize(sampled, 100, 100, sampled)
        monkeypatch.setattr(evidence.SampleSize, "of", lambda *_: size)
    rows = labels(raters=("ann", "bo", "lead")).filter(~by("lead") | (ID.cast(int) < 100))
    rows = changed(rows, by("lead"), label=LABEL.shift(3))
    padded = labels(first=1000, n=50)
    padded = changed(padded, by("bo"), case_id="0" + ID)
    rows = pl.concat([rows, padded, labels(first=2000)])
    campaign.write("a.csv", rows)
    campaign.configure(rest='[roles]\nreference = ["lead"]').run(code=1)
    assert campaign.sql(BLOCKERS) == [("ids",), ("references",)]
    measured = measure(rows, roles={"reference": ["lead"]}).notes["topic", "severity"]
    assert sorted(measured.rows()) == sorted(campaign.sql("SELECT topic, severity FROM notes"))


def test_mishaps_in_one_file_of_many_block(campaign):
    binary = {"classes": ["0", "1"], "raters": ("ann", "bo", "lead"), "care": 0.9}
    campaign.write("week-1.csv", labels(600, **binary))
    words = LABEL.replace({"1": "TRUE", "0": "FALSE"})
    campaign.write("week-2.csv", changed(labels(60, first=600, **binary), by("bo"), label=words))
    slipped = changed(labels(90, first=700, seed=1, **binary), by("lead"), label=LABEL.shift(3))
    campaign.write("week-3.csv", slipped)
    campaign.configure(rest='[roles]\nreference = ["lead"]').run(code=1)
    assert campaign.sql(BLOCKERS) == [("references",), ("vocabulary",)]


@pytest.mark.thorough
def test_a_short_career_that_comes_again_under_a_new_name_blocks_on_every_night(campaign):
    rows = labels(40, care=0.6)
    campaign.write("all.csv", rows)
    campaign.run()
    campaign.write("all.csv", changed(rows, by("ann"), rater=pl.lit("u-7")))
    for _ in range(2):
        assert "all the labels of 'ann' reappear" in campaign.run(code=1).out


def test_a_copied_file_is_named(campaign):
    for name in ("ann", "ann (1)"):
        campaign.write(f"{name}.csv", labels(30).filter(by("ann")).drop("rater"))
    said = campaign.configure(source='set = { rater = "{stem}" }').run(code=1).out
    assert 'exclude = ["ann (1).csv"]' in said


def test_files_that_all_call_their_rater_alike_block(campaign):
    for name, rows in labels().partition_by("rater", as_dict=True).items():
        campaign.write(f"{name[0]}.csv", rows.with_columns(rater=pl.lit("1")))
    campaign.run(code=1)
    assert ("same_rater",) in campaign.sql(BLOCKERS)


def test_a_refusal_for_reused_ids_can_be_overruled(campaign):
    for rater, text in ("ann", "A chat about parcel "), ("bo", "Ein Chat zum Paket "):
        campaign.write(f"{rater}.csv", labels(9).filter(by(rater)).with_columns(text=text + ID))
    [line] = re.findall(r'accept = \["[^"]+"\]', campaign.run(code=1).out)
    campaign.configure(rest=f"[checks]\n{line}").run()
    assert campaign.coverage()["n_compared"] == 9


@pytest.mark.thorough
def test_free_text_beside_a_real_question_is_left_out_until_its_answers_repeat(campaign):
    def write(n_answered, n_different):
        why = pl.format("I think that this one is about topic {}", pl.int_range(60) % n_different)
        rows = labels(30).rename({"label": "intent"})
        rows = rows.with_columns(why=pl.when(ID.cast(int) < n_answered).then(why))
        return campaign.write("a.csv", rows) and rows

    scored = "SELECT DISTINCT question FROM summary ORDER BY ALL"
    rows = write(2, 30)
    said = campaign.configure(source='questions = ["intent", "why"]').run().out
    assert campaign.sql(scored) == [("intent",)] and "'why' look like free text" in said
    measured = measure(rows, questions=["intent", "why"])
    assert (
        set(measured.summary["question"]) == {"intent"} and "free_text" in measured.notes["topic"]
    )
    write(30, 3)
    campaign.run()
    assert campaign.sql(scored) == [("intent",), ("why",)]
    assert campaign.cli("verify").code == 0


@pytest.mark.thorough
def test_files_that_linger_are_named(campaign):
    for first, name in enumerate(["kept", "oops", "pilot"]):
        campaign.write(f"{name}.csv", labels(30, first=100 * first))
    campaign.run()
    (campaign.folder / "oops.csv").unlink()
    campaign.configure(path="kept.csv").run(code=1)
    notes = dict(campaign.sql("SELECT topic, note FROM latest_notes"))
    assert 'exclude = ["oops.csv"]' in notes["deleted"]
    assert 'exclude = ["pilot.csv"]' in notes["unmatched_files"]
    campaign.configure(path="kept.csv", source='exclude = ["pilot.csv"]').run()
    assert campaign.sql("FROM latest_notes") == []
