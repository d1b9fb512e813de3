"""Paths that are not on a disk: objects in a bucket, and projects in Label Studio."""

import re
from typing import Annotated

from pydantic import AfterValidator

BUCKET = "s3://"
WEB = ("http://", "https://")

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+)://", re.IGNORECASE)
_CREDENTIALS = re.compile(r"[^/]+://[^/]*@")
_BUCKET_NAME = re.compile(r"s3://[\w.-]+(/|$)")
_PROJECT_PAGE = re.compile(
    r"(https?://[^/?#\s]+(?:/[^?#\s]*?)??)(?:/api)?(/projects/\d+)([/?#].*)?"
)


def is_remote(path: str) -> bool:
    return path.startswith((BUCKET, *WEB))


def _checked_target(path: str) -> str:
    """Validates a folder or a bucket. No message repeats the address, which may hold a secret."""
    if _CREDENTIALS.match(path):
        raise ValueError(
            "an address cannot hold credentials, since every run publishes its config. "
            "Give them in the environment"
        )
    if (scheme := _SCHEME.match(path)) and not path.startswith(BUCKET):
        raise ValueError(f"{scheme[0]} is not supported; use a folder or an s3:// address")
    if scheme and not _BUCKET_NAME.match(path):
        raise ValueError("an s3:// address starts with the whole name of one bucket")
    return path.rstrip("/") if scheme else path


def _checked_origin(path: str) -> str:
    if not path.startswith(WEB) or _CREDENTIALS.match(path):
        return _checked_target(path)
    if not (page := _PROJECT_PAGE.fullmatch(path)):
        raise ValueError(
            "a web address must be that of a Label Studio project, as in "
            "https://labels.example.org/projects/7. Download any other file first"
        )
    return page[1] + page[2]  # without the tab that the browser happened to show


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("should name an environment variable, in capitals, and not hold the token")
    return name


VariableName = Annotated[str, AfterValidator(_checked_name)]
Origin = Annotated[str, AfterValidator(_checked_origin)]  # where labels come from
Target = Annotated[str, AfterValidator(_checked_target)]  # where tables go
