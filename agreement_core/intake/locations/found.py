"""What a listing says of one file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Found:
    path: str
    size: int  # 0 if it is not known before the file is fetched
    stamp: str | None  # changes whenever the content may have; None to read it in any case
