"""Makes the fixture for the current store format, from made-up labels.

Run it once when the format version rises: python -m tests.stores.make
A fixture that was released is never made again.
"""

import contextlib
import json
import tarfile
import tempfile
from pathlib import Path

from agreement_core.versions import FORMAT_VERSION
from tests.campaign import Campaign

SETTINGS = """
[roles]
reference = ["lead"]
model = ["judge"]

[reviews]
floors = [{ at_least = 0.99 }]
"""


def contents(campaign, like=None):
    """Each table's columns and rows. With `like`, only the tables and columns that it has."""
    tables = like or [name for (name,) in campaign.sql("SHOW TABLES") if name != "store_info"]
    found = {}
    for table in tables:
        columns = like[table]["columns"] if like else campaign.frame(f"FROM {table}").columns
        rows = campaign.sql(f"SELECT {', '.join(columns)} FROM {table}")
        found[table] = {"columns": columns, "rows": sorted(map(repr, rows))}
    return found


def rows(day, skew=0):
    return [
        {
            "case_id": f"{day}-{case}",
            "rater": rater,
            "label": "abc"[(case + (case % 7 == place + skew)) % 3],
            "labelled_at": f"2026-03-0{day}T12:00:00Z",
            "locale": ["en", "de"][case % 2],
            "text": f"made-up text {day}-{case}",
        }
        for case in range(30)
        for place, rater in enumerate(["r1", "r2", "judge", "lead"][: 3 + (case < 5)])
    ]


def make(campaign):
    campaign.configure('slices = ["locale"]', rest=SETTINGS)
    campaign.write("one.csv", [*rows(1), {**rows(1)[0], "case_id": None}])
    campaign.write("two.csv", rows(2))
    campaign.run("--as-of", "2026-03-02")
    campaign.cli("reviews", "ack", "1", "--by", "lead")
    campaign.cli("forget", "--case", "2-29")
    campaign.write("one.csv", rows(1, skew=1))
    campaign.write("two.csv", rows(2)[4:])
    campaign.run("--as-of", "2026-03-03", "--replace", "two.csv")
    campaign.run("--as-of", "2026-03-01")


if __name__ == "__main__":
    target = Path(__file__).parent / f"format-{FORMAT_VERSION}.tar.xz"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        campaign = Campaign(Path(folder))
        make(campaign)
        Path("contents.json").write_text(json.dumps(contents(campaign)))
        with tarfile.open(target, "x:xz") as archive:
            for name in ("agreement.toml", "agreement-store", "contents.json"):
                archive.add(name)
