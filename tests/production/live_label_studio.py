"""Pulls a project of made-up labels from a real Label Studio, installed in its own environment.

    LABEL_STUDIO=path/to/bin/label-studio pytest -m production tests/production/live_label_studio.py

With RECORD=1 it also rewrites the answers that test_label_studio.py replays.
"""

import json
import os
from pathlib import Path

import httpx
import pytest

from tests.production.support import Process, free_port, holds

pytestmark = pytest.mark.production

RECORDING = Path(__file__).with_name("label_studio_answers.json")
ADMIN_TOKEN = "0" * 40
INTERFACE = """<View><Text name="text" value="$text"/>
<Choices name="tone" toName="text"><Choice value="calm"/><Choice value="angry"/></Choices></View>"""


@pytest.fixture(scope="module")
def admin(tmp_path_factory):
    port = free_port()
    address = f"http://127.0.0.1:{port}"
    command = [os.environ["LABEL_STUDIO"], "start", "--no-browser", "--enable-legacy-api-token"]
    command += ["--internal-host", "127.0.0.1", "--port", port, "--user-token", ADMIN_TOKEN]
    command += ["--username", "rater_1@example.org", "--password", "made-up-password"]
    quiet = {
        "COLLECT_ANALYTICS": "false",
        "LATEST_VERSION_CHECK": "false",
        "SENTRY_DSN": "",
        "FRONTEND_SENTRY_DSN": "",
        "LABEL_STUDIO_BASE_DATA_DIR": str(tmp_path_factory.mktemp("label-studio")),
    }
    headers = {"Authorization": f"Token {ADMIN_TOKEN}"}
    with (
        Process(command, quiet) as server,
        httpx.Client(base_url=f"{address}/api", headers=headers, timeout=240) as client,
    ):
        server.until(lambda: httpx.get(f"{address}/health"), "Label Studio")
        client.address = address
        yield client


def post(admin, path, body):
    return admin.post(path, json=body).raise_for_status().json()


def answer(tone):
    return [
        {"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": [tone]}}
    ]


@pytest.fixture(scope="module")
def raters(admin):
    second = {"email": "rater_2@example.org", "username": "rater_2"}
    return [admin.get("current-user/whoami").json()["id"], post(admin, "users/", second)["id"]]


def make_project(admin, raters, n_tasks):
    """The raters differ on every fourth task. The last has no labels."""
    project = post(admin, "projects/", {"title": "made up", "label_config": INTERFACE})["id"]
    tasks = []
    for n in range(n_tasks):
        first = "calm" if n % 2 else "angry"
        given = zip(raters, [first, first if n % 4 else "calm"], strict=True)
        tasks.append(
            {
                "data": {"text": f"made-up chat {n}"},
                "annotations": [
                    {"completed_by": who, "result": answer(tone), "ground_truth": False}
                    for who, tone in given
                ],
                "predictions": [{"model_version": "judge", "result": answer(first)}],
            }
        )
    post(admin, f"projects/{project}/import", [*tasks, {"data": {"text": "not yet labelled"}}])
    return project


@pytest.mark.parametrize("kind", ["legacy", "personal"])
def test_a_project_is_pulled_and_its_edits_follow(campaign, admin, raters, monkeypatch, kind):
    project = make_project(admin, raters, 240)
    token = ADMIN_TOKEN if kind == "legacy" else post(admin, "token/", {})["token"]
    campaign.configure(path=f"{admin.address}/projects/{project}/data?tab=1")

    monkeypatch.setenv("LABEL_STUDIO_API_KEY", token[:-4] + "1111")
    assert "Check the token in LABEL_STUDIO_API_KEY" in campaign.run(code=2).err
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
    campaign.run()
    assert campaign.coverage() == {"n_cases": 241, "n_compared": 240, "n_labels": 480}
    assert campaign.sql("SELECT value FROM summary WHERE class IS NULL") == [(pytest.approx(0.5),)]
    assert campaign.sql("SELECT DISTINCT model FROM judges") == [("judge",)]

    task = admin.get("tasks/", params={"project": project}).json()["tasks"][0]["id"]
    annotation = admin.get(f"tasks/{task}/annotations/").json()[0]
    was_calm = annotation["result"][0]["value"]["choices"] == ["calm"]
    edit = {"result": answer("angry" if was_calm else "calm")}
    admin.patch(f"annotations/{annotation['id']}/", json=edit).raise_for_status()
    assert "1 label revised" in campaign.run().out
    assert admin.get(f"projects/{project}/exports/").json() == []
    assert holds(campaign.store, token) == []


def test_the_recording_has_the_shape_of_todays_answers(admin, raters):
    base = f"projects/{make_project(admin, raters, 4)}/"
    whole = {"predictions": {"only_id": False}, "annotations__completed_by": {"only_id": False}}
    snapshot = post(admin, f"{base}exports/", {"title": "recorded", "serialization_options": whole})
    answers = {
        "snapshot": snapshot,
        "download": admin.get(f"{base}exports/{snapshot['id']}/download").json(),
    }
    if os.environ.get("RECORD"):
        RECORDING.write_text(json.dumps(answers, indent=1) + "\n")
    recorded = json.loads(RECORDING.read_text())
    assert snapshot.keys() == recorded["snapshot"].keys()
    assert answers["download"][0].keys() == recorded["download"][0].keys()
