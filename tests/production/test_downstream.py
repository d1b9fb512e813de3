"""The example in examples/downstream."""

import sys

import pytest

from tests.production.support import LABELS, ROOT, Process, finished

pytestmark = pytest.mark.production


def test_it_starts_on_the_event_and_obeys_the_gate(campaign, prefect, tmp_path):
    campaign.configure('project = "Upstream"').write("a.csv", LABELS)
    model = tmp_path / "model"
    model.mkdir()
    # The raters split on c0, so it has no label. Odd cases are "no", and the others "yes".
    (model / "p.csv").write_text("case_id,prediction\nc0,no\nc1,no\nc2,yes\nc3,no\nc4,no\n")
    command = [
        sys.executable,
        ROOT / "examples/downstream/evaluate.py",
        "Upstream",
        model / "p.csv",
    ]

    with Process(command) as example:
        example.until(lambda: prefect.post("automations/filter"), "its trigger")
        assert finished("run").code == 0
        (scored,) = example.until(lambda: prefect.ended(model), "an evaluation")
        campaign.write("empty.csv", "")
        assert finished("run").code == 1
        (stopped,) = example.until(lambda: prefect.ended(model)[1:], "a second evaluation")

    assert scored["state"]["message"] == "Accuracy 75.0% on 4 cases, run 1."
    assert stopped["state_name"] == "GateShut"
    assert "empty.csv was refused" in stopped["state"]["message"]
