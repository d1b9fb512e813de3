"""`agreement run-all`, here and on a Dask cluster."""

import re
from contextlib import ExitStack, suppress

import pytest

from agreement_core import open_results
from agreement_core.config.folders import projects_in
from agreement_core.errors import UsageError
from tests.production.support import (
    LABELS,
    Process,
    agreement,
    eventually,
    finished,
    free_port,
    python_module,
)

CONFIG = '[[sources]]\npath = "labels.csv"\n'
# Busy for some seconds while it holds its store, which is time enough to be killed.
SLOW = 'query = "FROM file WHERE (SELECT max(hash(range)) FROM range(600000000)) > 0"\n'


@pytest.fixture
def folder(campaign):
    campaign.config.unlink()
    campaign.write("labels.csv", LABELS)
    return campaign.folder


def holder_of(store):
    with suppress(FileNotFoundError):
        found = re.match(r"process (\d+)", (store / "lock.holder").read_text())
        return found and int(found[1])


def kill_the_holder(store, run, owners):
    pid = run.until(lambda: holder_of(store), "the store to be opened")
    (process,) = (each for owner in owners for each in owner.family() if each.pid == pid)
    process.kill()


def n_runs(store):
    with open_results(store) as results:
        return results.runs.height


def test_each_config_gets_a_store_of_its_own(campaign):
    for name in ("tone.toml", "intent/agreement.toml", "pyproject.toml", ".old/agreement.toml"):
        campaign.write(name, CONFIG)
    folder = campaign.folder
    assert projects_in(folder) == {
        folder / "agreement.toml": folder / "agreement-store",
        folder / "intent/agreement.toml": folder / "intent/agreement-store",
        folder / "tone.toml": folder / "tone-store",
    }


def test_a_folder_without_projects_is_an_error(folder):
    with pytest.raises(UsageError, match="holds no project"):
        projects_in(folder)


@pytest.mark.production
def test_neither_a_mistake_nor_a_death_stops_the_rest(campaign, folder, prefect, inbox):
    campaign.write("a.toml", f'project = "a"\nslice = 1\n{CONFIG}{inbox.config}')
    campaign.write("b.toml", f'project = "b"\n{CONFIG}{SLOW}{inbox.config}')
    campaign.write("c.toml", f'project = "c"\n{CONFIG}{inbox.config}')
    with agreement("run-all", folder) as run:
        kill_the_holder(folder / "b-store", run, [run])
        outcome = run.finish()

    assert (outcome.code, outcome.err) == (1, "")
    statuses = re.findall(r"^(\w)\.toml: (\w+)", outcome.out, re.MULTILINE)
    assert statuses == [("a", "failed"), ("b", "failed"), ("c", "ok")]
    assert "slice: unknown key" in outcome.out
    assert n_runs(folder / "c-store") == 1
    states = [run["state_name"] for run in prefect.flow_runs(folder)]
    assert states == ["Failed", "Failed", "Crashed", "Completed"]  # the whole, then each
    assert [message["title"] for message in inbox] == ["a: the run failed", "b: the run failed"]


@pytest.mark.production
@pytest.mark.parametrize("how", ["Ctrl-C", "kill -9"])
def test_no_process_outlives_a_stopped_run(campaign, folder, prefect, how):
    campaign.write("a.toml", CONFIG + SLOW)
    campaign.write("b.toml", CONFIG)
    with agreement("run-all", folder) as run:
        run.until(lambda: holder_of(folder / "a-store"), "the store to be opened")
        run.press_ctrl_c() if how == "Ctrl-C" else run.popen.kill()
        run.finish()
        eventually(lambda: not run.family(), "its processes to end")
        assert "Traceback" not in run.text
    assert not (folder / "b-store").exists()
    if how == "Ctrl-C":
        assert [run["state_name"] for run in prefect.flow_runs(folder)] == ["Crashed", "Crashed"]


@pytest.mark.production
def test_a_dask_worker_that_is_killed_loses_no_project(campaign, folder, prefect):
    for name, extra in {"a": SLOW, "b": "", "c": ""}.items():
        campaign.write(f"{name}.toml", CONFIG + extra)
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common += ["--preload", "agreement_core.flows"]
    with ExitStack() as stack:
        stack.enter_context(Process(python_module("dask", "scheduler", "--port", port, *common)))
        worker = python_module("dask", "worker", address, "--nthreads", 1, "--no-nanny", *common)
        workers = [stack.enter_context(Process(worker)) for _ in range(2)]
        for each in workers:
            each.until(lambda each=each: "Registered to" in each.text, "the worker")
        run = stack.enter_context(agreement("run-all", folder, "--dask", address))
        kill_the_holder(folder / "a-store", run, workers)
        outcome = run.finish()
        assert sorted(each.popen.poll() or 0 for each in workers) == [-9, 0]

    assert (outcome.code, outcome.err) == (0, ""), outcome.out
    assert [n_runs(folder / f"{name}-store") for name in "abc"] == [1, 1, 1]
    assert prefect.ended(folder) == prefect.flow_runs(folder)


@pytest.mark.production
def test_a_cluster_that_is_down_is_explained_to_every_project(campaign, folder, prefect, inbox):
    campaign.write("a.toml", CONFIG + inbox.config)
    env = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1s"}
    outcome = finished("run-all", folder, "--dask", f"tcp://127.0.0.1:{free_port()}", env=env)
    assert (outcome.code, "Traceback" in outcome.text) == (2, False), outcome.text
    assert "The Dask cluster" in outcome.err
    assert ["The Dask cluster" in message["message"] for message in inbox] == [True]
