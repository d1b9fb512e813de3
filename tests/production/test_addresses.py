"""Remote addresses in the config."""

import pytest

from agreement_core.config.loading import parse_config
from agreement_core.errors import ConfigError


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("https://ls.test/projects/7/data?tab=3&task=9", "https://ls.test/projects/7"),
        ("https://ls.test/api/projects/7/", "https://ls.test/projects/7"),
        ("http://ls.test:8080/team/projects/7", "http://ls.test:8080/team/projects/7"),
        ("s3://labels/exports/", "s3://labels/exports"),
        ("C:/exports/a@b.csv", "C:/exports/a@b.csv"),
    ],
)
def test_an_address_has_one_spelling(typed, kept):
    assert parse_config({"sources": [{"path": typed}]}, "config").sources[0].path == kept


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"sources": [{"path": "s3://key:hunter2@labels/a.csv"}]}, "cannot hold credentials"),
        ({"sources": [{"path": "s3://key:hunter2/x@labels/a.csv"}]}, "name of one bucket"),
        ({"cases": [{"path": "https://me:hunter2@ls.test/projects/7"}]}, "cannot hold credentials"),
        ({"sources": [{"path": "https://files.test/a.csv?key=hunter2"}]}, "Label Studio project"),
        ({"sources": [{"path": "a.csv", "token_env": "hunter2"}]}, "not hold the token"),
        ({"sources": [{"path": "s3://labels-*/a.csv"}]}, "name of one bucket"),
        ({"publish": {"parquet": "gs://labels/tables"}}, "gs:// is not supported"),
    ],
)
def test_a_wrong_address_is_refused_and_not_repeated(settings, said):
    with pytest.raises(ConfigError, match=said) as refusal:
        parse_config(settings, "config")
    assert "hunter2" not in str(refusal.value)
