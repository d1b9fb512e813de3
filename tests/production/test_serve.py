"""`agreement serve`."""

import datetime as dt
import re
import signal
import socket

import filelock
import httpx
import pytest

from tests.production.support import LABELS, Prefect, agreement, eventually, finished, free_port

pytestmark = pytest.mark.production

# Half a day away, so that the schedule itself starts no run during a test.
HOUR = (dt.datetime.now(dt.UTC).hour + 12) % 24


def test_it_starts_a_server_schedules_runs_and_stops_everything(campaign):
    campaign.write("a.csv", LABELS)
    options = ["--cron", f"0 {(HOUR + 9) % 24} * * *", "--timezone", "Asia/Tokyo"]
    options += ["--port", free_port(), "--now"]
    with agreement("serve", *options, env={"PREFECT_RUNNER_POLL_FREQUENCY": "1"}) as serve:
        address = serve.until(lambda: re.search(r"UI is at (\S+)\n", serve.text), "an address")[1]
        assert "<html" in httpx.get(address, follow_redirects=True, timeout=60).text
        prefect = Prefect(f"{address}/api")
        (deployment,) = prefect.post("deployments/filter")
        assert deployment["global_concurrency_limit"]["limit"] == 1
        (run,) = serve.until(lambda: prefect.ended(campaign.folder), "the run")
        (planned, *_) = serve.until(
            lambda: [r for r in prefect.post("flow_runs/filter") if r["auto_scheduled"]], "a plan"
        )
        serve.press_ctrl_c()
        outcome = serve.finish()
        assert serve.family() == []
    assert run["state_name"] == "Completed"
    assert f"T{HOUR:02}:00:00" in planned["expected_start_time"]
    assert campaign.sql("SELECT run_id, status FROM runs") == [(1, "ok")]
    assert outcome.code == 0
    assert "Traceback" not in outcome.text


def test_failed_and_killed_runs_notify_and_the_next_goes_ahead(campaign, prefect, inbox):
    campaign.configure('project = "served"', rest=inbox.config).write("a.csv", LABELS)
    campaign.run()
    command = ["serve", "--cron", f"0 {HOUR} * * *"]

    def deployment():
        found = prefect.post("deployments/filter", deployments={"name": {"like_": "served"}})
        return found and found[0]

    def night(*, killed=False):
        run_id = prefect.post(f"deployments/{deployment()['id']}/create_flow_run")["id"]
        if killed:
            serve.until(lambda: prefect.flow_run(run_id)["state_name"] == "Running", "the run")
            for process in serve.family():
                if process.info["environ"].get("PREFECT__FLOW_RUN_ID") == run_id:
                    process.kill()
        serve.until(lambda: prefect.flow_run(run_id)["end_time"], "the run's end")
        return prefect.flow_run(run_id)["state_name"]

    with agreement(*command) as serve:
        serve.until(deployment, "the deployment")
        campaign.configure('project = "served"\nslice = ["typo"]', rest=inbox.config)
        assert night() == "Failed"
        campaign.configure('project = "served"', rest=inbox.config)
        with filelock.FileLock(campaign.store / "lock"):
            assert night(killed=True) == "Crashed"
        campaign.write("empty.csv", "")
        assert night() == "Partial"
        eventually(lambda: len(inbox) >= 3, "three messages")
        serve.popen.send_signal(signal.SIGTERM)
        outcome = serve.finish()
    assert sorted(message["title"] for message in inbox) == [
        "served: 1 file refused",
        "served: the run failed",
        "served: the run failed",
    ]
    assert "slice: unknown key" in inbox[0]["message"]
    assert (outcome.code, "Traceback" in outcome.text) == (0, False)

    assert deployment()["paused"]
    with agreement(*command) as again:
        again.until(lambda: "Serving" in again.text, "the second start")
        assert not deployment()["paused"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--cron", "nightly"], "'nightly' is no schedule"),
        (["--timezone", "Europe/Pariss"], "The nearest is 'Europe/Paris'"),
        (["--dask", "tcp://127.0.0.1:1"], "needs --projects"),
    ],
)
def test_bad_options_are_explained(campaign, options, said):
    outcome = finished("serve", *options)
    assert (outcome.code, said in outcome.err) == (2, True), outcome.text


def test_a_port_that_is_taken_is_not_mistaken_for_the_server(campaign):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = finished("serve", "--port", taken.getsockname()[1])
    assert (outcome.code, "Change --port" in outcome.err) == (2, True), outcome.text
