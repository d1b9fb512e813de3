"""Fills the templates. Whatever they are given is escaped, so users' text stays text."""

import base64
import hashlib
import re
import zlib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup, escape

from agreement_core.model.coefficients import coefficient
from agreement_core.model.judgement import WHOM
from agreement_core.present import sentences
from agreement_core.support.text import CONTROL, counted, listed

_PACKAGE = "agreement_core.present.report"
_DAY = re.compile(r"(?<= )\d{4}-\d\d-\d\d\b")
_NONE = "–"
_LONGEST_NAME = 300
_LONGEST_SENTENCE = 2_000


def render(template: str, **values: object) -> str:
    """Returns the HTML of a template that extends `base.html.jinja`."""
    return _templates().get_template(template).render(values)


def compile_templates(*names: str) -> None:
    """Compiles templates ahead of `render`."""
    for name in names:
        _templates().get_template(f"{name}.html.jinja")


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(_PACKAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        lstrip_blocks=True,
        auto_reload=False,
    )
    script = _asset("report.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    templates.globals |= {"asset": _asset, "script": script, "script_hash": f"sha256-{digest}"}
    templates.globals["whom"] = WHOM.get
    templates.filters |= {
        "counted": counted,
        "estimate": sentences.estimate,
        "coefficient": coefficient,
        "listed": listed,
        "limits": sentences.limits,
        "figures": _figures,
        "name": _name,
        "shortened": _shortened,
        "compact": _compact,
        "headline_sentence": sentences.headline_sentence,
        "more_cases": sentences.more_cases,
        "prose": _prose,
        "command": _command,
        "count": lambda n: _NONE if n is None else f"{n:,}",
        "decimal": lambda value: _NONE if value is None else f"{value:z.2f}",
        "percent": lambda share, digits=1: _NONE if share is None else f"{share:.{digits}%}",
    }
    return templates


def _asset(name: str) -> Markup:
    """Returns a stylesheet or script of this package as it is written."""
    return Markup(files(_PACKAGE).joinpath("templates", name).read_text(encoding="utf-8"))


def _figures(row: Mapping[str, Any] | None, is_share: bool = False) -> Markup:
    """Returns a row's value, with its interval in smaller type."""
    if row is None or row["value"] is None:
        return escape(row.get("status", _NONE) if row else _NONE)
    style = ".1%" if is_share else "z.2f"
    value = f"<b>{row['value']:{style}}</b>"
    if row["ci_low"] is None:
        return Markup(value)
    return Markup(f"{value} <small>({row['ci_low']:{style}} to {row['ci_high']:{style}})</small>")


def _compact(n: int) -> str:
    """Returns a count in at most six characters, so that a count table fits a page."""
    return f"{n:,}" if n < 100_000 else f"{n / 1e3:.0f}k" if n < 999_500 else f"{n / 1e6:.1f}M"


def _name(text: str) -> Markup:
    """Isolates a user's name for something, so that its direction cannot reorder its neighbours."""
    shown = escape(_visible(_shortened(text, _LONGEST_NAME))) or "(empty set)"
    return Markup(f"<bdi>{shown}</bdi>")


def _prose(text: str) -> Markup:
    """Isolates the right-to-left words of a sentence, which would scramble the figures by them."""
    shown = str(escape(_visible(_shortened(text, _LONGEST_SENTENCE))))
    shown = _DAY.sub(r"<time>\g<0></time>", shown)  # which keeps it on one line
    return Markup(sentences.RIGHT_TO_LEFT.sub(r"<bdi>\g<0></bdi>", shown))


def _command(line: str) -> Markup:
    """Returns a command that one click selects, and that wraps only between its words."""
    words = " ".join(f"<span>{_prose(word)}</span>" for word in line.split(" "))
    return Markup(f'<code class="command">{words}</code>')


def _shortened(text: str, most: int) -> str:
    """Cuts the middle out of a very long text. A checksum keeps different texts different."""
    if len(text) <= most:
        return text
    return f"{text[: most // 2]} …{zlib.crc32(text.encode()):08x}… {text[-most // 3 :]}"


def _visible(value: object) -> object:
    """Replaces control characters in text, which could reverse the figures that follow a name."""
    return CONTROL.sub(_stand_in, value) if type(value) is str else value


def _stand_in(found: re.Match[str]) -> str:
    return " " if found[0].isspace() else "\N{REPLACEMENT CHARACTER}"
