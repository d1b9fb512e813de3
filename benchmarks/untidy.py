"""How soon, and how seldom wrongly, reviews open on untidy campaigns.

    python benchmarks/untidy.py --seeds 1000 1010 [--cases 600] [--panel 2] [SCENARIO...]

Each campaign is counted once, and the detector then runs night by night on the daily counts. That
is several times quicker than `backfill`, which also scores and publishes each night.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import polars as pl
from drift_campaigns import CHANGE_DAY, date
from untidy_campaigns import CONFIG, PLANTED, QUIET, Campaign

from agreement_core.config.loading import load_project
from agreement_core.pipeline import nightly
from agreement_core.pipeline.run import Request, Run
from agreement_core.reviews.describe import describe
from agreement_core.reviews.review import Review, State
from agreement_core.reviews.watch import Watch
from agreement_core.reviews.window import Window
from agreement_core.store.ledger import Ledger
from agreement_core.store.migrations import create
from agreement_core.support.progress import Progress

N_DAYS = CHANGE_DAY + 14
IN_TIME = {"copies": 14}  # nights; for the others, seven


def replay(labels: pl.DataFrame, days: range) -> list[Review]:
    """Returns the reviews that open on those nights."""
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "agreement.toml")
        config.write_text(CONFIG)
        Path(folder, "exports").mkdir()
        labels.write_parquet(Path(folder, "exports", "labels.parquet"))
        run = Run.start(create(Ledger(None)), load_project(config), Request(), Progress())
        nightly.ingest(run, nightly.find_files(run))
    scopes, reviews = nightly.align(run).state.scopes, list[Review]()
    for night in map(date, days):
        windows = (Window(run.ledger, run.config, scope, "nominal", night) for scope in scopes)
        *older, window = (each for each in windows if len(each.days))
        watch = Watch(window, 1, older[-1] if older else None)
        earlier = [each for each in reviews if each.rubric_version == window.rubric_version]
        for each in earlier:
            if each.is_live and (day := watch.last_bad_day(each)):
                each.state, each.until = State.RECOVERED, day
        for found in watch.findings(earlier):
            found.opened_on = night
            reviews.append(found)
    return reviews


def score(campaign: Campaign) -> tuple[int | None, list[Review], int]:
    """Returns the nights until the change was found, the stray reviews, and the nights replayed."""
    days = range(CHANGE_DAY - 14 * (campaign.scenario in QUIET), N_DAYS)
    reviews = replay(campaign.labels(N_DAYS), days)
    _, wanted = PLANTED.get(campaign.scenario, ("", None))
    hits = [r for r in reviews if wanted and wanted.items() <= (r.columns | dict(r)).items()]
    hits = hits[: 2 if campaign.scenario == "copies" else 1]
    night = (hits[0].opened_on - date(CHANGE_DAY)).days + 1 if hits else None
    return night, [review for review in reviews if review not in hits], len(days)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenarios", nargs="*", default=[*QUIET, *PLANTED])
    parser.add_argument("--seeds", type=int, nargs=2, default=[1000, 1010], metavar=("FROM", "END"))
    parser.add_argument("--cases", type=int, default=600, help="on a weekday")
    parser.add_argument("--panel", type=int, default=2, help="raters on a case")
    args = parser.parse_args()
    print("| scenario | change | found in time | median nights | stray reviews in nights |")
    print("|---|---|---|---|---|")
    for name in args.scenarios:
        campaigns = [Campaign(name, seed, args.cases, args.panel) for seed in range(*args.seeds)]
        nights, strays, lengths = zip(*map(score, campaigns), strict=True)
        for campaign, own in zip(campaigns, strays, strict=True):
            for review in own:
                print(campaign, review.opened_on, describe(review), file=sys.stderr)
        found = [night for night in nights if night and night <= IN_TIME.get(name, 7)]
        cells = [
            name,
            QUIET.get(name) or PLANTED[name][0],
            f"{len(found)} of {len(nights)}" * (name in PLANTED),
            f"{statistics.median(found):g}" if found else "",
            f"{sum(map(len, strays))} in {sum(lengths)}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
