"""How soon, and how seldom wrongly, reviews open: whole campaigns replayed through `backfill`.

    python benchmarks/drift.py --seeds 1000 1010 quiet slice rare mix everywhere rater

Beside them stands the rule "alert when a night's kappa is under 0.6", for each slice and class.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import drift_campaigns as made_up
import polars as pl
from drift_campaigns import CHANGE_DAY, SCENARIOS, Scenario, date

import agreement_core as agreement
from agreement_core.config.loading import load_project
from agreement_core.pipeline.nightly import backfill
from agreement_core.support.progress import Progress

THRESHOLD = 0.6
IN_TIME = 7  # nights, for a sudden change


@dataclass
class Outcome:
    nights: int  # on which a review could have opened, not counting those shared with another
    delays: list[int | None]  # for each planted cause: nights to its one review
    strays: list[str]
    threshold_alerts: float  # a night, after the change


def generate(folder: Path, name: str, seed: int, generator: Path | None) -> list[dict]:
    """Writes a file for each day under exports/, and returns the planted causes."""
    if generator:
        subprocess.run([sys.executable, generator, folder, name, "--seed", str(seed)], check=True)
        subject = json.loads((folder / "truth.json").read_text())
        cause = {"mix": "mix_shift", "rater": "rater"}.get(name, "agreement_drop")
        return [{"cause": cause, "class": None, **subject}] if subject else []
    scenario = SCENARIOS[name]
    (folder / "exports").mkdir(parents=True)
    (folder / "agreement.toml").write_text(made_up.CONFIG)
    for day in range(CHANGE_DAY + scenario.nights):
        made_up.one_day(scenario, seed, day).write_csv(folder / "exports" / f"{date(day)}.csv")
    return made_up.planted(scenario, seed)


def replay(source: Path, project: Path, days: range, every: int) -> None:
    """Delivers the days' files. Without times, each delivery needs a run of its own."""
    (project / "exports").mkdir(parents=True, exist_ok=True)
    shutil.copy(source / "agreement.toml", project)
    step = len(days) if every == 1 else every
    for first in days[::step]:
        last = first + step - 1
        for day in range(first, last + 1):
            shutil.copy(source / "exports" / f"{date(day)}.csv", project / "exports")
        since = first if every == 1 else last
        backfill(load_project(project / "agreement.toml"), date(since), date(last), Progress())


def threshold_alerts(source: Path, days: range) -> float:
    slices = load_project(source / "agreement.toml").config.slices
    nights = (pl.read_csv(source / "exports" / f"{date(day)}.csv") for day in days)
    summaries = (agreement.measure(night, slices=list(slices)).summary for night in nights)
    is_watched = (pl.col("slice_name") == "all") | pl.col("class").is_null()
    return statistics.mean(
        summary.filter(is_watched, pl.col("value") < THRESHOLD).height for summary in summaries
    )


def judge(reviews: list[dict], planted: list[dict]) -> tuple[list[int | None], list[str]]:
    delays, right = [], []
    for cause in planted:
        matches = [
            review
            for review in reviews
            if cause.items() <= review.items() and review["opened_on"] >= date(CHANGE_DAY)
        ]
        right += matches[:1]
        is_once = len(matches) == 1
        delays.append((matches[0]["opened_on"] - date(CHANGE_DAY)).days + 1 if is_once else None)
    return delays, [review["description"] for review in reviews if review not in right]


def campaign(work: Path, name: str, seed: int, generator: Path | None) -> Outcome:
    """Scenarios that differ only in what changes share their first weeks, which are run once."""
    scenario, source, project = SCENARIOS[name], work / f"{name}-files", work / name
    planted = generate(source, name, seed, generator)
    shared = work / f"before-{scenario.cases}-{scenario.every}-{scenario.daily_noise}"
    is_first = not shared.exists()
    if is_first:
        replay(source, shared, range(CHANGE_DAY), scenario.every)
    shutil.copytree(shared, project)
    days = range(CHANGE_DAY, CHANGE_DAY + scenario.nights)
    replay(source, project, days, scenario.every)
    with agreement.open_results(project / "agreement-store") as results:
        reviews = results.reviews.to_dicts()
    new = [review for review in reviews if is_first or review["opened_on"] >= date(CHANGE_DAY)]
    nights = (scenario.nights + CHANGE_DAY * is_first) // scenario.every
    outcome = Outcome(nights, *judge(new, planted), threshold_alerts(source, days[:3]))
    for folder in (source, project):
        shutil.rmtree(folder)
    return outcome


def table_row(name: str, scenario: Scenario, outcomes: list[Outcome]) -> str:
    is_slow = any("slide" in change for change in scenario.changes)
    limit = scenario.nights if is_slow else IN_TIME
    delays = [delay for outcome in outcomes for delay in outcome.delays]
    found = [delay for delay in delays if delay is not None and delay <= limit]
    cells = [
        name,
        f"{len(found)} of {len(delays)}" if delays else "",
        f"{statistics.median(found):g}, at most {max(found)}" if found else "",
        f"{sum(len(o.strays) for o in outcomes)} in {sum(o.nights for o in outcomes)}",
        f"{statistics.mean(o.threshold_alerts for o in outcomes):.1f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenarios", nargs="+", choices=SCENARIOS)
    parser.add_argument("--seeds", type=int, nargs=2, default=[1000, 1010], metavar=("FROM", "END"))
    parser.add_argument(
        "--generator",
        type=Path,
        help="a script, called with OUT SCENARIO --seed N, that writes agreement.toml, "
        "exports/DATE.csv for the same days, and the planted subject in truth.json",
    )
    args = parser.parse_args()
    outcomes: dict[str, list[Outcome]] = {name: [] for name in args.scenarios}
    for seed in range(*args.seeds):
        with tempfile.TemporaryDirectory() as work:
            for name, found in outcomes.items():
                found.append(campaign(Path(work), name, seed, args.generator))
                print(name, seed, found[-1], file=sys.stderr, flush=True)
    print(
        "| scenario | found | median nights | stray reviews in nights | threshold alerts a night |"
    )
    print("|---|---|---|---|---|")
    for name, found in outcomes.items():
        print(table_row(name, SCENARIOS[name], found))


if __name__ == "__main__":
    main()
