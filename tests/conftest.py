import pytest
from hypothesis import HealthCheck, settings

from tests.campaign import Campaign

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def campaign(tmp_path, monkeypatch):
    """An empty project in the current folder, whose source is `*.csv`."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return Campaign(folder).configure()
