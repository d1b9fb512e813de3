"""Fills the templates. Whatever they are given is escaped, so users' text stays text."""

import re
from functools import cache

import jinja2
from markupsafe import Markup

from agreement_core.model.coefficients import coefficient
from agreement_core.present import sentences
from agreement_core.present.report.attention import concerns
from agreement_core.present.report.question import QuestionReport
from agreement_core.present.report.snapshot import Snapshot
from agreement_core.store.results import ResultsFile
from agreement_core.support.text import CONTROL, counted, listed

_NONE = "–"


def render(results: ResultsFile, run_id: int | None) -> str:
    """Returns the report's HTML."""
    snapshot = Snapshot(results, run_id)
    questions = [
        QuestionReport(snapshot, each, number)
        for number, each in enumerate(snapshot.summary.questions, 1)
    ]
    return (
        _templates()
        .get_template("report.html.jinja")
        .render(snapshot=snapshot, questions=questions, concerns=concerns(snapshot, questions))
    )


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("agreement_core.present.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["left_out"] = sentences.LEFT_OUT
    templates.filters |= {
        "counted": counted,
        "estimate": sentences.estimate,
        "coefficient": coefficient,
        "verdict": sentences.verdict,
        "listed": listed,
        "count": lambda n: f"{n:,}",
        "decimal": lambda value: _NONE if value is None else f"{value:z.2f}",
        "percent": lambda share, digits=1: _NONE if share is None else f"{share:.{digits}%}",
    }
    return templates


def _visible(value: object) -> object:
    """Replaces control characters in text, which could reverse the figures that follow a name."""
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return CONTROL.sub(_stand_in, str(value)) if is_text else value


def _stand_in(found: re.Match[str]) -> str:
    return " " if found[0].isspace() else "\N{REPLACEMENT CHARACTER}"
