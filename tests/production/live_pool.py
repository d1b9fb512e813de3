"""Runs what deploy/compose.yaml would, as plain processes: PostgreSQL, a server and a worker.

    pytest -m production tests/production/live_pool.py

It needs `pg_config` and `docker-compose` on the PATH, but no Docker engine.
"""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.production.support import LABELS, ROOT, Prefect, Process, free_port, python_module

pytestmark = pytest.mark.production

PASSWORD = "made:up/pass@word"


def output(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options).strip()


@pytest.fixture(scope="module")
def services():
    settings = {"POSTGRES_PASSWORD": PASSWORD, "PROJECTS": "/srv/labels", "PROJECTS_OWNER": "1:1"}
    command = ["docker-compose", "--file", ROOT / "deploy/compose.yaml", "config", "--format=json"]
    return json.loads(output(*command, env={**os.environ, **settings}))["services"]


@contextmanager
def postgresql(port):
    programs = Path(output("pg_config", "--bindir"))
    with tempfile.TemporaryDirectory() as folder:
        owner = {"cwd": folder}
        if os.geteuid() == 0:  # which PostgreSQL refuses to be
            shutil.chown(folder, "nobody")
            owner["user"] = "nobody"
        Path(folder, "password").write_text(PASSWORD)
        login = ["--username=prefect", "--pwfile=password", "--auth=scram-sha-256"]
        output(programs / "initdb", "data", "--encoding=UTF8", *login, **owner)
        listen = ["-h", "127.0.0.1", "-p", port]
        with Process([programs / "postgres", "-D", "data", "-k", "", *listen], **owner) as server:
            server.until(lambda: "ready to accept" in server.text, "PostgreSQL")
            create = [programs / "createdb", *listen, "--username=prefect", "prefect"]
            output(*create, env={"PGPASSWORD": PASSWORD})
            yield
            server.press_ctrl_c()
            server.finish()


def test_only_the_server_is_published_and_only_on_loopback(services):
    ports = [(name, p["host_ip"]) for name, each in services.items() for p in each.get("ports", ())]
    assert ports == [("server", "127.0.0.1")]


def test_a_worker_runs_both_deployments(campaign, services, tmp_path):
    campaign.write("a.csv", LABELS)
    port, database_port = free_port(), free_port()
    prefect = Prefect(f"http://127.0.0.1:{port}/api")
    here = {
        "0.0.0.0": "127.0.0.1",
        "4200": str(port),
        "database": "127.0.0.1",
        "http://server:4200/api": prefect.url,
        "/etc/agreement/prefect.yaml": str(ROOT / "deploy/prefect.yaml"),
        "/projects": str(campaign.folder),
    }
    common = {
        "PREFECT_SERVER_DATABASE_PORT": str(database_port),
        "PREFECT_UI_STATIC_DIRECTORY": str(tmp_path / "ui"),
        "AGREEMENT_CONFIG": str(campaign.config),
    }

    def start(name, **changes):
        words = {**here, **changes}
        command = [words.get(word, word) for word in services[name]["command"]]
        env = {key: words.get(text, text) for key, text in services[name]["environment"].items()}
        return Process(python_module(*command), {**common, **env}, cwd=tmp_path)

    with postgresql(database_port), start("server") as server:
        server.until(lambda: httpx.get(f"{prefect.url}/ready").is_success, "the server")
        with start("worker") as worker:
            worker.until(lambda: prefect.post("work_pools/filter"), "the pool")
            for name in ("all-projects", "one-project"):
                with start("register", **{"all-projects": name}) as register:
                    assert register.finish().code == 0
            for deployment in prefect.post("deployments/filter"):
                assert deployment["schedules"][0]["schedule"]["cron"] == "0 2 * * *"
                assert deployment["global_concurrency_limit"]["limit"] == 1
                prefect.post(f"deployments/{deployment['id']}/create_flow_run")
            worker.until(lambda: prefect.ended(campaign.folder)[2:], "the runs")
            assert {run["state_name"] for run in prefect.ended(campaign.folder)} == {"Completed"}
    assert not (tmp_path / "prefect/prefect.db").exists()  # so it was PostgreSQL
    assert campaign.sql("SELECT run_id, status FROM runs ORDER BY 1") == [(1, "ok"), (2, "ok")]
