import shutil

import polars as pl
import pytest

from agreement_core.config.loading import load_project
from agreement_core.pipeline import nightly
from agreement_core.pipeline.run import Request, Run
from agreement_core.reviews.watch import Watch
from agreement_core.reviews.window import Window
from agreement_core.store.ledger import Ledger
from agreement_core.store.migrations import create
from agreement_core.support.progress import Progress
from tests.campaign import Campaign
from tests.reviews.made_up import SLICES, night, with_a_drop


@pytest.fixture(scope="session")
def _reviewed_once(tmp_path_factory):
    campaign = Campaign(tmp_path_factory.mktemp("reviewed")).configure(SLICES)
    night(campaign, with_a_drop())
    return campaign.folder


@pytest.fixture
def reviewed(campaign, _reviewed_once):
    """A project whose review 1, of the locale `ja`, is open after day 12."""
    shutil.copytree(_reviewed_once, campaign.folder, dirs_exist_ok=True)
    return campaign


@pytest.fixture
def found(campaign):
    """Returns the cause and subject of each finding, and stops short of scoring and publishing."""

    def look(*rows, scale="nominal", settings=""):
        roles = '[roles]\nmodel = ["judge"]\nreference = ["expert"]\ngold = ["honeypot"]'
        campaign.configure(
            SLICES, rest=f'{roles}\n[questions.label]\nscale = "{scale}"\n{settings}'
        )
        campaign.write("labels.csv", pl.concat(rows))
        run = Run.start(create(Ledger(None)), load_project(campaign.config), Request(), Progress())
        nightly.ingest(run, nightly.find_files(run))
        scopes = nightly.align(run).state.scopes
        *older, window = (Window(run.ledger, run.config, s, scale, run.cutoff) for s in scopes)
        watch = Watch(window, 1, older[-1] if older else None)
        return sorted((review.cause, review.subject.name) for review in watch.findings([]))

    return look
