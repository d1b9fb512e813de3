import json
import tomllib

import pytest
import typer
from typer.testing import CliRunner

from agreement_core.cli.init import init
from agreement_core.errors import NoInputError, UsageError
from tests.ingest.readers.samples import LABEL_STUDIO_CSV, MTURK, annotation, result

CASES = range(40)
INTENTS = ["refund", "billing", "other"]


def intent(case, rater):
    return INTENTS[(case + (rater == "bo" and case % 5 == 0)) % 3]


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


@pytest.fixture
def guessed(tmp_path, monkeypatch):
    """Runs the command on some files, and gives the config that it wrote."""
    monkeypatch.chdir(tmp_path)
    app = typer.Typer()
    app.command()(init)

    def run(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(content)
        outcome = CliRunner().invoke(app, list(files), catch_exceptions=False)
        assert outcome.stderr == ""  # a run with this config would refuse and note nothing
        return tomllib.loads((tmp_path / "agreement.toml").read_text())

    return run


def test_a_long_table(guessed, tmp_path):
    rows = (
        (
            f"{c}{r}",
            f"T{c}",
            r,
            "de" if c % 2 else "fr",
            "03/04/2026",
            intent(c, r),
            f"a b c d e {c}",
        )
        for c in CASES
        for r in ("ann", "bo")
    )
    config = guessed({"a[1].csv": table("id,Ticket,agent,locale,createdAt,topic,body", rows)})
    columns = {"case_id": "Ticket", "rater": "agent", "label": "topic"}
    assert config["sources"] == [
        {
            "path": "a[[]1].csv",
            "columns": {**columns, "labelled_at": "createdAt", "text": "body"},
            "date_format": "%d/%m/%Y",
        }
    ]
    assert config["slices"] == ["locale"]
    assert config["questions"] == {"label": {"scale": "nominal", "classes": sorted(INTENTS)}}
    assert "# guess" in (tmp_path / "agreement.toml").read_text()


def test_a_wide_table_with_a_reference_and_a_model(guessed):
    rows = ((c, *(intent(c, r) for r in ("ann", "bo", "", "", ""))) for c in CASES)
    config = guessed({"a.csv": table("item,ann,bo,gold,gpt4,majority", rows)})
    assert config["sources"][0]["raters"] == ["ann", "bo", "gold", "gpt4"]
    assert config["roles"] == {"model": ["gpt4"], "reference": ["gold"]}


def test_a_file_for_each_rater_and_one_of_cases(guessed):
    files = {
        f"in/{r}.csv": table("id,topic", ((c, intent(c, r)) for c in CASES)) for r in ("ann", "bo")
    }
    config = guessed(files | {"in/cases.csv": table("id,shop", ((c, "xy"[c % 2]) for c in CASES))})
    assert config["sources"] == [
        {
            "path": "in/*.csv",
            "exclude": ["in/cases.csv"],
            "columns": {"case_id": "id", "label": "topic"},
            "set": {"rater": "{stem}"},
        }
    ]
    assert config["cases"] == [{"path": "in/cases.csv", "columns": {"case_id": "id"}}]
    assert config["slices"] == ["shop"]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([1, 2, 4, 5], {"scale": "ordinal", "classes": ["1", "2", "3", "4", "5"]}),
        (["high", "low", "medium"], {"scale": "ordinal", "classes": ["low", "medium", "high"]}),
        ([0.5, 1.25, 3, 9], {"scale": "interval"}),
        (["a", "a|b"], {"scale": "multilabel", "separator": "|", "classes": ["a", "b"]}),
        (["a", "NA", "skip"], {"classes": ["a"], "missing": ["NA"], "abstain": ["skip"]}),
    ],
)
def test_a_questions_scale(guessed, labels, expected):
    config = guessed(
        {"a.csv": table("case_id,rater,label", ((c, "r", x) for c, x in enumerate(labels)))}
    )
    assert config["questions"]["label"] == {"scale": "nominal"} | expected


def test_exports_of_tools(guessed):
    solo = json.dumps(
        [{"id": 1, "data": {}, "annotations": [annotation(1, result("q", rating=3))]}]
    )
    flat = LABEL_STUDIO_CSV.replace("stars", "x")
    files = {
        "ann.json": solo,
        "bo.json": solo,
        "batch.csv": MTURK.replace("Rejected", ""),
        "f.csv": flat,
    }
    assert guessed(files)["sources"] == [
        {"path": "*.json", "format": "label_studio", "set": {"rater": "{stem}"}},
        {"path": "batch.csv", "format": "mturk"},
        {"path": "f.csv", "format": "label_studio", "questions": ["label"]},
    ]


def test_it_never_overwrites_a_config(guessed, tmp_path):
    (tmp_path / "agreement.toml").write_text("# mine")
    with pytest.raises(UsageError, match="exists already"):
        guessed({"a.csv": MTURK})
    assert (tmp_path / "agreement.toml").read_text() == "# mine"


def test_it_writes_nothing_when_it_finds_no_labels(guessed, tmp_path):
    with pytest.raises(NoInputError, match="no layout clearly fits"):
        guessed({"a.csv": "id,price\n1,2.5\n2,4\n"})
    assert not (tmp_path / "agreement.toml").exists()


def test_a_sheet_as_excel_saves_it_with_remarks_a_typo_and_a_footer(campaign):
    rows = [[c, f"café {c}", intent(c, "ann"), intent(c, "bo"), ""] for c in CASES]
    rows[1][3], rows[2][4], rows[3][4] = "biling", "discuss", "ask the lead what to do"
    sheet = table("Ticket #,text,ann,bo,Comments", [*rows, ["Coded in October"]])
    (campaign.folder / "a.csv").write_text(sheet, encoding="cp1252")
    campaign.config.unlink()
    assert "--encoding" in campaign.cli("init", "a.csv").err
    said = campaign.cli("init", "a.csv", "--encoding", "cp1252").err
    assert "Row 3: label 'biling'" in said and "Row 42: a line of text" in said
    config = tomllib.loads(campaign.config.read_text())
    assert config["sources"][0]["encoding"] == "cp1252" and "slices" not in config
    assert config["questions"]["label"]["classes"] == sorted(INTENTS)


def judged(**answers):
    rows = (
        {"id": c, "reasoning": f"it is fine for reason {c}"}
        | {name: answer(c) for name, answer in answers.items()}
        for c in CASES
    )
    return "".join(json.dumps(row) + "\n" for row in rows)


def stars(case, rater=""):
    return (case + (rater == "bo" and case % 7 == 0)) % 5 + 1


def test_a_judge_beside_people_on_a_class_and_a_grade(guessed):
    rows = (
        (c, r, intent(c, r), stars(c, r), stars(c + 1, r)) for c in CASES for r in ("ann", "bo")
    )
    judge = judged(model=lambda c: "m1", topic=lambda c: intent(c, ""), clarity=stars)
    config = guessed({"a.csv": table("id,rater,topic,clarity,confidence", rows), "b.jsonl": judge})
    assert [source["questions"] for source in config["sources"]] == [["topic", "clarity"]] * 2
    assert config["sources"][1]["columns"] == {"case_id": "id", "rater": "model"}
    assert config["roles"] == {"model": ["m1"]}
    assert config["questions"]["clarity"]["scale"] == "ordinal"


def test_a_judge_beside_one_person_whose_columns_have_other_names(guessed):
    person = table("id,shop,label", ((c, "xy"[c % 2], intent(c, "bo")) for c in CASES))
    judge = judged(
        question=lambda c: f"what of {c}?",
        shop=lambda c: "xy"[c % 2],
        verdict=lambda c: intent(c, ""),
    )
    config = guessed({"ann.csv": person, "judge.jsonl": judge})
    assert config["sources"][1]["columns"] == {
        "case_id": "id",
        "text": "question",
        "label": "verdict",
    }
    assert [source["set"] for source in config["sources"]] == [{"rater": "{stem}"}] * 2
    assert config["roles"] == {"model": ["judge"]}


def test_two_judges_beside_a_person_with_the_same_columns(guessed):
    person = table("id,verdict", ((c, intent(c, "bo")) for c in CASES))
    judges = {f"judge_v{n}.jsonl": judged(verdict=lambda c: intent(c, "")) for n in (1, 2)}
    config = guessed({"expert.csv": person, **judges})
    assert config["roles"] == {"model": ["judge_v1", "judge_v2"]}


def test_two_grades_of_a_judge_are_not_two_raters(guessed):
    person = table("id,tone,clarity", ((c, stars(c), stars(c, "bo")) for c in CASES))
    config = guessed({"ann.csv": person, "judge.jsonl": judged(tone=stars, clarity=stars)})
    assert [source["questions"] for source in config["sources"]] == [["tone", "clarity"]] * 2


def test_a_wide_sheet_called_final_is_no_reference(guessed):
    rows = [(c, intent(c, "ann"), intent(c, "bo")) for c in CASES]
    config = guessed(
        {"pilot.csv": table("id,ann,bo", rows), "final.csv": table("key,ann,bo", rows)}
    )
    assert [source["raters"] for source in config["sources"]] == [["ann", "bo"]] * 2
