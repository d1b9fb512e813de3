"""An export is filled in and comes back, under the config that the command printed."""

import io
import json

import polars as pl
import pytest

AWKWARD_IDS = ["=1+1", "'=kept", "007", "-5", "a|b"]
FIRST_PASS = "SELECT * EXCLUDE (label, basis, resolved) FROM disagreements ORDER BY ALL"


@pytest.fixture
def disputed(campaign):
    """Two questions with versions and compound ids, where every case is disputed."""
    rows = [
        {
            "ticket": ticket,
            "turn": turn,
            "who": rater,
            "question": question,
            "label": labels[(seat + turn) % 2],
            "case_version": "2",
            "rubric_version": "+v1",
            "text": f"=HYPERLINK({turn})",
            "locale": None if turn % 2 else "@de",
        }
        for question, labels in {"tone": ["-bad", "good"], "topics": ["x;y", "z"]}.items()
        for ticket in AWKWARD_IDS
        for turn in range(4)
        for seat, rater in enumerate(["@ann", "bo"])
    ]
    campaign.write("labels.csv", rows)
    campaign.configure(
        'slices = ["locale"]',
        'columns = { case_id = ["ticket", "turn"], rater = "who" }',
        path="labels.csv",
        rest='[questions.topics]\nseparator = ";"\n[reviews]\nfloors = [{ at_least = 0.9 }]\n'
        '[checks]\naccept = ["opposed-00cf4c", "opposed-f013aa"]',
    ).run()
    return campaign


def bring_back(campaign, exports, files):
    """Adds the source that an export asked for, and checks that only references changed."""
    first_pass = campaign.sql(FIRST_PASS)
    for name, content in files.items():
        campaign.write(f"adjudicated/{name}", content)
    source = exports[0].err[exports[0].err.index("[[sources]]") :]
    campaign.config.write_text(campaign.config.read_text() + source)
    campaign.run()
    assert campaign.sql(FIRST_PASS) == first_pass
    verdicts = "SELECT question, label, basis, count(*) FROM case_labels GROUP BY ALL ORDER BY ALL"
    assert campaign.sql(verdicts) == [
        ("tone", "-bad", "reference", 20),
        ("topics", "x|y", "reference", 20),
    ]


def test_a_sheet(disputed):
    exports = [disputed.cli("reviews", "export", number) for number in (1, 2)]
    sheets = [pl.read_csv(io.StringIO(export.out), infer_schema=False) for export in exports]
    cells = pl.concat(column for sheet in sheets for column in sheet)
    assert cells.str.contains("HYPERLINK").any()
    assert not cells.str.contains("^[=+@-]").any()
    assert '["x", "y"]' in sheets[1]["tool:first_pass"][0]

    answers = ["'-bad", '["x", "y"]']
    filled = [s.with_columns(label=pl.lit(a)) for s, a in zip(sheets, answers, strict=True)]
    bring_back(disputed, exports, {f"{at}.csv": sheet for at, sheet in enumerate(filled)})
    assert "Exported 0 cases" in disputed.cli("reviews", "export", 1).err


def test_label_studio_tasks(disputed):
    exports = [disputed.cli("reviews", "export", n, "--format", "label_studio") for n in (1, 2)]
    assert '<Choice value="-bad"/>' in exports[0].err

    def answered(export, choices):
        result = [{"from_name": "answer", "type": "choices", "value": {"choices": choices}}]
        made = [{"completed_by": 1, "created_at": "2026-03-01T10:00:00Z", "result": result}]
        tasks = enumerate(json.loads(export.out), 1)
        return json.dumps([{"id": number, **task, "annotations": made} for number, task in tasks])

    files = {"1.json": answered(exports[0], ["-bad"]), "2.json": answered(exports[1], ["x", "y"])}
    bring_back(disputed, exports, files)


def test_a_half_filled_sheet_needs_no_config_where_the_columns_have_the_usual_names(reviewed):
    assert reviewed.cli("reviews", "export", 1, "--out", "sheet.csv").code == 0
    sheet = pl.read_csv("sheet.csv", infer_schema=False)
    reviewed.write(
        "sheet.csv", sheet.with_columns(label=pl.when(pl.row_index() < 5).then(pl.lit("a")))
    )
    assert reviewed.cli("reviews", "export", 1, "--out", "sheet.csv").code == 2
    reviewed.run()
    adjudicated = reviewed.sql("SELECT case_id FROM case_labels WHERE basis = 'reference'")
    assert {case_id for (case_id,) in adjudicated} == set(sheet["case_id"].head(5))


def test_the_files_name_chooses_the_format(reviewed):
    reviewed.cli("reviews", "export", 1, "--out", "tasks.json")
    assert "case_id" in json.loads((reviewed.folder / "tasks.json").read_text())[0]["data"]
    assert reviewed.cli("reviews", "export", 1, "--out", "sheet.xlsx").code == 2


def test_the_advice_and_the_review_follow_what_has_been_done(reviewed):
    first = reviewed.cli("reviews", "export", 1)
    assert "The classes are 'a', 'b', 'c' and 'd'. Declare them" in first.err
    sheet = pl.read_csv(io.StringIO(first.out), infer_schema=False).head(3)
    reviewed.write("adjudicated/1.csv", sheet.with_columns(label=pl.lit("a")))
    source = first.err[first.err.index("[[sources]]") :]
    classes = '[questions.label]\nclasses = ["a", "b", "c", "d"]'
    reviewed.config.write_text(reviewed.config.read_text() + source + classes)
    reviewed.run()

    advice = reviewed.cli("reviews", "export", 1).err
    assert "[[sources]]" not in advice
    assert "Declare" not in advice
    assert "disputed cases (3 adjudicated)" in reviewed.cli("reviews", "show", 1).out


def test_a_review_shows_whole_lines_and_commands_that_reach_the_same_store(reviewed):
    shown = reviewed.cli("reviews", "show", 1).out
    assert "UTC  open  run 1\n" in shown
    assert f"reviews resolve 1 --config {reviewed.config} --note" in shown
    assert "There is no review" in reviewed.cli("reviews", "show", 10**40).err


@pytest.mark.parametrize("command", [[], ["reviews"], ["reviews", "show"]])
def test_help_is_in_whole_sentences(campaign, command):
    campaign.config = None
    said = campaign.cli(*command, "--help").out.split("\n", 1)[1]
    assert "..." not in said
    assert "int range" not in said


def test_a_review_of_a_class_has_the_disputes_on_exactly_that_class(campaign):
    """`C` and `c` are two classes, and a dispute between them is one on each."""
    answers = {"mine": "Cc", "other": "cx", "fine": "xx"}
    rows = [
        (f"{kind}{n}", rater, label)
        for kind, labels in answers.items()
        for n in range(30)
        for rater, label in zip(("ann", "bo"), labels, strict=True)
    ]
    campaign.write("labels.csv", rows)
    floor = '[reviews]\nfloors = [{ class = "C", at_least = 0.9 }]'
    campaign.configure(rest=f'[questions.label]\nclasses = ["C", "c", "x"]\n{floor}').run()
    sheet = pl.read_csv(io.StringIO(campaign.cli("reviews", "export", 1).out))
    assert set(sheet["case_id"]) == {f"mine{n}" for n in range(30)}
