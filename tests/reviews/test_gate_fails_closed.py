"""Whatever leaves the labels unchecked closes the gate, and what says nothing of them does not."""

import random
import re

import pytest

from agreement_core.pipeline import nightly
from tests.end_to_end.test_survival import die_after
from tests.production.support import web_server


def labels(n=120, first=0, care=1.0, raters=("ann", "bo"), **about):
    rng = random.Random(first)
    return [
        {"case_id": f"T-{case}", "rater": who, **about}
        | {"label": "abc"[case % 3] if rng.random() < care else rng.choice("abc")}
        for case in range(first, first + n)
        for who in raters
    ]


def gate(campaign, *options):
    return campaign.cli("gate", *options).code


def with_floors(campaign, floors, top="", rest=""):
    return campaign.configure(top, rest=f"{rest}\n[reviews]\nfloors = [{floors}]")


@pytest.fixture
def sound(campaign):
    campaign.write("a.csv", labels(care=0.95))
    campaign.run()
    return campaign


def test_a_failed_run_closes_it_until_one_succeeds(sound):
    sound.configure('slices = ["nowhere"]').run(code=2)
    said = sound.cli("gate")
    assert said.code == 1 and "'nowhere'" in said.out and "last good run is 1" in said.out
    assert sound.sql("SELECT count(*) FROM runs") == [(1,)]
    sound.configure().run("--as-of", "2020-01-01")
    assert gate(sound) == 1
    sound.run()
    assert gate(sound) == 0


def test_bad_usage_ctrl_c_and_an_earlier_day_leave_it_open(sound, monkeypatch):
    def interrupted(run):
        assert gate(sound) == 0  # nor does a run close it while under way
        raise KeyboardInterrupt

    sound.run("--as-of", "2999-01-01", code=2)
    sound.configure('slices = ["nowhere"]').run("--as-of", "2020-01-01", code=2)
    monkeypatch.setattr(nightly, "align", interrupted)
    sound.configure().run(code=130)
    assert gate(sound) == 0


@pytest.mark.thorough
def test_a_killed_run_closes_it(sound):
    die_after("store.counts:CountWriter.merge")
    assert "did not finish" in sound.cli("gate").out
    sound.run()
    assert gate(sound) == 0


@pytest.mark.thorough
def test_resolving_does_not_lift_a_floor_and_dismissing_lifts_only_its_own(campaign):
    campaign.write("a.csv", labels(care=0.3, locale="ja"))
    floors = '{ at_least = 0.7 }, { at_least = 0.6, slice = "locale" }'
    with_floors(campaign, floors, 'slices = ["locale"]').run("--as-of", "2026-03-01")
    assert campaign.cli("reviews", "resolve", 1, "--note", "retrained").code == 0
    assert "still not met" in campaign.cli("gate").out
    assert campaign.cli("reviews", "dismiss", 1, "--note", "hard cases").code == 0
    assert "Review 2 is open" in campaign.cli("gate").out
    campaign.cli("reviews", "dismiss", 2, "--note", "hard cases")
    campaign.run()
    assert gate(campaign) == 0
    assert campaign.sql("SELECT DISTINCT closed_on = opened_on FROM reviews") == [(True,)]


def test_a_floor_is_not_met_by_an_undefined_value_but_an_unseen_class_is_only_noted(campaign):
    campaign.write("a.csv", [row | {"label": "a"} for row in labels()])
    classes = '[questions.label]\nclasses = ["a", "b"]'
    with_floors(campaign, '{ at_least = 0.7 }, { at_least = 0.7, class = "b" }', rest=classes).run()
    assert campaign.sql("SELECT class, recent FROM reviews") == [(None, None)]
    assert "is undefined on 120 cases" in campaign.cli("gate").out


def test_a_floor_holds_for_the_labels_after_revisions(campaign):
    again = labels(24, care=0.1, raters=["bo"], role="discussed")
    campaign.write("a.csv", labels(care=0.97, role="independent") + again)
    with_floors(campaign, "{ at_least = 0.9 }").run()
    assert "After revisions" in campaign.cli("gate").out and gate(campaign) == 1


@pytest.mark.thorough
def test_a_floor_holds_for_an_older_rubric_while_it_supplies_labels(campaign):
    campaign.write("a.csv", labels(care=0.3, rubric_version="v1"))
    campaign.write("b.csv", labels(first=500, care=0.95, rubric_version="v2"))
    with_floors(campaign, "{ at_least = 0.7 }").run()
    assert gate(campaign) == 1
    campaign.write("c.csv", labels(care=0.95, rubric_version="v2"))
    campaign.run()
    assert campaign.sql("SELECT state FROM reviews") == [("recovered",)] and gate(campaign) == 0


@pytest.mark.thorough
def test_a_floor_that_matches_nothing_is_a_blocker_that_is_told_once_and_can_be_accepted(campaign):
    campaign.write("a.csv", labels(care=0.95))
    floor, sent = '[reviews]\nfloors = [{ at_least = 0.5, question = "lable" }]', []
    with web_server(lambda *request: sent.append(request) or (200, {}, b"")) as address:
        campaign.configure(rest=f'{floor}\nnotify = ["{address.replace("http", "json")}"]')
        said = [campaign.run(code=1).out for _ in range(2)][-1]
    assert len(sent) == 1 and said.index("The nearest is 'label'") < said.index("kappa")
    assert campaign.cli("check").code == gate(campaign) == 1
    assert "Blocker" in (campaign.store / "report.html").read_text()
    accept = re.search(r'accept = \[".*?"\]', said)[0]
    campaign.configure(rest=f"{floor}\n[checks]\n{accept}").run()
    assert gate(campaign) == 0


@pytest.mark.thorough
def test_a_review_of_a_renamed_question_or_slice_value_still_closes_it(reviewed):
    renamed = "slices = [\"locale\"]\n[derive]\nlocale = \"replace(locale, 'ja', 'jp')\""
    reviewed.configure(renamed).run()
    assert "Review 1 is open" in reviewed.cli("gate", "--slice", "locale=de").out
    reviewed.configure(source='set = { question = "topic" }').run()
    assert "'label' no longer exists" in reviewed.cli("gate", "--question", "topic").out


def test_one_person_with_a_model_is_compared_and_each_model_has_its_own_gate(campaign):
    judges = labels(raters=["good"], care=0.9) + labels(raters=["coin"], care=0)
    campaign.write("a.csv", labels(raters=["ann"]) + judges)
    campaign.configure(rest='[roles]\nmodel = ["good", "coin"]').run()
    assert gate(campaign) == gate(campaign, "--model", "Good") == 0
    assert "coin is not surely better than chance" in campaign.cli("gate", "--model", "coin").out
    assert gate(campaign, "--model", "god") == 2


def test_a_model_is_not_vouched_for_by_its_calls_under_another_rubric(campaign):
    calls = [("ann", "v1", 1), ("moved", "v1", 2), ("moved", "v2", 3)]
    calls += [("stayed", "v0", 1), ("stayed", "v1", 2)]
    rows = [
        f"{case},{rater},{'ab'[case % 2]},{rubric},2026-03-0{day}\n"
        for case in range(30)
        for rater, rubric, day in calls
    ]
    campaign.write(
        "labels.csv", "".join(["case_id,rater,label,rubric_version,labelled_at\n", *rows])
    )
    campaign.configure(rest='[roles]\nmodel = ["moved", "stayed"]').run()
    assert gate(campaign, "--model", "stayed") == 0
    closed = campaign.cli("gate", "--model", "moved")
    assert closed.code == 1 and "under rubric version 'v2'" in closed.out


def test_a_model_that_is_clearly_below_the_people_may_not_be_used(campaign):
    campaign.write("a.csv", labels(care=0.95) + labels(raters=["weak"], care=0.5))
    campaign.configure(rest='[roles]\nmodel = ["weak"]').run()
    assert gate(campaign) == 0
    assert "too far below the people" in campaign.cli("gate", "--model", "weak").out


@pytest.mark.thorough
def test_a_dismissal_accepts_one_level_and_no_far_lower_one(campaign):
    campaign.write("a.csv", labels(300, care=0.85))
    with_floors(campaign, "{ at_least = 0.9 }").run()
    campaign.cli("reviews", "dismiss", 1, "--note", "close enough")
    campaign.write("a.csv", labels(300, care=0.1))
    campaign.run("--replace", "a.csv")
    assert "Review 2 is open" in campaign.cli("gate").out


@pytest.mark.thorough
def test_a_slices_review_that_a_dismissal_opens_holds_only_that_slice(campaign):
    campaign.write("a.csv", labels(care=0.1, locale="de") + labels(first=500, locale="en"))
    floors = '{ at_least = 0.8 }, { at_least = 0.6, slice = "locale" }'
    with_floors(campaign, floors, 'slices = ["locale"]').run()
    assert "opens review 2" in campaign.cli("reviews", "dismiss", 1, "--note", "accepted").out
    campaign.cli("reviews", "resolve", 2, "--note", "retrained")
    assert [gate(campaign, "--slice", f"locale={name}") for name in ("de", "en")] == [1, 0]
