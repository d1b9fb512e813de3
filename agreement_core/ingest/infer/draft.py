"""Writes a draft config as TOML, with a comment on each guess."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from agreement_core.support.toml import toml_key, toml_string

Value = str | int | Sequence[str] | Mapping[str, "Value"]
Settings = dict[str, Value]

_PREFACE = "# Written by `agreement init`. Check each line that is marked as a guess.\n"


class Setting(NamedTuple):
    """One line of the config."""

    key: str
    value: Value
    guess: str | None = None  # what it rests on, if it is a guess


class Table(NamedTuple):
    """One TOML table, such as `[roles]`. The top level has no heading."""

    heading: str | None
    settings: list[Setting]


def render(tables: Iterable[Table]) -> str:
    blocks = (filter(None, [table.heading, *map(_line, table.settings)]) for table in tables)
    return "\n".join([_PREFACE, *("\n".join(block) + "\n" for block in blocks)])


def _line(setting: Setting) -> str:
    line = f"{setting.key} = {_value(setting.value)}"
    return f"{line}  # guess: {setting.guess}" if setting.guess else line


def _value(value: Value) -> str:
    if isinstance(value, str):
        return toml_string(value)
    if isinstance(value, int):
        return str(value).lower()
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{toml_key(k)} = {_value(v)}" for k, v in value.items()) + " }"
    return "[" + ", ".join(map(_value, value)) + "]"
