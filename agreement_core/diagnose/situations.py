"""Builds the rows of `situations`, `situation_examples` and `situation_searches`."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import polars as pl

from agreement_core.diagnose.candidates import FEWEST_CASES, Family
from agreement_core.diagnose.compared import ComparedCases, Sample
from agreement_core.diagnose.conditions import TEXT, described, predicate
from agreement_core.diagnose.disputes import Disputes
from agreement_core.diagnose.leakage import leaks_labels
from agreement_core.diagnose.privacy import Privacy
from agreement_core.diagnose.search import Found, search
from agreement_core.support.text import counted

_FEWEST_DISAGREEMENTS = 10
_LEAST_SHARE = 0.02
_MOST_MIXED = 0.2


class Searched(NamedTuple):
    """What a search found, and what it looked at."""

    found: list[Found]
    n_cases: int = 0
    attributes: Collection[str] = ()
    left_out: Collection[str] = ()  # attributes, each with the reason


def find_situations(
    compared: ComparedCases, labels: pl.Series, sample_size: int, privacy: Privacy
) -> Searched:
    """Searches a sample of the cases for conditions under which disputes gather."""
    if not (_has_enough(compared.disputes) and compared.columns):
        return Searched([])
    sample = compared.sample(sample_size)
    usable, left_out = _searchable(sample, labels.str.to_lowercase(), privacy)
    left_out += [f"{name}: too many attributes" for name in compared.columns - sample.mixed.keys()]
    flags = (sample.cases[name].to_numpy() for name in ("disputed", "in_first_half"))
    found = search([family for each in usable.values() for family in each], *flags)
    found = [f for f in found if not privacy.singles_out(f.conditions, sample.attributes)]
    return Searched(found, sample.cases.height, list(usable), left_out)


def _has_enough(disputes: Disputes) -> bool:
    return disputes.n_disputed >= _FEWEST_DISAGREEMENTS and disputes.n_compared >= 2 * FEWEST_CASES


def situation_rows(
    compared: ComparedCases, labels: pl.Series, sample_size: int, privacy: Privacy
) -> Iterator[tuple[str, pl.DataFrame]]:
    """Searches one question, and yields each table's name and rows."""
    disputes = compared.disputes
    found, n_searched, usable, left_out = find_situations(compared, labels, sample_size, privacy)
    rows = [row for each in found if (row := _counted(each, compared))]
    if rows:
        ranked = pl.DataFrame(rows).with_row_index("rank", 1)
        examples = ranked.select("rank", "unit").explode("unit")
        yield "situations", ranked
        yield "situation_examples", compared.units.point_to(examples)
    outcome = "found" if rows else "scattered" if usable else "nothing_to_search"
    outcome = outcome if _has_enough(disputes) else "too_few"
    summary = {
        "outcome": outcome,
        "finding": _finding(outcome, disputes, len(rows)),
        "n_compared": disputes.n_compared,
        "n_disagreements": disputes.n_disputed,
        "n_searched": n_searched,
        "searched": sorted(usable),
        "left_out": sorted(left_out),
    }
    yield "situation_searches", pl.DataFrame([summary])


def _searchable(
    sample: Sample, labels: pl.Series, privacy: Privacy
) -> tuple[dict[str, list[Family]], list[str]]:
    """Returns the conditions to try on each attribute, and what was left out and why."""
    usable, left_out = {}, []
    for name, attribute in sample.attributes.items():
        if sample.mixed[name] > _MOST_MIXED:
            left_out.append(f"{name}: differs between the rows of a case")
        elif name != TEXT and leaks_labels(name, attribute, sample.cases, labels):
            left_out.append(f"{name}: restates the labels")
        else:
            conditions, withheld = privacy.families(name, attribute)
            if conditions:
                usable[name] = conditions
            if withheld or not conditions:
                reason = withheld or f"no value is shared by {FEWEST_CASES} cases"
                left_out.append(f"{name}: {reason}")
    return usable, left_out


def _counted(found: Found, compared: ComparedCases) -> dict[str, Any] | None:
    """Returns a situation's row, counted over all compared cases, or None if it is too small."""
    disputes = compared.disputes
    n_cases, n_disputed, examples = compared.count(found.conditions)
    share = n_disputed / disputes.n_disputed
    if share < _LEAST_SHARE or not FEWEST_CASES <= n_cases < disputes.n_compared:
        return None
    elsewhere = (disputes.n_disputed - n_disputed) / (disputes.n_compared - n_cases)
    return {
        "description": f"{n_disputed:,} of the {counted(disputes.n_disputed, disputes.noun)} are "
        f"in cases where {described(found.conditions)}: {n_disputed / n_cases:.0%} of those "
        f"{n_cases:,} cases, against {elsewhere:.0%} of the rest.",
        "predicate": predicate(found.conditions),
        "n_cases": n_cases,
        "n_disagreements": n_disputed,
        "share": share,
        "lift": share * disputes.n_compared / n_cases,
        "p_value": found.p_value,
        "unit": examples,
    }


def _finding(outcome: str, disputes: Disputes, n_found: int) -> str:
    these = counted(disputes.n_disputed, disputes.noun)
    return {
        "found": f"The {these} gather in {counted(n_found, 'situation')}.",
        "scattered": f"The {these} are scattered: no attribute or word that was searched, "
        "alone or with another, holds clearly more than its share of them.",
        "nothing_to_search": f"The {these} cannot be placed: the cases have no attributes or "
        "text to search.",
        "too_few": f"{these} in {counted(disputes.n_compared, 'compared case')}: too few to "
        "search for situations.",
    }[outcome]
