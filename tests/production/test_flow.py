"""What a run looks like in Prefect."""

import pytest

from tests.production.support import LABELS, eventually, finished, free_port, web_server


def test_a_run_has_a_task_per_step_an_artifact_and_an_event(campaign, prefect):
    campaign.configure('project = "Tone & Intent"').write("a.csv", LABELS)
    outcome = finished("run")
    assert (outcome.code, outcome.err) == (0, "")

    (run,) = prefect.flow_runs(campaign.folder)
    assert run["state_name"] == "Completed"
    stages = "find_files ingest align score diagnose review record publish_database publish_report"
    for stage in stages.split():
        assert prefect.task(run, stage)["state_name"] == "Completed"
    assert prefect.task(run, "score")["state"]["message"].startswith("Scored 1 of 1 question.")
    artifacts = {each["key"]: each["data"] for each in prefect.of_run("artifacts", run)}
    assert "Cohen's kappa 0.75" in artifacts["agreement-tone-intent"]
    ours = {
        "event": {"name": ["agreement.results.published"]},
        "resource": {"id": ["agreement.project.tone-intent"]},
    }
    (event,) = eventually(lambda: prefect.post("events/filter", filter=ours)["events"], "the event")
    assert event["payload"] == {"store": str(campaign.store), "run_id": 1, "status": "ok"}


@pytest.mark.production
def test_a_refused_file_makes_the_run_partial(campaign, prefect):
    campaign.write("a.csv", LABELS)
    campaign.write("empty.csv", "")
    assert finished("run").code == 1
    (run,) = prefect.flow_runs(campaign.folder)
    assert run["state_name"] == "Partial"
    assert "empty.csv: It is empty" in run["state"]["message"]


def test_a_mistake_fails_the_run_at_once_and_notifies_once(campaign, prefect, inbox):
    campaign.configure('slices = ["nowhere"]', rest=inbox.config).write("a.csv", LABELS)
    outcome = finished("run")
    assert outcome.code == 2
    assert "nowhere" in outcome.err

    (run,) = prefect.flow_runs(campaign.folder)
    assert run["state_name"] == "Failed"
    assert prefect.task(run, "ingest")["run_count"] == 1
    logs = outcome.text + str(prefect.of_run("logs", run))
    assert "Finished in state Failed" in logs
    assert "Traceback" not in logs
    assert "secret-path" not in logs + str(run)
    assert ["nowhere" in message["message"] for message in inbox] == [True]


@pytest.mark.production
def test_an_unwritable_target_is_tried_again_and_then_explained(campaign, prefect):
    campaign.configure(rest='[publish]\nparquet = "a.csv/tables"').write("a.csv", LABELS)
    outcome = finished("run")
    assert outcome.code == 1
    (run,) = prefect.flow_runs(campaign.folder)
    assert run["state_name"] == "Partial"
    assert "a.csv/tables cannot be written" in run["state"]["message"]
    assert [prefect.task(run, f"publish_{t}")["run_count"] for t in ("report", "parquet")] == [1, 3]


@pytest.mark.production
def test_a_server_that_is_down_is_named_without_its_password(campaign):
    campaign.write("a.csv", LABELS)
    place = f"127.0.0.1:{free_port()}"
    outcome = finished("run", env={"PREFECT_API_URL": f"http://me:hunter2@{place}/api"})
    assert outcome.code == 2
    assert f"{place}/api does not answer" in outcome.err
    assert "hunter2" not in outcome.text


@pytest.mark.production
@pytest.mark.parametrize(
    ("status", "said"), [(401, "Set PREFECT_API_AUTH_STRING"), (200, "Major versions must match")]
)
def test_a_healthy_server_that_cannot_be_used_is_explained(campaign, status, said):
    def answer(method, path, headers, body):
        return 200 if path == "/api/health" else status, {}, b'"2.20.0"'

    campaign.write("a.csv", LABELS)
    with web_server(answer) as address:
        outcome = finished("run", env={"PREFECT_API_URL": f"{address}/api"})
    assert outcome.code == 2
    assert said in outcome.err
