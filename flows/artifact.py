"""A run's briefing as a Prefect artifact."""

import re

from agreement_core.pipeline.briefing import Briefing


def as_markdown(briefing: Briefing) -> str:
    paragraphs = []
    for section in briefing.sections:
        paragraphs += [f"## {_inert(section.title)}", _inert(section.lead or "")]
        for block in section.blocks:
            rows = (f"- {_inert(', '.join(row))}" for row in block.rows)
            paragraphs += [f"**{_inert(block.title)}**", "\n".join(rows)]
    return "\n\n".join(filter(None, paragraphs))


def _inert(text: str) -> str:
    """Users' text makes no link, image, heading or HTML."""
    return re.sub(r"[\\`*\[\]<>|~&#@]|(?<!\w)_|_(?!\w)|:(?=//)", r"\\\g<0>", " ".join(text.split()))
