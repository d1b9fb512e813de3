"""A store accumulates: what happens when files grow, change, move and vanish."""

import os
from unittest import mock

import polars as pl
import pytest

from agreement_core.ingest import readers

FIRST = [("1", "ann", "A"), ("1", "bo", "B"), ("2", "ann", "A"), ("2", "bo", "A")]
EDITED = [("1", "ann", "A"), ("1", "bo", "A"), ("2", "ann", "A")]
FOUR_LABELS = {"n_cases": 2, "n_compared": 2, "n_labels": 4}


def raw(campaign, comparison="independent"):
    return campaign.sql(f"""
        SELECT value FROM latest_metrics
        WHERE metric = 'percent_agreement' AND class IS NULL AND comparison = '{comparison}'
    """)[0][0]


def files(campaign):
    return dict(campaign.sql("SELECT path, status FROM files"))


@pytest.fixture
def started(campaign):
    campaign.write("labels.csv", FIRST)
    campaign.run()
    return campaign


def test_an_edited_sheet_keeps_its_first_pass_and_says_how_to_drop_it(started):
    started.write("labels.csv", EDITED)
    said = started.run().out
    assert (raw(started), raw(started, "current")) == (0.5, 1.0)
    assert "1 label revised" in said and "1 label vanished" in said and "--replace" in said


@pytest.mark.parametrize("after_a_plain_run", [False, True])
@pytest.mark.thorough
def test_replace_corrects_and_withdraws(started, after_a_plain_run):
    started.write("labels.csv", EDITED)
    if after_a_plain_run:
        started.run()
    said = started.run("--replace", "labels.csv").out
    assert started.coverage() == {"n_cases": 2, "n_compared": 1, "n_labels": 3}
    assert "1 label corrected, 1 label withdrawn" in said
    assert started.sql("SELECT DISTINCT comparison FROM latest_metrics") == [("independent",)]


def test_a_source_may_always_replace(started):
    started.configure(source="replace = true").write("labels.csv", EDITED)
    started.run()
    assert raw(started) == 1.0


@pytest.mark.thorough
def test_a_label_that_goes_back_ends_as_it_began(started):
    for rows in (EDITED, FIRST):
        started.write("labels.csv", rows)
        started.run()
    assert raw(started, "current") == 0.5
    history = "SELECT label, from_run, to_run FROM case_label_history WHERE case_id = '1'"
    assert started.sql(f"{history} ORDER BY from_run") == [
        (None, 1, 2),
        ("A", 2, 3),
        (None, 3, None),
    ]


def test_unchanged_files_are_not_parsed_again(started):
    os.utime(started.folder / "labels.csv")
    started.write("more.csv", [("3", "ann", "A")])
    with mock.patch.object(readers, "read", wraps=readers.read) as read:
        started.run()
    assert [call.args[1] for call in read.call_args_list] == ["more.csv"]


def test_a_renamed_file_counts_once_and_an_archived_one_still_counts(started):
    (started.folder / "labels.csv").rename(started.folder / "march.csv")
    started.run()
    assert (started.coverage(), files(started)) == (FOUR_LABELS, {"march.csv": "ok"})
    (started.folder / "march.csv").unlink()
    started.run()
    assert (started.coverage(), files(started)) == (FOUR_LABELS, {"march.csv": "gone"})


def test_renaming_a_raters_file_renames_the_rater(campaign):
    campaign.configure(source='set = { rater = "{stem}" }')
    campaign.write("ann.csv", "case_id,label\n1,A\n")
    campaign.write("bo.csv", "case_id,label\n1,B\n")
    campaign.run()
    (campaign.folder / "ann.csv").rename(campaign.folder / "anna.csv")
    campaign.run()
    assert campaign.sql("SELECT raters FROM latest_questions") == [(["anna", "bo"],)]


@pytest.mark.thorough
def test_exclude_can_be_undone(started):
    started.write("more.csv", [("3", "ann", "A")])
    started.run()
    (started.folder / "more.csv").unlink()
    started.configure(source='exclude = ["more.csv"]').run()
    assert started.coverage() == FOUR_LABELS
    assert started.sql("SELECT count(*) FROM case_labels") == [(2,)]
    started.configure().run()
    assert started.coverage()["n_labels"] == 5


def test_a_named_file_keeps_counting_under_the_sources_mapping(campaign):
    campaign.configure(source='columns = { rater = "who" }', path="exports/*.csv")
    campaign.write("elsewhere/a.csv", "case_id,who,label\n1,ann,A\n1,bo,A\n")
    campaign.run("elsewhere/a.csv")
    campaign.run()
    assert campaign.coverage()["n_compared"] == 1


def test_a_refused_file_keeps_its_last_good_content_until_it_is_mended(started):
    started.write("labels.csv", "case,who\n1,ann\n")
    started.write("more.csv", [("3", "ann", "A")])
    for _ in range(2):
        assert "labels.csv" in started.run(code=1).out
    assert started.coverage()["n_labels"] == 5
    started.write("labels.csv", FIRST)
    started.run()
    statuses = started.sql("SELECT status FROM runs ORDER BY run_id")
    assert statuses == [("ok",), ("partial",), ("partial",), ("ok",)]


def test_a_mended_row_leaves_rejected_rows(campaign):
    campaign.write("labels.csv", [*FIRST, (None, "ann", "A")])
    campaign.run()
    assert campaign.sql("SELECT path, row_number FROM rejected_rows") == [("labels.csv", 6)]
    campaign.write("labels.csv", [*FIRST, ("3", "ann", "A")])
    campaign.run()
    assert campaign.sql("FROM rejected_rows") == []


def test_a_row_caught_half_written_does_not_become_a_first_pass(campaign):
    whole = "case_id,rater,label\n1,ann,refund\n1,bo,refund\n2,ann,other\n"
    campaign.write("labels.csv", whole[: whole.index("und\n2")])
    campaign.run()
    campaign.write("labels.csv", whole)
    campaign.run()
    assert (raw(campaign), campaign.coverage()["n_labels"]) == (1.0, 3)
    assert "n_revised" not in campaign.coverage()


@pytest.mark.thorough
def test_a_file_that_starts_empty_is_read_once_it_fills(started):
    for rows in ([], [("3", "ann", "A")], []):
        started.write("more.csv", rows)
        started.run()
    assert started.coverage()["n_labels"] == 5


@pytest.mark.thorough
def test_a_new_config_applies_from_the_ledger_alone(campaign):
    campaign.write("labels.csv", "case_id,rater,label,second,locale\n1,a,x,x,en\n1,b,x,y,en\n")
    campaign.run()
    (campaign.folder / "labels.csv").unlink()
    campaign.configure('slices = ["locale"]', 'columns = { label = "second" }').run()
    raws = "SELECT run_id, slice_value, percent_agreement FROM summary_history WHERE class IS NULL"
    assert campaign.sql(f"{raws} ORDER BY ALL") == [
        (1, "all", 1.0),
        (2, "all", 0.0),
        (2, "en", 0.0),
    ]
    assert campaign.sql("SELECT count(DISTINCT config_hash) FROM runs") == [(2,)]


def test_a_slip_in_the_mapping_publishes_nothing(started):
    said = started.configure(source='columns = { rater = "ratr" }').run(code=2).err
    assert "ratr" in said and "'rater'" in said
    assert started.sql("SELECT count(*) FROM runs") == [(1,)]


@pytest.mark.thorough
def test_rows_from_before_a_column_was_renamed_keep_their_meaning(started):
    started.write("labels.csv", "case_id,rater,verdict\n1,bo,A\n")
    started.configure(source='columns = { label = "verdict" }').run()
    assert (raw(started), raw(started, "current")) == (0.5, 1.0)
    assert started.cli("verify").code == 0


def test_a_wide_sheet_may_gain_a_rater(campaign):
    campaign.configure(source='raters = ["ann", "bo"]').write("w.csv", "case_id,ann,bo\n1,A,B\n")
    campaign.run()
    campaign.write("w.csv", "case_id,ann,bo,cy\n1,A,A,A\n")
    campaign.configure(source='raters = ["ann", "bo", "cy"]').run()
    assert campaign.sql("SELECT labels FROM disagreements") == [
        ({"ann": "A", "bo": "B", "cy": "A"},)
    ]


@pytest.mark.parametrize("name", ["export.csv", "export-{}.csv"])
@pytest.mark.thorough
def test_a_full_export_every_night_stores_each_record_once(campaign, name):
    rows = [(f"case-{case}", rater, "AB"[case % 2]) for case in range(503) for rater in "xy"]
    for night in range(4):
        campaign.write(name.format(night), rows[: 1000 + 2 * night])
        campaign.run()
    stored = campaign.store / "records"
    assert sum(pl.read_parquet(path).height for path in stored.iterdir()) == len(rows)
    assert campaign.coverage()["n_labels"] == len(rows)
    campaign.configure(source='exclude = ["export-0.csv"]').run()
    assert campaign.coverage()["n_labels"] == len(rows)


def wide(campaign, *rows, note=""):
    campaign.write("first.csv", "\n".join([f"case_id,ann,bo{note}", *rows, ""]))


@pytest.mark.parametrize("replace", ["false", "true"])
@pytest.mark.thorough
def test_a_sheet_that_fills_in_over_nights_has_no_duplicates(campaign, replace):
    campaign.configure(source=f'raters = ["ann", "bo"]\nreplace = {replace}')
    for day, rows in enumerate([("1,,", "2,,"), ("1,A,", "2,B,"), ("1,A,A", "2,B,")]):
        wide(campaign, *rows)
        campaign.run("--as-of", f"2026-03-{2 + 7 * day:02}")
    counts = campaign.coverage()
    assert (counts["n_labels"], counts["n_missing"], counts.get("n_duplicate")) == (3, 1, None)
    weeks = "SELECT period_start::VARCHAR, n_cases FROM trend WHERE class IS NULL ORDER BY 1"
    assert campaign.sql(weeks) == [("2026-03-09", 0), ("2026-03-16", 1)]
    assert campaign.cli("verify").code == 0


@pytest.mark.parametrize("replace", [[], ["--replace", "first.csv"]])
@pytest.mark.thorough
def test_a_note_in_a_row_neither_repeats_nor_redates_its_labels(campaign, replace):
    campaign.configure(source='raters = ["ann", "bo"]')
    wide(campaign, "1,A,B")
    campaign.run()
    campaign.write("second.csv", "case_id,ann,bo\n1,,A\n")
    campaign.run()
    for note in ("hm", "odd"):
        wide(campaign, f"1,A,B,{note}", note=",note")
        campaign.run(*replace)
        assert (raw(campaign), raw(campaign, "current")) == (0.0, 1.0)
    assert campaign.cli("verify").code == 0


@pytest.mark.thorough
def test_a_label_that_goes_back_in_cumulative_exports(campaign):
    rows = [("1", "bo", "A"), ("1", "ann", "A"), ("1", "ann", "B"), ("1", "ann", "A")]
    for night, size in enumerate([2, 3, 4, 4]):
        campaign.write(f"export-{night}.csv", [*rows[:size], ("pad", "bo", str(night))])
        campaign.run()
        assert raw(campaign, "current" if night else "independent") == (night != 1)


def test_an_untimed_repeat_keeps_the_order_of_timed_labels(campaign):
    timed = "1,ann,A,2026-03-01\n1,ann,B,2026-03-02\n1,bo,A,2026-03-01\n"
    campaign.write("timed.csv", f"case_id,rater,label,labelled_at\n{timed}")
    campaign.run()
    campaign.write("later.csv", [("1", "ann", "B")])
    campaign.run()
    assert (raw(campaign), raw(campaign, "current")) == (1.0, 0.0)


def test_a_named_file_is_not_given_another_files_role(campaign):
    campaign.configure(source='set = { role = "model" }', path="judge.csv")
    campaign.write("judge.csv", [("1", "judge", "A")])
    campaign.run(campaign.write("people.csv", FIRST))
    assert campaign.coverage() == FOUR_LABELS


def test_a_run_from_the_wrong_folder_publishes_nothing(started, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    started.config = None
    assert "--config" in started.run("--store", started.store, code=2).err


def test_without_a_config_a_file_is_the_same_from_any_folder(campaign, monkeypatch):
    campaign.config.unlink()
    campaign.config = None
    campaign.run(campaign.write("labels.csv", FIRST))
    monkeypatch.chdir("..")
    campaign.run("--replace", campaign.write("labels.csv", EDITED), "--store", campaign.store)
    assert (files(campaign), raw(campaign)) == ({"labels.csv": "ok"}, 1.0)
