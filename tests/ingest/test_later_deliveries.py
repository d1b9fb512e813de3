"""What a later delivery or run does to earlier rows: rejections, new attributes, cuts and dates."""

import datetime as dt
from unittest import mock

import pytest

from agreement_core.store.labels import label_days

TODAY = dt.datetime.now(dt.UTC).date()
PAIR = [("1", "ann", "A"), ("1", "bo", "B")]


def n_labels(campaign):
    return campaign.coverage()["n_labels"]


def batch(*assignments):
    """Takes the worker, the status and the day of March of each made-up assignment."""
    lines = (f"h1,{who},{status},2026-03-0{day},yes\n" for who, status, day in assignments)
    return "HITId,WorkerId,AssignmentStatus,SubmitTime,Answer.ok\n" + "".join(lines)


@pytest.mark.thorough
def test_a_rejection_withdraws_the_label_until_the_work_is_approved(campaign):
    for status, expected in (("Submitted", 2), ("Rejected", 1), ("Approved", 2)):
        campaign.write("batch.csv", batch(("w1", "Approved", 1), ("w2", status, 1)))
        said = campaign.run().out
        assert n_labels(campaign) == expected
        assert ("1 label withdrawn" in said) == (status == "Rejected") and "kept" not in said


@pytest.mark.thorough
def test_a_rejection_in_another_file_spares_redone_work_and_ends_with_its_file(campaign):
    campaign.write("a.csv", batch(*((who, "Submitted", 1) for who in ("w1", "w2", "w3"))))
    campaign.run()
    campaign.write("b.csv", batch(("w2", "Rejected", 1), ("w3", "Rejected", 1), ("w3", "", 2)))
    assert "2 labels withdrawn" in campaign.run().out
    assert campaign.sql("SELECT raters FROM latest_questions") == [(["w1", "w3"],)]
    assert "withdrawn" not in campaign.run("--full").out and n_labels(campaign) == 2
    campaign.configure(source='exclude = ["b.csv"]').run()
    assert n_labels(campaign) == 3 and campaign.cli("verify").code == 0


def locales(campaign, name, ann, bo):
    rows = f"0,ann,A,en\n1,ann,A,{ann}\n1,bo,B,{bo}\n"
    campaign.write(name, f"case_id,rater,label,locale\n{rows}")
    campaign.run()
    return campaign.sql("SELECT locale FROM disagreements")[0][0]


@pytest.mark.parametrize(
    ("name", "top"),
    [
        ("a.csv", 'slices = ["locale"]'),
        pytest.param("a{}.csv", 'show = ["locale"]', marks=pytest.mark.thorough),
    ],
)
@pytest.mark.thorough
def test_a_raters_new_value_replaces_only_their_own(campaign, name, top):
    campaign.configure(top)
    nights = [("jp", "jp"), ("ja", "jp"), ("ja", "ja"), ("", "")]
    found = [locales(campaign, name.format(n), *night) for n, night in enumerate(nights)]
    assert found == ["jp", "(mixed)", "ja", "ja"]
    assert campaign.cli("verify").code == 0


def test_a_case_file_replaces_its_own_values_and_no_other_files(campaign):
    campaign.configure('slices = ["locale"]', path="a.csv", rest='[[cases]]\npath = "cases/*"')
    campaign.write("a.csv", [*PAIR, ("2", "ann", "A")])
    campaign.write("cases/other.csv", "case_id,locale\n2,de\n")
    for locale in ("de", "fr"):
        campaign.write("cases/main.csv", f"case_id,locale\n1,{locale}\n2,{locale}\n")
        said = campaign.run().out
    assert "2 cases with a corrected attribute" in said
    assert campaign.sql("SELECT locale FROM case_labels ORDER BY case_id") == [
        ("fr",),
        ("(mixed)",),
    ]


@pytest.mark.parametrize("name", ["a1.csv", "a2.csv"])
@pytest.mark.thorough
def test_a_cut_row_is_withdrawn_wherever_the_whole_one_comes(campaign, name):
    campaign.write("a1.csv", "case_id,rater,label\n1,ann,refund\n1,bo,ref")
    campaign.run()
    campaign.write(name, [("2", "ann", "refund"), ("1", "bo", "refund"), ("1", "ann", "refund")])
    campaign.run()
    assert campaign.sql("SELECT classes FROM latest_questions") == [(["refund"],)]
    assert "n_revised" not in campaign.coverage()


def test_a_future_time_stays_bad_once_its_day_has_passed(campaign):
    soon = TODAY + dt.timedelta(days=30)
    rows = f"case_id,rater,label,labelled_at\n1,ann,A,{TODAY}\n1,bo,A,{soon}\n"
    campaign.write("a.csv", rows)
    campaign.run()
    campaign.write("a.csv", f"{rows}2,bo,A,{soon}\n")
    with mock.patch("agreement_core.ingest.mapping.dt", wraps=dt, UTC=dt.UTC) as clock:
        clock.datetime.now.return_value = dt.datetime.now(dt.UTC) + dt.timedelta(days=90)
        campaign.run("--full")
    assert campaign.sql("SELECT row_number FROM rejected_rows") == [(3,)]
    assert n_labels(campaign) == 2


def test_a_day_after_tomorrow_is_refused(campaign):
    campaign.write("a.csv", PAIR)
    said = campaign.run("--as-of", TODAY + dt.timedelta(days=3), code=2).err
    assert "more than a day after today" in said and not campaign.store.exists()


def test_a_run_for_an_earlier_day_borrows_the_next_ordinary_runs_day():
    def days(*numbers):
        runs = {run: dt.date(2026, 3, day) for run, day in enumerate(numbers)}
        return [day.day for day in label_days(runs).values()]

    assert days(1, 2, 2) == [1, 2, 2]
    assert days(10, 5, 6) == [10, 10, 10]
    assert days(10, 5, 6, 12, 3, 14) == [10, 12, 12, 12, 14, 14]


@pytest.mark.thorough
def test_labels_that_an_earlier_day_reads_first_are_dated_by_the_next_night(campaign):
    campaign.configure('trend = "day"').write("a.csv", PAIR)
    campaign.run("--as-of", "2026-03-10")
    campaign.write("b.csv", [("2", "ann", "A"), ("2", "bo", "A")])
    for day in ("2026-03-05", "2026-03-12"):
        campaign.run("--as-of", day)
        assert campaign.cli("verify").code == 0
    days = campaign.sql("SELECT day(period_start), n_cases FROM trend WHERE class IS NULL")
    assert sorted(days) == [(10, 1), (12, 1)]


def test_a_vanished_folder_is_an_error_until_its_source_is_retired(campaign):
    campaign.configure(path="share/*.csv", rest='[[sources]]\npath = "never/*.csv"')
    campaign.write("share/a.csv", PAIR)
    assert "'never/*.csv' matches no file" in campaign.run().out
    (campaign.folder / "share").rename(campaign.folder / "elsewhere")
    assert "The folder share " in campaign.run(code=2).err
    campaign.configure(path="never/*.csv").run()
    assert n_labels(campaign) == 2


def test_an_empty_folder_is_an_error_only_where_a_share_was_mounted(campaign):
    file = campaign.configure(path="share").write("share/a.csv", PAIR)
    with mock.patch("os.path.ismount", return_value=True):
        campaign.run()
        file.unlink()
        campaign.run()
    assert "no longer mounted" in campaign.run(code=2).err


@pytest.mark.thorough
def test_a_models_rows_are_told_apart_by_any_of_hundreds_of_columns(campaign):
    campaign.configure(rest='[roles]\nmodel = ["judge"]')
    for name in "ab":
        about = {f"x{at:03}": "same" for at in range(300)} | {"z_seed": name}
        given = {"ann": "yes", "bo": "yes", "judge": "no"}
        rows = [{"case_id": 1, "rater": r, "label": x} | about for r, x in given.items()]
        campaign.write(f"{name}.csv", rows)
    assert campaign.cli("run", "--no-prefect").code != 2
    assert campaign.sql("SELECT n_calls FROM model_errors") == [(2,)]
