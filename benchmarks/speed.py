"""Times whole commands on made-up campaigns, beside the peer script. Run it on an idle machine.

python benchmarks/speed.py headline --labels 10000000   # against a Prefect server that it starts
python benchmarks/speed.py ratios                       # other shapes, against the plain one
python benchmarks/speed.py commands --labels 10000000
python benchmarks/speed.py shapes --labels 1000000
python benchmarks/speed.py year
python benchmarks/speed.py measure
"""

import argparse
import itertools
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl
from workload import Shape, export, write_campaign, write_export

import agreement_core as agreement

AGREEMENT = [sys.executable, "-m", "agreement_core"]
DAYS = 100
NIGHT = 100_000


class Cost(NamedTuple):
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.1f} GB"


def timed(command: list[str], folder: Path, codes: tuple[int, ...] = (0,)) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in codes:
        sys.exit(f"{command} failed")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 2**20)


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in (path.rglob("*") if path.is_dir() else [path]))


def megabytes(path: Path) -> str:
    return f"{size_of(path) / 1e6:.1f} MB"


def say(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def largest_difference(folder: Path) -> float:
    theirs = pl.read_csv(folder / "peer.csv", infer_schema_length=None)
    with agreement.open_results(folder / "agreement-store") as results:
        both = theirs.join(results.metrics, on=theirs.columns[:-1], nulls_equal=True)
    assert both.height == theirs.height > 0
    return float((both["value"] - both["value_right"]).abs().max())


def headline(folder: Path, labels: int, prefect: bool, peer: bool) -> None:
    from agreement_core.flows.server import standby

    days = max(DAYS, labels // NIGHT)
    write_campaign(folder, Shape(), labels // days, range(days))
    run = [*AGREEMENT, "run"]
    script = [sys.executable, str(Path(__file__).with_name("peer.py").resolve()), "."]
    theirs = timed(script, folder) if peer else None

    def say_cost(title: str, cost: Cost) -> None:
        say(
            title,
            cost,
            *([f"{theirs.seconds / cost.seconds:.1f} times the peer"] if theirs else []),
        )

    if theirs:
        say("peer", theirs)
    with ExitStack() as stack:
        if prefect:
            os.environ["PREFECT_HOME"] = str(home := folder / "prefect")
            if server := stack.enter_context(standby()):
                os.environ["PREFECT_API_URL"] = f"{server.start(home)}/api"
        else:
            run.append("--no-prefect")
        say_cost("first run", timed(run, folder))
        if peer:
            say("largest difference from the peer", f"{largest_difference(folder):.0e}")
        for day in range(days, days + 3):
            write_campaign(folder, Shape(), NIGHT, range(day, day + 1))
            say_cost(f"a night of {NIGHT:,}", timed(run, folder))
    say("nothing new, --no-prefect", timed([*AGREEMENT, "run", "--no-prefect"], folder))
    imports = "import duckdb, polars, pandera.polars"
    say(imports, timed([sys.executable, "-c", imports], folder))
    store = folder / "agreement-store"
    say("store", megabytes(store), "report", megabytes(store / "report.html"))


def commands(folder: Path, labels: int) -> None:
    """Every other command, on one store."""
    write_campaign(folder, Shape(), labels // DAYS, range(DAYS))
    timed([*AGREEMENT, "run", "--no-prefect"], folder)
    for command in (
        "--help",
        "init exports/day-00000.csv --config guessed.toml",
        "check exports/day-00000.csv",
        "check",
        "sql 'FROM summary LIMIT 9'",
        "sql 'FROM case_labels' --format csv",
        "sql 'FROM case_labels' --format json",
        "explain",
        "gate",
        "reviews list",
        "report",
        "verify",
        "run --no-prefect --full",
        "run --no-prefect --as-of 2026-02-19",
        "forget --case T-5-5",
    ):
        codes = (0, 1) if command == "gate" else (0,)
        say(command, timed([*AGREEMENT, *shlex.split(command)], folder, codes))


def shapes(folder: Path, labels: int, only: list[str]) -> None:
    """For each shape: a first run, and then a night with one more file."""
    for name, (shape, files) in {
        "plain": (Shape(), 10),
        "one-file": (Shape(), 1),
        "tiny-files": (Shape(), labels // 100),
        "random-ids": (Shape(random_ids=True), 10),
        "two-raters": (Shape(raters=2, panel=2), 10),
        "5000-raters": (Shape(raters=5000), 10),
        "1000-classes": (Shape(classes=1000), 10),
        "10000-slices": (Shape(products=10_000), 10),
        "50-questions": (Shape(questions=50), 10),
        "long-texts": (Shape(words=100), 10),
        "late-labels": (Shape(lag_days=21), 40),
        "ordinal": (Shape(classes=5, scale="ordinal"), 10),
        "continuous": (Shape(scale="interval"), 10),
        "multilabel": (Shape(scale="multilabel"), 10),
    }.items():
        if only and name not in only:
            continue
        costs = []
        for days, size in (
            (range(files), labels // files),
            (range(files, files + 1), labels // 100),
        ):
            write_campaign(folder / name, shape, size, days)
            costs.append(timed([*AGREEMENT, "run", "--no-prefect"], folder / name))
        say(name, *costs)
    for name, pattern in {"overwritten": "all.csv", "re-exported": "all-{}.csv"}.items():
        if not only or name in only:
            say(name, *re_exports(folder / name, labels, pattern))


def ratios(folder: Path, labels: int) -> None:
    """Many questions, continuous scores and many files, each against the plain shape."""
    run, size = [*AGREEMENT, "run", "--no-prefect"], labels // 100
    days = itertools.count(10)

    def first_run(name: str, shape: Shape, files: int = 10) -> Cost:
        write_campaign(folder / name, shape, labels // files, range(files))
        return timed(run, folder / name)

    def nights(name: str, rows: Callable[[int], pl.DataFrame]) -> tuple[Cost, float]:
        """Returns the median night of five, and the megabytes that each adds to the store."""
        store, costs = folder / name / "agreement-store", []
        before = size_of(store)
        for day in itertools.islice(days, 5):
            write_export(rows(day), folder / name / "exports" / f"day-{day:05}.csv")
            costs.append(timed(run, folder / name))
        return sorted(costs)[2], (size_of(store) - before) / 5e6

    first = first_run("plain", Shape())
    plain, growth = nights("plain", partial(export, Shape(), size))
    say("a plain first run", first)
    say("a plain night", plain, f"{growth:.1f} MB more store")

    def say_night(title: str, name: str, rows: Callable[[int], pl.DataFrame]) -> None:
        cost, more = nights(name, rows)
        say(title, cost, f"{cost.seconds / plain.seconds:.1f} times", f"{more:.1f} MB more store")

    many, scores = Shape(questions=50), Shape(scale="interval")
    say("a first run of 50 questions", first_run("questions", many))
    say_night(
        "a night that touches one of them",
        "questions",
        lambda day: export(Shape(), size, day).with_columns(question=pl.lit("q0")),
    )
    say_night("a night that touches all", "questions", partial(export, many, size))
    say("a first run of continuous scores", first_run("scores", scores))
    say_night("a night of them", "scores", partial(export, scores, size))
    cost = first_run("files", Shape(), files=labels // 200)
    say(
        f"a first run on {labels // 200:,} files", cost, f"{cost.seconds / first.seconds:.1f} times"
    )


def re_exports(folder: Path, labels: int, pattern: str) -> Iterator[Cost]:
    """The whole campaign in one file, and then again with a hundredth more."""
    write_campaign(folder, Shape(), 0, range(0))
    parts = [export(Shape(), labels // DAYS, day) for day in range(DAYS + 1)]
    for days in (DAYS, DAYS + 1):
        write_export(pl.concat(parts[:days]), folder / "exports" / pattern.format(days))
        yield timed([*AGREEMENT, "run", "--no-prefect"], folder)


def year(folder: Path, labels: int) -> None:
    """364 backfilled days, and then the night that ends the year."""
    write_campaign(folder, Shape(), labels // 365, range(364))
    backfill = [*AGREEMENT, "backfill", "--from", "2026-01-01", "--to", "2026-12-30"]
    say("backfill of 364 days", timed(backfill, folder))
    write_campaign(folder, Shape(), NIGHT, range(364, 365))
    say(f"run 365, of {NIGHT:,} labels", timed([*AGREEMENT, "run", "--no-prefect"], folder))
    for name in ("ledger.duckdb", "records", "results.duckdb"):
        say(name, megabytes(folder / "agreement-store" / name))


def measure() -> None:
    """The Python API, against a pandas pivot and krippendorff for the same per-class values."""
    import numpy as np
    import pandas as pd
    from peer import alphas

    def with_pandas(frame: pd.DataFrame) -> None:
        wide = frame.pivot(index="case_id", columns="rater", values="label")
        classes = frame["label"].dropna().unique()
        list(alphas(np.stack([(wide == name).sum(axis=1) for name in classes], 1), classes))

    for cases, repeats in ((1000, 20), (1_000_000, 3)):
        rows = export(Shape(raters=3), 3 * cases, day=0)
        frame = rows.select("case_id", "rater", "label").to_pandas()
        for name, function in (("measure", agreement.measure), ("pandas", with_pandas)):
            times = timeit.repeat(partial(function, frame), number=1, repeat=repeats + 1)[1:]
            say(f"{name}, {cases:,} cases", f"{1000 * statistics.median(times):,.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "what", choices=["headline", "ratios", "commands", "shapes", "year", "measure"]
    )
    parser.add_argument("--labels", type=int, default=1_000_000)
    parser.add_argument("--no-prefect", action="store_true")
    parser.add_argument("--no-peer", action="store_true", help="it needs 1.4 GB per million labels")
    parser.add_argument("--only", nargs="*", default=[], help="some of the shapes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.what == "headline":
            headline(Path(scratch), options.labels, not options.no_prefect, not options.no_peer)
        elif options.what == "ratios":
            ratios(Path(scratch), options.labels)
        elif options.what == "commands":
            commands(Path(scratch), options.labels)
        elif options.what == "shapes":
            shapes(Path(scratch), options.labels, options.only)
        elif options.what == "year":
            year(Path(scratch), options.labels)
        else:
            measure()
