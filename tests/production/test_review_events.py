import pytest

from tests.production.support import LABELS, eventually, finished


@pytest.mark.production
def test_a_new_review_is_logged_and_emits_an_event(campaign, prefect):
    floor = "[reviews]\nfloors = [{ at_least = 1 }]\nnotify = '${UNSET_HOOK}'"
    campaign.configure('project = "Floored"', rest=floor).write("a.csv", LABELS)
    assert finished("run").code == 0
    ours = {
        "event": {"name": ["agreement.review.opened"]},
        "resource": {"id": ["agreement.project.floored.review.1"]},
    }
    (event,) = eventually(lambda: prefect.post("events/filter", filter=ours)["events"], "the event")
    assert event["resource"]["agreement.cause"] == "below_floor"
    assert "under the floor" in event["payload"]["description"]
    (run,) = prefect.flow_runs(campaign.folder)
    logs = str(prefect.of_run("logs", run))
    assert "Opened review 1" in logs
    assert "Not notified: reviews.notify[1] needs" in logs
