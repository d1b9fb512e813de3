"""A correction holds, whatever is exported or saved after it."""

import polars as pl
import pytest

PEOPLE = [{"case_id": "1", "rater": who, "label": who} for who in ("ann", "bo")]
LABEL = "SELECT label FROM case_labels WHERE case_id = '1'"
LEADS = '[roles]\nreference = ["lead", "chief"]'


def row(rater, label, **more):
    return {"case_id": "1", "rater": rater, "label": label, **more}


@pytest.mark.parametrize(
    ("time", "corrector", "again"),
    [
        ({}, "chief", "tuesday.csv"),
        ({}, "chief", "export-2.csv"),
        ({"labelled_at": "2026-01-01 10:00"}, "lead", "tuesday.csv"),
    ],
)
@pytest.mark.thorough
def test_a_cumulative_export_does_not_undo_an_adjudication(campaign, time, corrector, again):
    export = [*PEOPLE, row("lead", "ann", **time)]
    campaign.write("export-1.csv", export)
    campaign.configure(rest=LEADS).run()
    campaign.write("sheet.csv", [row(corrector, "bo")])
    campaign.run()
    campaign.write(again, [*export, row("ann", "bo", case_id="2")])
    campaign.run()
    assert campaign.sql(LABEL) == [("bo",)]


@pytest.mark.parametrize("saved", ["2026-01-01 09:15", "2026-01-01"])
@pytest.mark.thorough
def test_an_edit_comes_later_although_the_spreadsheet_cut_its_time(campaign, saved):
    for label, time in (("a", "2026-01-01 09:15:42"), ("b", saved)):
        campaign.write("a.csv", [row("ann", label, labelled_at=time), row("bo", "b")])
        campaign.run()
    history = "SELECT label, status FROM labels WHERE rater = 'ann' ORDER BY label"
    assert campaign.sql(history) == [("a", "counted"), ("b", "revised")]
    assert campaign.sql(LABEL) == [("b",)]


def test_an_adjudicators_answer_is_not_recoded_a_second_time(campaign):
    fewer = '[questions.label]\nrecode = { "2" = "1", "3" = "2", "4" = "3" }'
    campaign.write("a.csv", [row("ann", "3"), row("bo", "4")])
    campaign.configure(rest=fewer).run()
    sheet = campaign.folder / "sheet.csv"
    printed = campaign.cli("queue", "--for", "adjudication", "--out", str(sheet)).text
    answered = pl.read_csv(sheet).with_columns(label=2)
    sheet.unlink()
    campaign.write("adjudicated/a.csv", answered)
    source = printed[printed.index("[[sources]]") :].split("\n\n")[0]
    campaign.configure(rest=f"{source}\n{fewer}").run()
    assert campaign.sql("SELECT label, basis FROM case_labels") == [("2", "reference")]
