"""The examples in docs/judges.md run, and print what it shows."""

import runpy
import shutil

from tests.campaign import Campaign
from tests.end_to_end.test_docs import ROOT, blocks, replay


def test_the_worked_example(tmp_path, monkeypatch):
    ignored = shutil.ignore_patterns("agreement-store", "exports")
    monkeypatch.chdir(shutil.copytree(ROOT / "examples" / "judge", tmp_path / "j", ignore=ignored))
    runpy.run_path("make_labels.py")
    replay(Campaign(tmp_path / "j"), "judges")


def test_the_recipe_for_swapped_sides(campaign):
    campaign.write("judge.csv", blocks("judges", "csv")[0])
    campaign.write("people.csv", [("q1", "ann", "tuned"), ("q2", "ann", "base")])
    people = '[[sources]]\npath = "people.csv"'
    campaign.configure(path="judge.csv", source=blocks("judges", "toml")[1], rest=people).run()
    assert campaign.sql("SELECT accuracy FROM latest_judge_scores WHERE model = 'judge'") == [
        (0.75,)
    ]
    shares = campaign.sql(blocks("judges", "sql")[0])
    assert shares == [("judge_base_first", 0.5), ("judge_tuned_first", 1.0)]
