import json

import polars as pl
import pytest

from tests.work.made_up import as_frame, votes
from tests.work.test_rater_page import page, words

TEXT = "Bo met Zoe in Rome"


def spans(*places):
    return json.dumps([{"start": start, "end": end, "label": "NAME"} for start, end in places])


def boxes(*lefts):
    return json.dumps([{"x": x, "y": 0, "width": 10, "height": 10, "label": "car"} for x in lefts])


@pytest.mark.thorough
def test_spans_and_boxes_are_ranked_shown_and_adjudicated(campaign):
    both, one = spans((7, 10), (14, 18)), spans((7, 10))
    rows = [
        *votes("names", near=[both, one], far=[one, spans((14, 18))], most=[one, both, both]),
        *votes("cars", close=[boxes(0), boxes(1), boxes(2)], most=[boxes(50), boxes(0), boxes(1)]),
    ]
    campaign.write("labels.csv", [row | {"text": TEXT} for row in rows])
    scales = '[questions.names]\nscale = "spans"\n[questions.cars]\nscale = "boxes"'
    campaign.configure(rest=scales).run()
    assert "one class each" in campaign.cli("consensus").err

    said = words(page(campaign, "ann"))
    assert "It differs on 1 of the 2 cases" in said  # boxes that are close agree
    assert "Majority 2 marks ██ met Zoe NAME in Rome NAME" in said

    tasks = ["queue", "--for", "adjudication", "--format", "label_studio", "--question"]
    assert '<Label value="NAME"/>' in campaign.cli(*tasks, "names").err
    assert campaign.cli(*tasks, "cars").code == 2

    done = campaign.cli("queue", "--for", "adjudication", "--out", "sheet.csv")
    assert "JSON list of marks" in done.err
    sheet = as_frame((campaign.folder / "sheet.csv").read_text())
    assert sheet["question", "case_id"].rows() == [
        *[("names", "far"), ("names", "near")],
        *[("cars", "most"), ("names", "most")],
    ]
    answers = pl.col("question").replace_strict({"names": both, "cars": "[]"})
    campaign.write("sheet.csv", sheet.with_columns(label=answers))
    campaign.run()
    assert campaign.sql("SELECT count(*) FROM case_labels WHERE basis = 'reference'") == [(4,)]
