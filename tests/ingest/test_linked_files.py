"""A Prodigy review in one file is the reference for the tasks in another."""

import pytest

from tests.campaign import Campaign
from tests.ingest.readers.samples import prodigy
from tests.ingest.readers.support import json_lines

TASK = {"text": "x", "options": [{"id": "A"}, {"id": "B"}]}


@pytest.mark.parametrize("is_archived", [False, True])
def test_a_review_with_new_hashes_meets_its_labels(tmp_path, is_archived):
    (tmp_path / "agreement.toml").write_text('[[sources]]\npath = "*.jsonl"\n')
    campaign, labels = Campaign(tmp_path), tmp_path / "labels.jsonl"
    labels.write_text(json_lines(*(prodigy(who, "accept", accept=[who], **TASK) for who in "AB")))
    if is_archived:
        campaign.run()
        labels.unlink()
    review = prodigy("lead", "accept", accept=["B"], _input_hash=-1, _view_id="review", **TASK)
    (tmp_path / "a_review.jsonl").write_text(json_lines(review))
    campaign.run()
    assert campaign.sql("SELECT case_id, label, basis FROM case_labels") == [
        ("5", "B", "reference")
    ]
