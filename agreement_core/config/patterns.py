"""Patterns for column names, such as `{rater}_{question}`, which say what a name holds."""

import re

PLACEHOLDERS = ("case_id", "rater", "question", "label")
_PART = re.compile(r"(\{\w+\}|\*)")


def placeholders(pattern: str) -> list[str]:
    """Returns the names in a pattern's braces, in order."""
    return [part[1:-1] for part in _PART.findall(pattern) if part != "*"]


def matcher(pattern: str) -> re.Pattern[str]:
    """Compiles a pattern for `fullmatch`, with a named group for each placeholder."""
    parts = _PART.split(pattern)
    parts[::2] = [r"\s+".join(map(re.escape, re.split(r"\s+", text))) for text in parts[::2]]
    parts[1::2] = [".*?" if part == "*" else f"(?P<{part[1:-1]}>.+?)" for part in parts[1::2]]
    return re.compile("".join(parts), re.IGNORECASE | re.DOTALL)
