"""Each formula, in words and then with its numbers filled in."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from agreement_core.present.explain.pair_table import PairTable
from agreement_core.present.explain.wanted import Row
from agreement_core.stats.distances import Nominal

# A longer sum is shown as its total.
_MOST_TERMS = 20

_WITHOUT_A_TABLE = {
    "observed": "1 − the mean distance between two labels on the same case",
    "expected": "1 − the mean distance between two labels from any cases",
}
_ICC_ERRORS = {
    "icc_1": "the variance within cases",
    "icc_2": "the variance of raters' offsets plus the residual variance",
    "icc_3": "the residual variance, without raters' offsets",
}
_RATIOS = {
    "prevalence": "the class's row total / the grand total",
    "specific_agreement": "pairs in which both gave the class / its row total",
    "precision": "both gave the class / its row total",
    "recall": "both gave the class / its column total",
    "f1": "2 × both gave the class / (its row total + its column total)",
}


class Step(NamedTuple):
    """name = formula = filled_in = result. The result is always the published one."""

    name: str
    formula: str
    filled_in: str | None
    result: str


def figure(value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:.0f}" if abs(value) >= 1e6 else f"{value:z.6g}"


def work_out(number: Row, table: PairTable | None, n_classes: int) -> Iterator[Step]:
    if number["status"] == "empty":
        return
    metric, value = number["metric"], figure(number["value"])
    if table and metric in _RATIOS:
        yield Step(metric, _RATIOS[metric], _ratio(metric, table), value)
        return
    observed, expected = figure(number["observed"]), figure(number["expected"])
    if metric.startswith("icc"):
        error = _ICC_ERRORS[metric[:5]] + (", over raters a case" if metric.endswith("_k") else "")
        yield Step("observed", f"1 − 2 × error / range², where error is {error}", None, observed)
        yield Step("expected", "1 − 2 × (error + the variance of cases) / range²", None, expected)
    elif table is None:
        yield Step("observed", _WITHOUT_A_TABLE["observed"], None, observed)
        yield Step("expected", _WITHOUT_A_TABLE["expected"], None, expected)
    elif number["expected"] is None:
        yield Step(metric, *_observed(table), value)
        return
    else:
        yield Step("observed", *_observed(table), observed)
        yield Step("expected", *_expected(metric, table, n_classes), expected)
    filled_in = f"({observed} − {expected}) / (1 − {expected})"
    yield Step(metric, "(observed − expected) / (1 − expected)", filled_in, value)


def _observed(table: PairTable) -> tuple[str, str]:
    credit, total = table.credit(table.a, table.b), figure(table.counts_for.sum())
    if isinstance(table.distance, Nominal):
        diagonal = np.bincount(table.a, table.counts_for * credit, len(table.labels))[table.used]
        return "the diagonal / the grand total", f"{_sum(diagonal)} / {total}"
    weights, cell = np.unique(credit.round(12), return_inverse=True)
    earned = _sum(weights[::-1], np.bincount(cell, table.counts_for)[::-1])
    return "Σ weight × cell / the grand total", f"{earned} / {total}"


def _expected(metric: str, table: PairTable, q: int) -> tuple[str, str | None]:
    if metric == "conger_kappa":
        return "Cohen's, from each rater's own class shares, averaged over pairs of raters", None
    nominal = isinstance(table.distance, Nominal)
    rows, columns, total = table.margin(table.a), table.margin(table.b), table.counts_for.sum()
    squared = f"{figure(total)}²"
    all_weights = figure(q if nominal else q * q * (1 - table.distance.mean))
    if metric == "brennan_prediger" or (metric == "gwet_ac" and q < 2):
        return "Σ weights / classes²", f"{all_weights} / {q}²"
    if metric == "gwet_ac":
        shares = rows.amount[table.used]
        return (
            "Σ weights / (classes × (classes − 1)) × (1 − Σ row total² / the grand total²)",
            f"{all_weights} / ({q} × {q - 1}) × (1 − {_sum(shares, shares)} / {squared})",
        )

    credited = total - table.distance.to_bag(columns)
    chance = f"{_sum(rows.amount[table.used], credited[table.used])} / {squared}"
    column = "column total" if nominal else "(Σ weight × column total)"
    formula = f"Σ row total × {column} / the grand total²"
    if metric != "krippendorff_alpha":
        return formula, chance
    n = round((table.n / (table.panel_size - 1)).sum())
    return f"1 − (1 − {formula}) × labels / (labels − 1)", f"1 − (1 − {chance}) × {n} / {n - 1}"


def _ratio(metric: str, table: PairTable) -> str:
    in_row, in_column = table.a == 0, table.b == 0
    both, row, column, total = (
        figure(table.counts_for[cells].sum())
        for cells in (in_row & in_column, in_row, in_column, slice(None))
    )
    return {
        "prevalence": f"{row} / {total}",
        "recall": f"{both} / {column}",
        "f1": f"2 × {both} / ({row} + {column})",
    }.get(metric, f"{both} / {row}")


def _sum(*factors: Iterable[float]) -> str:
    terms = list(zip(*factors, strict=True))
    if len(terms) > _MOST_TERMS:
        return figure(np.prod(terms, axis=1).sum())
    return "(" + " + ".join(" × ".join(map(figure, term)) for term in terms) + ")"
