"""A run's summary as a Prefect artifact."""

import re

from agreement_core.pipeline.outcome import Outcome


def as_markdown(outcome: Outcome) -> str:
    paragraphs = []
    for section in outcome.sections:
        paragraphs += [f"## {_inert(section.title)}", _inert(section.lead or "")]
        for block in section.blocks:
            rows = (f"- {_inert(', '.join(row))}" for row in block.rows)
            paragraphs += [f"**{_inert(block.title)}**", "\n".join(rows)]
    return "\n\n".join(filter(None, paragraphs))


def _inert(text: str) -> str:
    """Users' text makes no link, image, heading or HTML."""
    return re.sub(r"[\\`*\[\]<>|~&#@]|(?<!\w)_|_(?!\w)|:(?=//)", r"\\\g<0>", " ".join(text.split()))
