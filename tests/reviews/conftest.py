import shutil

import pytest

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
