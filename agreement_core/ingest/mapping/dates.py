"""The date and the zone in a time, each read once however many rows share it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_FILLER = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|of|at|t")
_COMPACT = re.compile(r"([0-9]{4})([0-9]{2})([0-9]{2})")
_OFFSET = re.compile(r"(?:gmt|utc)?([+-])([0-9]{1,2}):?([0-9]{2})?")
# Names that several zones share (IST, BST, CST) are left out, so such a time is rejected.
_ZONE_HOURS = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "wet": 0,
    "west": 1,
    "cet": 1,
    "cest": 2,
    "eet": 2,
    "eest": 3,
    "est": -5,
    "edt": -4,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
    "msk": 3,
    "sgt": 8,
    "hkt": 8,
    "jst": 9,
    "kst": 9,
    "aest": 10,
    "aedt": 11,
}


class AmbiguousDateError(Exception):
    """Holds a date that is valid with its day and its month in either order."""


def read_date(text: str | None, day_first: bool | None) -> date | None:
    if day_first is not None:
        return _date(text, day_first)
    found = _date(text, day_first=True)
    if found != _date(text, day_first=False):
        raise AmbiguousDateError(text)
    return found


def settle_day_first(texts: Iterable[str | None]) -> bool | None:
    """The order that dates such as 25/03 prove, if they all prove the same one."""
    valid = [(bool(_date(text, True)), bool(_date(text, False))) for text in texts]
    proofs = {day_first for day_first, month_first in valid if day_first != month_first}
    return proofs.pop() if len(proofs) == 1 else None


def read_zone(text: str | None) -> int | None:
    """Seconds ahead of UTC."""
    name = (text or "utc").lower()
    if offset := _OFFSET.fullmatch(name):
        seconds = int(offset[2]) * 3600 + int(offset[3] or 0) * 60
        return (seconds if offset[1] == "+" else -seconds) if seconds <= 14 * 3600 else None
    return _ZONE_HOURS[name] * 3600 if name in _ZONE_HOURS else None


def _date(text: str | None, day_first: bool) -> date | None:
    spaced = _COMPACT.sub(r"\1 \2 \3", (text or "").lower())
    parts = [part for part in re.findall(r"[0-9]+|[a-z]+", spaced) if not _FILLER.fullmatch(part)]
    if len(parts) != 3:
        return None
    if len(parts[0]) == 4 and parts[0].isdigit():
        year, month, day = parts
    elif parts[1].isalpha() or (day_first and parts[0].isdigit()):
        day, month, year = parts
    else:
        month, day, year = parts
    with suppress(ValueError, OverflowError):
        return date(int(year) + (2000 if len(year) == 2 else 0), _month(month), int(day))
    return None


def _month(text: str) -> int:
    named = [at for at, name in enumerate(_MONTHS, start=1) if name.startswith(text)]
    return named[0] if len(named) == 1 else int(text)
