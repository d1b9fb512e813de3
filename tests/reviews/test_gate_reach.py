"""What the gate looks at, and what it leaves alone."""

import datetime as dt

import pytest

from agreement_core import open_results
from tests.campaign import Campaign

DAY = dt.date(2026, 3, 9)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """`tone` is under its floor. `topic` is not, and nothing was compared under its old rubric."""
    campaign = Campaign(tmp_path_factory.mktemp("project"))
    campaign.configure(rest='[reviews]\nfloors = [{ question = "tone", at_least = 0.9 }]')
    lines = ["question,rubric_version,case_id,rater,label,labelled_at", "topic,1,0,a,0,2026-03-02"]
    for n in range(20):
        lines += [f"topic,2,{n},{rater},{n % 2},{DAY}" for rater in "ab"]
        lines += [f"tone,1,{n},a,{n % 2},{DAY}", f"tone,1,{n},b,{n // 10},{DAY}"]
    campaign.write("labels.csv", "\n".join(lines))
    campaign.run()
    with open_results(campaign.store) as opened:
        yield opened


def test_neither_another_questions_review_nor_an_old_rubrics_lone_label_closes_it(results):
    assert not results.gate("tone")
    assert results.gate("topic").reasons == []


def test_a_label_as_old_as_max_age_is_fresh_enough(results):
    age = (dt.datetime.now(dt.UTC).date() - DAY).days
    assert results.gate("topic", max_age=age)
    assert not results.gate("topic", max_age=age - 1)


def test_a_review_of_a_slice_that_left_the_config_closes_every_slice(reviewed):
    reviewed.configure('slices = ["channel"]').run()
    assert "Review 1 is open" in reviewed.cli("gate", "--slice", "channel=chat").out
