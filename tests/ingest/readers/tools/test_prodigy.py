from datetime import datetime

import pytest

from agreement_core.config import Source
from agreement_core.ingest.readers import read
from tests.ingest.readers.samples import prodigy
from tests.ingest.readers.support import json_lines, mapped, notes, refusal, rows


@pytest.mark.parametrize(("style", "nothing"), [("single", "(missing)"), ("multiple", "")])
def test_prodigy_choices(style, nothing):
    task = {"options": [{"id": 0}, {"id": 1}], "config": {"choice_style": style}}
    export = json_lines(
        prodigy("a", "accept", accept=[0], **task),
        prodigy("b", "accept", accept=[], **task),
        prodigy("c", "reject", accept=[1], **task),
    )
    found = mapped(export, "export.jsonl")
    assert rows(found) == [("5", "a", "0"), ("5", "b", nothing), ("5", "c", "(abstained)")]
    assert found.multilabel == ({"label"} if style == "multiple" else set())


def test_prodigy_verdicts():
    export = json_lines(
        prodigy("a", "reject", label="SPAM", _annotator_id="ann", _timestamp=1_772_359_200),
        prodigy("b", "ignore", label="SPAM"),
    )
    assert rows(mapped(export, "export.jsonl"), "question", "rater", "label", "labelled_at") == [
        ("SPAM", "ann", "reject", datetime(2026, 3, 1, 10)),
        ("SPAM", "b", "(abstained)", None),
    ]


def cases(*tasks):
    """Each task's case id."""
    return mapped(json_lines(*tasks), "a.jsonl").labels["case_id"].to_list()


def choice(session, input_hash, *texts, **more):
    options = [{"id": text[0], "text": text} for text in texts]
    return prodigy(session, "accept", _input_hash=input_hash, options=options, accept=["A"], **more)


def test_each_suggested_span_is_a_case_whatever_its_score():
    def task(session, start, score):
        span = {"start": start, "end": 9, "label": "ORG", "score": score}
        return prodigy(session, "accept", _view_id="ner", spans=[span])

    first, again, other = cases(task("a", 0, 0.4), task("b", 0, 0.7), task("a", 5, 0.4))
    assert first == again != other


def test_options_that_tasks_share_leave_the_id_alone_even_when_reworded():
    tasks = [choice("a", 1, "A yes", "B no"), choice("a", 2, "B no", "A yes")]
    assert cases(*tasks, choice("b", 1, "A Yes!", "B No!")) == ["1", "2", "1"]


def test_one_prompt_with_two_pairs_of_replies_is_two_cases():
    tasks = [choice(who, 1, "A x", reply) for who in "ab" for reply in ("B y", "B z")]
    assert (found := cases(*tasks))[:2] == found[2:]
    assert found[0] != found[1]


def test_raters_who_saw_different_replies_in_their_own_files_never_meet():
    def file(who, reply):
        return cases(*(choice(who, n, f"A {n}", f"B {reply}") for n in range(3)))

    assert file("a", "x") == file("b", "\u00a0x")
    assert not {*file("a", "x")} & {*file("b", "y")}


@pytest.mark.parametrize(
    "view",
    [
        {"_view_id": "ner_manual"},
        {"_view_id": "review", "view_id": "image_manual"},
        {"_view_id": "blocks", "tokens": []},
    ],
)
def test_the_button_of_a_manual_view_is_no_label(view):
    export = json_lines(prodigy("a", "accept", spans=[], **view))
    is_image = "view_id" in view
    assert mapped(export, "a.jsonl").labels["question"].to_list() == ([] if is_image else ["spans"])
    assert ("not scored: 'spans'" in notes(export, "a.jsonl")) == is_image


def test_compare_gives_the_output_and_not_the_button():
    export = json_lines(
        prodigy("a", "accept", mapping={"A": "accept", "B": "reject"}),
        prodigy("b", "reject", mapping={"A": "reject", "B": "accept"}),
        prodigy("c", "accept", mapping={"A": "reject", "B": "accept"}),
    )
    assert rows(mapped(export, "a.jsonl"), "label") == [("A",), ("A",), ("B",)]


def test_unnamed_sessions_are_not_raters():
    export = json_lines(*(prodigy(f"2026-03-0{day}_10-00-00", "accept") for day in (1, 2, 3)))
    assert "use `set` to name them" in refusal(export, "ann.jsonl")
    assert set(mapped(export, "ann.jsonl", set={"rater": "{stem}"}).labels["rater"]) == {"ann"}


LABELLED = [choice("a", n, "A", "B", text=text) for n, text in enumerate(["x", "twice", "twice"])]
REVIEWED = [
    choice("lead", n, "A", "B", text=text, _view_id="review", view_id="choice")
    for n, text in [(-7, "x"), (-8, "twice"), (2, "twice")]
]


def test_a_review_with_a_new_hash_finds_the_only_task_with_its_input():
    assert cases(*LABELLED, *REVIEWED)[3:] == ["0", "-8", "2"]
    assert "their own: 1." in notes(json_lines(*LABELLED, *REVIEWED), "a.jsonl")


def test_a_review_finds_its_task_in_another_file():
    source = Source(path="*.jsonl")
    labelled = read(json_lines(*LABELLED).encode(), "a.jsonl", source)
    reviewed = read(json_lines(*REVIEWED).encode(), "b.jsonl", source, [labelled])
    assert reviewed.frame["case_id"].to_list() == ["0", "-8", "2"]
