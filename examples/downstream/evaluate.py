"""Scores a model against the agreed labels whenever a project publishes results.

    python evaluate.py PROJECT PREDICTIONS.csv

PROJECT is `project` in its agreement.toml. The file has the columns case_id and prediction.
"""

import sys
from pathlib import Path
from typing import Any

import polars as pl
from prefect import flow
from prefect.artifacts import create_table_artifact
from prefect.client.schemas.objects import State
from prefect.events import DeploymentEventTrigger
from prefect.states import Completed, Failed

import agreement_core as agreement


@flow(name="evaluate", persist_result=False)
def evaluate(store: str, predictions: str, question: str = "label") -> State[Any]:
    # Opened once, so that the gate and the labels are of one run even if another ends meanwhile.
    with agreement.open_results(store) as results:
        gate = results.gate(question)
        run_id = results.latest_run["run_id"].item()
        labels = results.case_labels.filter(question=question)
    if not gate:
        return Failed(name="GateShut", message=" ".join(gate.reasons))

    # As text, or the case 007 would become 7.
    scores = score(labels, pl.read_csv(predictions, infer_schema=False))
    create_table_artifact([{"labels_of_run": run_id, **scores}], key="evaluation")
    if not scores["n_scored"]:
        return Failed(message=f"No case in {predictions} has a usable label.")
    accuracy = scores["n_right"] / scores["n_scored"]
    return Completed(
        message=f"Accuracy {accuracy:.1%} on {scores['n_scored']} cases, run {run_id}."
    )


def score(labels: pl.DataFrame, predictions: pl.DataFrame) -> dict[str, int]:
    """Counts what it leaves out: unresolved cases are hard, so the rest flatter a model."""
    usable = labels.filter(pl.col("label").is_not_null(), ~pl.col("needs_reassessment"))
    paired = usable.join(predictions.select("case_id", "prediction"), on="case_id", validate="1:1")
    return {
        "n_scored": paired.height,
        "n_right": paired.filter(pl.col("label") == pl.col("prediction")).height,
        "n_without_usable_label": labels.height - usable.height,
        "n_without_prediction": usable.height - paired.height,
    }


def serve(project: str, predictions: Path) -> None:
    on_results = DeploymentEventTrigger(
        expect={"agreement.results.published"},
        match={"prefect.resource.name": project},
        parameters={"store": "{{ event.payload.store }}"},
    )
    evaluate.serve(
        "on-results", triggers=[on_results], parameters={"predictions": str(predictions.resolve())}
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    serve(sys.argv[1], Path(sys.argv[2]))
