"""What every section of the config shares."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

from agreement_core.support.normalize import fold


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, serialize_by_alias=True)


class WrittenFloat(float):
    """A number in the config that remembers its digits, since the label `1.10` is not `1.1`."""

    def __init__(self, written: str) -> None:
        self.written = written

    def __str__(self) -> str:
        return self.written


def _as_text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).strip() if isinstance(value, int | float | str) else value


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


# Everything is read as text, so `classes = [1, 2]` means the labels "1" and "2".
Text = Annotated[str, BeforeValidator(_as_text)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_as_list)]


def require_distinct(names: Iterable[str]) -> None:
    """Raises ValueError if two sections have the same name in different spellings."""
    seen: dict[str, str] = {}
    for name in names:
        if (first := seen.setdefault(fold(name), name)) != name:
            raise ValueError(f"'{first}' and '{name}' are one name. Merge their sections.")
