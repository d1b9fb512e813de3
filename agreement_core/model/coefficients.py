"""The title of each coefficient."""

from collections.abc import Mapping
from typing import Any

_COEFFICIENTS = {
    "percent_agreement": "Raw agreement",
    "cohen_kappa": "Cohen's kappa",
    "conger_kappa": "Conger's kappa",
    "fleiss_kappa": "Fleiss' kappa",
    "krippendorff_alpha": "Krippendorff's alpha",
    "gwet_ac": "Gwet's AC1",
    "brennan_prediger": "Brennan-Prediger coefficient",
    "specific_agreement": "Specific agreement",
    "prevalence": "Prevalence",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    **{f"icc_{form}": f"ICC({form},1)" for form in "123"},
    **{f"icc_{form}_k": f"ICC({form},k)" for form in "123"},
}


def coefficient(row: Mapping[str, Any]) -> str:
    """The name of a row's metric, with its weights unless they are nominal."""
    name = _COEFFICIENTS.get(row["metric"], row["metric"])
    if row["weights"] == "nominal" or row["metric"].startswith("icc"):
        return str(name)
    weighted = {"gwet_ac": "Gwet's AC2", "percent_agreement": "Weighted agreement"}
    return f"{weighted.get(row['metric'], name)} ({row['weights']})"
