"""Text laid out in sections and blocks, which the terminal and Prefect each draw in their way."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Block:
    """Under a title, rows of one or more cells."""

    title: str
    rows: Sequence[tuple[str, ...]]
    is_caveat: bool = False
    is_alarm: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    lead: str | None = None
    blocks: list[Block] = field(default_factory=list)
