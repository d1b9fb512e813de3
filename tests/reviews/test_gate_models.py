"""`gate --model` is open only for a model whose checked verdicts speak for most of its work."""

import pytest

import agreement_core as agreement
from tests.reviews.test_gate_fails_closed import labels


def calls(name, care=0.9, n=200, first=0, label=None, **about):
    rows = labels(n, first, care, raters=[name], **about)
    return rows if label is None else [row | {"label": label} for row in rows]


def answers(campaign, rows, models, rest=""):
    """Runs once, and returns a function that asks the gate about a model."""
    campaign.write("a.csv", [{"topic": "chat"} | row for row in rows])
    campaign.configure('slices = ["topic"]', rest=f"[roles]\nmodel = {models}\n{rest}").run()

    def ask(model, **keywords):
        with agreement.open_results(campaign.store) as results:
            return results.gate(model=model, **keywords)

    return ask


def test_one_expert_vouches_only_for_a_judge_that_is_good_checked_and_answers(campaign):
    rows = calls("expert", 1) + calls("good") + calls("weak", 0.3) + calls("allowed", 0.3)
    rows += calls("few", 1, n=10)
    rows += calls("shy", n=50) + calls("shy", n=150, first=50, label="")
    rows += calls("failing") + calls("failing", n=300, first=200, label="timeout")
    models = ["good", "weak", "allowed", "few", "shy", "failing"]
    floor = '[reviews]\nfloors = [{ at_least = 0.1, model = "allowed" }]'
    ask = answers(campaign, rows, models, floor)
    assert ask("good") and ask("allowed")
    for model, why in {
        "weak": "is surely under 0.5",
        "few": "was checked on only 10 cases",
        "shy": "is blank on 150 of its 200 cases",
        "failing": "gives 60% of its cases a label that no checked case has",
    }.items():
        (reason,) = ask(model).reasons
        assert why in reason
    assert "on 50 cases, 150 left blank" in str(ask("shy"))
    assert "It is blank on 150" in (campaign.store / "report.html").read_text()


@pytest.mark.thorough
def test_a_slice_has_its_own_answer_and_a_few_references_change_none(campaign):
    rows = labels(1500, care=0.95) + calls("judge", 0.97, n=1500)
    legal = {"n": 200, "first": 1500, "topic": "legal"}
    rows += labels(care=0.95, **legal) + calls("judge", 0.55, **legal)
    rows += calls("truth", 0, n=3)
    ask = answers(campaign, rows, ["judge"], 'reference = ["truth"]')
    assert ask("judge") and ask("judge", slice="topic=chat")
    assert "below the people where topic = legal" in str(ask("judge"))
    assert "too far below the people" in ask("judge", slice="topic=legal").reasons[0]


@pytest.mark.thorough
def test_a_question_on_which_nobody_checked_the_model_closes_its_gate(campaign):
    rows = calls("expert", 1, question="tone") + calls("judge", question="tone")
    rows += calls("judge", question="safety") + calls("judge", question="not asked", label="")
    ask = answers(campaign, rows, ["judge"])
    assert ask("judge", question="tone")
    (reason,) = ask("judge").reasons
    assert "'safety': judge was compared with no person" in reason


@pytest.mark.thorough
def test_scores_that_the_expert_never_gave_are_no_failed_calls_if_they_were_checked(campaign):
    def scores(name, n, of):
        return [{"case_id": case, "rater": name, "label": of(case)} for case in range(n)]

    rows = scores("expert", 40, lambda case: case % 4 * 20)
    rows += scores("judge", 200, lambda case: case % 4 * 20 + (case % 4 > 1) + (case == 199))
    rows += scores("failing", 200, lambda case: case % 4 * 20 if case < 40 else 50)
    ask = answers(campaign, rows, ["judge", "failing"], '[questions.label]\nscale = "interval"')
    assert ask("judge")
    assert "80% of its cases a label that no checked case has" in str(ask("failing"))


@pytest.mark.thorough
def test_a_judge_that_sticks_after_its_last_check_must_be_checked_again(campaign):
    early, late = {"labelled_at": "2026-01-01"}, {"labelled_at": "2026-01-09", "first": 200}
    rows = calls("expert", 1, **early) + calls("steady", **early) + calls("stuck", **early)
    rows += calls("steady", **late) + calls("stuck", label="a", **late)
    ask = answers(campaign, rows, ["steady", "stuck"])
    assert ask("steady")
    (reason,) = ask("stuck").reasons
    assert "'a' to 100% of its cases after 2026-01-01" in reason

    checked = calls("expert", n=20, label="a", **late)  # the cases really are all of one class
    assert answers(campaign, rows + checked, ["steady", "stuck"])("stuck")
