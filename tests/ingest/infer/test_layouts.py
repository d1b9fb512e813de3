"""One made-up job, written in many layouts. `init` must recover its labels, or stop."""

import json
import os
import random
import re
import shlex
import tomllib
from collections import Counter
from pathlib import Path

import pytest
import typer
import xlsxwriter
from typer.testing import CliRunner

from agreement_core.cli.init import init
from agreement_core.config.loading import load_project
from agreement_core.errors import NoInputError, UsageError
from agreement_core.ingest.mapping import to_labels
from agreement_core.ingest.readers import read
from agreement_core.ingest.sources import Sources

CASES = [f"c{n}" for n in range(30)]
RATERS = ["ana", "ben", "cy"]
CLASSES = ["keep", "drop", "defer"]


def job(seed, classes=CLASSES):
    rng = random.Random(seed)
    truth = {case: rng.choice(classes) for case in CASES}
    return {
        (case, rater): truth[case] if rng.random() < 0.75 else rng.choice(classes)
        for case in CASES
        for rater in RATERS
    }


TONE, RISK = job(1), job(2, ["no", "maybe", "yes"])


def of(case, labels=TONE):
    return [labels[case, rater] for rater in RATERS]


def csv(header, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [*filter(None, [header]), *rows])


def lines(objects):
    return "".join(json.dumps(each) + "\n" for each in objects)


def text(case):
    return f"this is what case {case} has to say"


def panels(*questions):
    """Each case's labels on each question, which is all that a pooled coefficient depends on."""
    return Counter(tuple(sorted(of(case, labels))) for labels in questions for case in CASES)


class Folder:
    def __init__(self, path):
        self.path, self.files = path, []
        self.app = typer.Typer()
        self.app.command()(init)

    def init(self, files, *options):
        for name, content in files.items():
            (self.path / name).write_text(content)
        self.files += files
        outcome = CliRunner().invoke(self.app, [*self.files, *options], catch_exceptions=False)
        return outcome.stdout

    @property
    def config(self):
        return tomllib.loads((self.path / "agreement.toml").read_text())

    def sources_of(self, name):
        return Sources(load_project(self.path / "agreement.toml")).matching(name)

    def panels(self):
        config, found = load_project(self.path / "agreement.toml").config, {}
        for name in self.files:
            for source in self.sources_of(name):
                records = read(Path(name).read_bytes(), name, source)
                labels = to_labels(records, source, config, Path(name)).labels
                people = labels.filter(role="independent", state="label")
                for *unit, label in people["question", "case_id", "label"].rows():
                    found.setdefault(tuple(unit), []).append(label)
        return Counter(tuple(sorted(labels)) for labels in found.values())

    def stopped(self, files):
        with pytest.raises(NoInputError) as stop:
            self.init(files)
        assert not (self.path / "agreement.toml").exists()
        return str(stop.value)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Folder(tmp_path)


ONE_QUESTION = {
    "no ids": {"a.csv": csv(RATERS, map(of, CASES))},
    "no header": {"a.csv": csv(None, map(of, CASES))},
    "a row per rater": {
        "a.csv": csv(["coder", *CASES], ([r, *(TONE[c, r] for c in CASES)] for r in RATERS))
    },
    "a form's grid": {
        "a.csv": csv(
            ["Email Address", *(f"Keep it? [{case}]" for case in CASES)],
            ([f"{r}@example.org", *(TONE[c, r] for c in CASES)] for r in RATERS),
        )
    },
    "counts": {"a.csv": csv(["id", *CLASSES], ([c, *map(of(c).count, CLASSES)] for c in CASES))},
    "lists of votes": {
        "a.jsonl": lines({"id": c, "labels": of(c), "gold_label": of(c)[0]} for c in CASES)
    },
    "lists of objects": {
        "a.jsonl": lines(
            {"id": c, "votes": [{"worker": r, "answer": TONE[c, r]} for r in RATERS]} for c in CASES
        )
    },
    "keyed by rater": {"a.json": json.dumps({r: {c: TONE[c, r] for c in CASES} for r in RATERS})},
    "paired lists": {
        "a.json": json.dumps(
            {c: {"annotators": ",".join(RATERS), "annotations": ",".join(of(c))} for c in CASES}
        )
    },
    "one-hot": {
        "a.csv": csv(
            ["item", "annotator", *(f"tone.{name}" for name in CLASSES)],
            ([c, r, *(int(label == name) for name in CLASSES)] for (c, r), label in TONE.items()),
        )
    },
    "an author in each rater's file": {
        f"{r}.csv": csv(
            ["id", "username", "tone"], ([c, f"u{len(c)}{c[-1]}", TONE[c, r]] for c in CASES)
        )
        for r in RATERS
    },
    "an id of several cases": {
        "a.csv": csv(
            ["conv_id", "annotator", "message", "label"],
            ([int(c[1:]) // 2, r, text(c), label] for (c, r), label in TONE.items()),
        )
    },
    "workers' details": {
        "a.csv": csv(
            ["item", "worker", "country", "host", "tone"],
            ([c, r, r[0], f"192.0.2.{len(c + r)}", label] for (c, r), label in TONE.items()),
        )
    },
    "a majority beside the raters": {
        "a.csv": csv(["id", *RATERS, "label"], ([c, *of(c), sorted(of(c))[1]] for c in CASES))
    },
    "an id of several columns": {
        "a.csv": csv(
            ["question_id", "model_a", "model_b", "turn", "win1", "win2", "win3"],
            ([n // 4, "pq"[n % 2], "qr"[n % 2], n % 4 // 2, *of(c)] for n, c in enumerate(CASES)),
        )
    },
    "a table from R": {
        "a.txt": '"item" "rater" "label"\n'
        + "".join(f"{c} {r} {x}\n" for (c, r), x in TONE.items())
    },
    "a code for no answer": {
        "a.csv": csv(["id", *RATERS], [*([c, *of(c)] for c in CASES), ["z", "-", "-", "-"]])
    },
}
BOTH = [[c, *of(c), *of(c, RISK)] for c in CASES]
TWO_QUESTIONS = {
    "rater first": {"a.csv": csv(["id", *(f"{r}_{q}" for q in "xy" for r in RATERS)], BOTH)},
    "rater last": {"a.csv": csv(["id", *(f"{q}{n}" for q in ("x", "y") for n in "123")], BOTH)},
    "two header rows": {
        "a.csv": ",tone,,,risk,,\n" + csv(["id", *RATERS, *RATERS], BOTH),
    },
    "a file for each question": {
        f"{name}.csv": csv(["id", *RATERS], ([c, *of(c, labels)] for c in CASES))
        for name, labels in (("clarity", TONE), ("safety", RISK))
    },
    "a column of questions": {
        "a.csv": csv(
            ["item", "annotator", "aspect", "value"],
            ([*key, q, x[key]] for key in TONE for q, x in (("tone", TONE), ("risk", RISK))),
        )
    },
}


@pytest.mark.parametrize("layout", [*ONE_QUESTION, *TWO_QUESTIONS])
def test_the_draft_reads_the_labels_that_were_given(folder, layout):
    folder.init((ONE_QUESTION | TWO_QUESTIONS)[layout])
    assert folder.panels() == (panels(TONE) if layout in ONE_QUESTION else panels(TONE, RISK))
    assert not re.search(r"192\.0|example\.org", str(folder.config))


def test_a_sheet_for_each_rater_beside_one_of_texts(folder):
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheets = {"Texts": [["id", "text"], *([c, text(c)] for c in CASES)]}
        sheets |= {r: [["id", "tone"], *([c, TONE[c, r]] for c in CASES)] for r in RATERS}
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    folder.files.append("a.xlsx")
    assert "3: ana, ben, cy" in folder.init({})
    assert folder.panels() == panels(TONE)


def test_a_row_for_each_ticked_label(folder):
    rows = [[*key, x[key]] for key in TONE for x in (TONE, RISK) if x[key] != "no"]
    folder.init({"a.csv": csv(["case_id", "rater", "label"], rows)})
    assert folder.config["sources"][0]["collect"] is True
    assert folder.config["questions"]["label"]["scale"] == "multilabel"


UNCLEAR = {
    "named like questions": csv(["id", "fluency", "clarity", "accuracy"], (r[:4] for r in BOTH)),
    "agree no more than by chance": csv(
        ["id", "x", "y"], ([c, CLASSES[n % 3], CLASSES[n // 3 % 3]] for n, c in enumerate(CASES))
    ),
    "cy may be raters too": csv(["id", "rater1", "rater2", "cy"], (r[:4] for r in BOTH)),
    "questions or rounds": csv(["id", "rater1", "rater2", "rater1_again"], (r[:4] for r in BOTH)),
    "more raters than cases": "1,2,2,1,2\n4,5,4,4,5\n3,3,2,3,3\n",
    "pairs of labels": ",a,b,c\na,14,2,4\nb,2,17,3\nc,1,3,14\n",
    "not those that others use": csv(
        ["id", "rater1", "rater2"], ([c, TONE[c, "ana"], RISK[c, "ben"]] for c in CASES)
    ),
    "give one case several labels": csv(
        ["item", "annotator", "label"], ([int(c[1:]) // 6, r, x] for (c, r), x in TONE.items())
    ),
    "too few cases have labels from two raters": csv(
        ["id", "annotator", "label"], ([c, RATERS[n % 3], of(c)[0]] for n, c in enumerate(CASES))
    ),
}


@pytest.mark.parametrize("reason", UNCLEAR)
def test_it_stops_and_says_what_speaks_against_a_layout(folder, reason):
    assert reason in folder.stopped({"a.csv": UNCLEAR[reason]})


def test_each_option_that_it_offers_picks_that_layout(folder):
    rows = ([*key, part, x[key]] for key in TONE for part, x in (("p", TONE), ("q", job(3))))
    said = folder.stopped({"a.csv": csv(["item", "annotator", "side", "label"], rows)})
    assert re.search(r"side +2 values: p, q", said)
    drafts = []
    for options in re.findall(r"^  (--layout .*)$", said, re.MULTILINE):
        if "--case side" in options or "--question side" in options:
            folder.init({}, *shlex.split(options))
            assert folder.panels() == panels(TONE, job(3))
            drafts.append(list(folder.config["questions"]))
            Path("agreement.toml").unlink()
    assert drafts == [["label"], ["p", "q"]]


def test_columns_named_on_the_command_line_need_no_evidence(folder):
    files = {"a.csv": UNCLEAR["named like questions"]}
    with pytest.raises(UsageError, match="The nearest is 'fluency'"):
        folder.init(files, "--rater", "fluent", "--rater", "clarity")
    folder.init({}, "--rater", "fluency", "--rater", "clarity")
    assert folder.config["sources"][0]["raters"] == ["fluency", "clarity"]


def test_it_says_what_it_concluded_and_what_it_left_out(folder):
    raters = {"ana": "Robert", "ben": "Claude Roy", "cy": "llama-3-70b"}
    rows = (
        [c, raters[r], "xy"[len(c) % 2], x, RISK[c, r], n % 4]
        for n, ((c, r), x) in enumerate(TONE.items())
    )
    said = folder.init({"a.csv": csv(["id", "rater", "shop", "tone", "risk", "confidence"], rows)})
    for line in (
        "Cases +30, of which 30 have",
        "People +2: Claude Roy, Robert",
        "Models +1: llama-3-70b",
        r"Question +tone: nominal \(defer, drop, keep\)",
        "Question +risk",
        r"Left out +confidence \(bookkeeping\)",
        r"Left out +shop \(the same for every rater",
    ):
        assert re.search(line, said)


def test_a_question_on_which_nobody_differs_is_kept(folder):
    header = ["id", "check_1", "check_2"]
    folder.init(
        {f"{r}.csv": csv(header, ([c, RISK[c, r], RISK[c, "ana"]] for c in CASES)) for r in RATERS}
    )
    assert list(folder.config["questions"]) == header[1:]


def test_raters_found_only_in_a_file_named_for_models_are_models(folder):
    rows = [[*key, label] for key, label in TONE.items()]
    header = ["case_id", "rater", "label"]
    folder.init(
        {
            "human.csv": csv(header, rows),
            "llm.csv": csv(header, ([c, "kestrel", x] for c, _, x in rows[::3])),
        }
    )
    assert folder.config["roles"] == {"model": ["kestrel"]}


@pytest.mark.parametrize(
    ("spell", "expected"),
    [
        ({"keep": "1", "drop": "3", "defer": "99"}, {"missing": ["99"]}),
        ({"keep": "0", "drop": "0.5", "defer": "1"}, {"scale": "interval"}),
        ({"keep": "1", "drop": "0", "defer": "TRUE"}, {"recode": {"TRUE": "1"}}),
        ({"keep": "1.1", "drop": "1.10", "defer": "2"}, {"classes": ["1.1", "1.10", "2"]}),
        ({"keep": "AA", "drop": "Aa", "defer": "aa"}, {"classes": ["AA", "Aa", "aa"]}),
    ],
)
def test_what_labels_mean(folder, spell, expected):
    rows = [[c, *map(spell.get, of(c))] for c in CASES]
    rows += [[f"x{n}", *[spell["keep"]] * 3] for n in range(15)]
    folder.init({"a.csv": csv(["id", "rater1", "rater2", "rater3"], rows)})
    assert folder.config["questions"]["label"].items() >= expected.items()


def test_a_few_words_among_grades_leave_them_grades(folder):
    grades = job(5, range(1, 6))
    rows = [[c, *of(c, grades)] for c in CASES]
    rows[0][1], rows[1][1:] = "about 5", ["unclear"] * 3
    folder.init({"a.csv": csv(["id", "rater1", "rater2", "rater3"], rows)})
    expected = {"scale": "ordinal", "classes": [*"12345"], "abstain": ["unclear"]}
    assert folder.config["questions"]["label"] == expected


def test_many_numbers_are_scores_only_if_misses_are_near(folder):
    codes = job(4, range(1, 40))
    rows = ([c, r, code, 3 * int(c[1:]) + len(r)] for (c, r), code in codes.items())
    folder.init({"a.csv": csv(["id", "rater", "category", "score"], rows)})
    assert [q["scale"] for q in folder.config["questions"].values()] == ["nominal", "interval"]


@pytest.mark.parametrize("extra", ["remark", "shop", "cy"])
def test_every_batch_and_the_next_has_one_source(folder, extra):
    def batch(n):
        width = 3 + (n > 2)
        rows = ([f"{n}{c}", *of(c)[:2], of(c)[2] if extra == "cy" else "x"][:width] for c in CASES)
        return csv(["id", "ana", "ben", extra][:width], rows)

    folder.init({f"batch_{n}.csv": batch(n) for n in (1, 2, 3, 4)})
    assert [len(folder.sources_of(f"batch_{n}.csv")) for n in range(1, 6)] == [1] * 5


def test_a_file_whose_name_is_not_text(folder):
    name = os.fsdecode(b"b\xfcro.csv")
    assert r"b\xfcro.csv" in folder.init({name: ONE_QUESTION["no ids"]["a.csv"]})
    assert len(folder.sources_of(name)) == 1


def test_an_expert_and_a_judge_are_a_person_and_a_model(folder):
    folder.init({"a.csv": csv(["id", "expert", "judge"], ([c, *of(c)[:2]] for c in CASES))})
    assert folder.config["sources"][0]["raters"] == ["expert", "judge"]
    assert folder.config["roles"] == {"model": ["judge"]}
