"""Spells keys and strings as TOML does, for messages that name a line of the config."""

import json
import re


def toml_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml_string(name)


def toml_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def section(table: str, name: str) -> str:
    """Returns the heading of one named table, such as `[questions.tone]`."""
    return f"[{table}.{toml_key(name)}]"
