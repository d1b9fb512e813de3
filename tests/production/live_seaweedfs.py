"""The tests of test_s3.py against SeaweedFS, which checks signatures. `weed` must be on the PATH.

pytest -m production tests/production/live_seaweedfs.py
"""

import json

import httpx
import pytest

from tests.production.support import LABELS, Process, free_port
from tests.production.test_s3 import *  # noqa: F403
from tests.production.test_s3 import KEY, SECRET


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seaweedfs")
    credentials = [{"accessKey": KEY, "secretKey": SECRET}]
    user = {"name": "test", "credentials": credentials, "actions": ["Admin", "Read", "Write"]}
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    parts = ("master", "volume", "filer", "s3")
    ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
    command = ["weed", "server", "-s3", "-s3.config=users.json", "-dir=.", "-ip=127.0.0.1"]
    command += ["-ip.bind=127.0.0.1", "-volume.max=500", "-master.volumeSizeLimitMB=16"]
    command += ["-master.telemetry=false", "-s3.port.iceberg=0"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    address = f"http://127.0.0.1:{ports['s3.port']}"
    with Process(command, cwd=folder) as server:
        server.until(lambda: httpx.get(address), "SeaweedFS")
        yield address


def test_a_wrong_secret_is_explained_and_not_repeated(
    campaign, bucket, move_server, monkeypatch, endpoint
):
    bucket.put("a.csv", LABELS)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    move_server(endpoint)
    outcome = campaign.configure(path=f"{bucket.address}/*.csv").run(code=2)
    assert "Check the credentials" in outcome.err
    assert "hunter2" not in outcome.err
