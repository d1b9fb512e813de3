"""Real processes that are killed, run out of disk, or meet each other. Nothing may be lost."""

import os
import resource
import shutil
import signal
import subprocess
import sys

import duckdb
import pytest

from agreement_core import open_results
from agreement_core.store import folder
from tests.campaign import COMMAND

RUN = [*COMMAND, "run", "--no-prefect"]
OLD, NEW = (1, 40), (2, 80)

# Runs the command, and kills itself as a named function returns.
DYING = """
import importlib, os, signal, sys
from agreement_core.cli import main

module, _, path = sys.argv.pop(1).partition(":")
*owners, name = path.split(".")
owner = importlib.import_module(f"agreement_core.{module}")
for step in owners:
    owner = getattr(owner, step)
original = getattr(owner, name)

def then_die(*args, **kwargs):
    if not os.environ.get("DIE_BEFORE"):
        original(*args, **kwargs)
    os.kill(os.getpid(), signal.SIGKILL)

setattr(owner, name, then_die)
main()
"""


def labels(first):
    return [(f"c{n}", r, "AB"[n % 2]) for n in range(first, first + 20) for r in ("ann", "bo")]


@pytest.fixture
def second_night(campaign):
    campaign.write("first.csv", labels(0))
    campaign.run()
    campaign.write("second.csv", labels(20))
    return campaign


def seen(campaign):
    """The runs and labels that a plain DuckDB client sees. All tables must tell of one run."""
    with duckdb.connect(campaign.store / "results.duckdb", read_only=True) as results:
        ((runs, n_labels, n_cases),) = results.sql("""
            SELECT (SELECT count(*) FROM runs), n_labels + n_duplicate,
                (SELECT count(*) FROM case_labels)
            FROM latest_coverage
        """).fetchall()
    assert 2 * n_cases == n_labels
    return runs, n_labels


def assert_the_next_run_finishes_the_job(campaign):
    campaign.run()
    assert seen(campaign)[1] == NEW[1]
    assert campaign.cli("verify").code == 0
    assert len(list((campaign.store / "records").iterdir())) == 2
    assert not list(campaign.store.glob("*draft*"))


def die_after(function, *command, before=False):
    arguments = [sys.executable, "-c", DYING, function, *(command or RUN[len(COMMAND) :])]
    dying = subprocess.run(arguments, env=os.environ | {"DIE_BEFORE": "yes" * before})
    assert dying.returncode == -signal.SIGKILL


@pytest.mark.parametrize(
    ("function", "visible"),
    [
        ("store.records:RecordFiles.save", OLD),
        ("ingest.intake:Intake.take", OLD),
        ("store.counts:CountWriter.merge", OLD),
        ("pipeline.record:file_rows", OLD),
        ("pipeline.publish:find_base", OLD),  # the ledger has committed
        ("publish.case_tables:CaseTables.update", OLD),
        ("pipeline.publish:write_database", NEW),
    ],
)
@pytest.mark.thorough
def test_kill_9_at_any_step(second_night, function, visible):
    die_after(function)
    assert seen(second_night) == visible
    assert_the_next_run_finishes_the_job(second_night)


@pytest.mark.thorough
def test_kill_9_while_the_store_is_being_made(campaign):
    campaign.write("first.csv", labels(0))
    die_after("store.migrations:_rebuild")
    campaign.run()
    assert seen(campaign) == OLD


@pytest.mark.parametrize("room", [200, 20_000, 600_000])
@pytest.mark.thorough
def test_writes_that_fail_for_lack_of_room(second_night, room):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    failed = subprocess.run(RUN, preexec_fn=limit, capture_output=True, text=True)
    assert failed.returncode == 2
    assert "space" in failed.stderr and "Traceback" not in failed.stderr
    assert seen(second_night) == OLD
    assert_the_next_run_finishes_the_job(second_night)


@pytest.mark.parametrize("spare", [0.05, 1.02])
@pytest.mark.thorough
def test_a_full_disk(second_night, tmp_path, spare):
    """`spare` is the free space, as a share of the results' size."""
    store, kept = second_night.store, tmp_path / "kept"
    used = sum(path.stat().st_size + 4096 for path in store.rglob("*"))
    size = int(used + spare * (store / "results.duckdb").stat().st_size)
    store.rename(kept)
    store.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", store]
    if sys.platform != "linux" or os.geteuid() or subprocess.run(mount).returncode:
        pytest.skip("mounting a small disk takes root on Linux")
    try:
        shutil.copytree(kept, store, dirs_exist_ok=True)
        failed = subprocess.run(RUN, capture_output=True, text=True)
        assert failed.returncode == 2 and "Traceback" not in failed.stderr
        assert seen(second_night) == OLD
        subprocess.run(["mount", "-o", "remount,size=100m", store], check=True)
        assert_the_next_run_finishes_the_job(second_night)
    finally:
        subprocess.run(["umount", "--lazy", store], check=True)


@pytest.mark.thorough
def test_two_runs_at_once(second_night):
    both = [subprocess.Popen(RUN, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in "ab"]
    ends = [(run.communicate()[1].decode(), run.returncode) for run in both]
    assert all(code == 0 or (code == 2 and "busy" in said) for said, code in ends)
    assert seen(second_night) == (1 + sum(code == 0 for _, code in ends), NEW[1])
    assert second_night.cli("verify").code == 0


def test_a_busy_store_names_its_holder(second_night, monkeypatch):
    monkeypatch.setattr(folder, "PATIENCE_SECONDS", 0.1)
    hold = "import sys, pathlib; from agreement_core.store.folder import open_ledger\n"
    hold += "with open_ledger(pathlib.Path('agreement-store')): print(flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold], **pipes) as holder:
        holder.stdout.readline()
        assert f"process {holder.pid}" in second_night.run(code=2).err
        assert seen(second_night) == OLD


def test_a_reader_blocks_nothing_and_keeps_its_run(second_night):
    with open_results(second_night.store) as reader:
        subprocess.run(RUN, check=True, capture_output=True)
        assert reader.runs.height == 1
        assert second_night.sql("SELECT count(*) FROM runs") == [(2,)]


@pytest.mark.parametrize("fate", ["deleted", "damaged", "put back"])
@pytest.mark.thorough
def test_the_results_are_only_a_copy(second_night, fate):
    path = second_night.store / "results.duckdb"
    first = path.read_bytes()
    second_night.write("first.csv", [("c0", "ann", "B")])
    second_night.run()
    queries = ["FROM metrics WHERE run_id <= 2", "FROM case_label_history", "FROM disagreements"]
    before = [second_night.sql(f"{query} ORDER BY ALL") for query in queries]
    path.unlink()
    if fate != "deleted":
        path.write_bytes(first if fate == "put back" else b"not a database")
    second_night.run()
    assert [second_night.sql(f"{query} ORDER BY ALL") for query in queries] == before
