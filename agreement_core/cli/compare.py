"""`agreement compare`, which says whether one model judge is better than another."""

from typing import Annotated, Any

import typer

from agreement_core.cli import options
from agreement_core.cli.options import ConfigOption, Format, FormatOption, StoreOption


def compare(
    model_a: Annotated[str, typer.Argument(metavar="MODEL_A", help="Such as the old prompt.")],
    model_b: Annotated[str, typer.Argument(metavar="MODEL_B", help="Such as the new one.")],
    format: FormatOption = Format.TABLE,
    config: ConfigOption = None,
    store: StoreOption = None,
) -> None:
    """Compare two model judges on the cases that both labelled.

    Example: agreement compare judge_v1 judge_v2
    """
    from agreement_core.api.results import open_results
    from agreement_core.cli.terminal import print_frame, say

    with open_results(options.store_folder(config, store)) as results:
        rows = results.compare(model_a, model_b)
    if format is not Format.TABLE:
        print_frame(rows, format)
        return
    is_unused = {
        "rubric_version": (rows["rubric_version"] == "").all(),
        "weighted": not rows["weighted"].any(),
    }
    print_frame(rows.drop(name for name, unused in is_unused.items() if unused), format)
    for row in rows.iter_rows(named=True):
        say(_conclusion(row, model_a, model_b), stderr=True)


def _conclusion(row: dict[str, Any], model_a: str, model_b: str) -> str:
    from agreement_core.model.judgement import WHOM

    whom = WHOM[row["against"]]
    if row["difference"] is None:
        finding = "a kappa is undefined, as every label is the same"
    elif row["ci_low"] > 0 or row["ci_high"] < 0:
        finding = (
            f"{model_b} is clearly {'better' if row['ci_low'] > 0 else 'worse'} than {model_a}"
        )
    else:
        finding = "these cases do not show which is better"
    return f"{row['question']} {row['rubric_version']}".strip() + f", against {whom}: {finding}."
