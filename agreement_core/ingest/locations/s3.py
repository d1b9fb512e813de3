"""Objects in a bucket. A listing tells which have changed, so only those are downloaded."""

from collections.abc import Iterator
from typing import Any

from agreement_core.config import Project
from agreement_core.config.addresses import BUCKET
from agreement_core.ingest.locations.patterns import Found, is_never_data, matches, reach
from agreement_core.support.s3 import error_code, s3


def find(project: Project, pattern: str) -> Iterator[Found]:
    folder, depth = reach(pattern)
    with s3(pattern, "listed") as bucket:
        entries = _list(bucket, folder, depth)
        if not entries and folder == pattern:
            entries = _look(bucket, pattern)
    for entry in entries:
        path = BUCKET + entry["name"]
        # Consoles mark a folder with an empty object whose key ends in a slash.
        is_file = entry["type"] == "file" and not path.endswith("/")
        is_hidden = any(map(is_never_data, path.removeprefix(folder).split("/")))
        is_wanted = path == pattern or not is_hidden
        if is_file and is_wanted and matches(pattern, path):
            yield Found(path, entry["size"], f"{entry['ETag']} {entry['LastModified']}")


def _list(bucket: Any, folder: str, depth: int | None) -> list[dict[str, Any]]:
    """Lists a folder by `ls` first, since `glob` and `find` take a denied one for an empty one."""
    try:
        entries: list[dict[str, Any]] = bucket.ls(folder, detail=True)
    except FileNotFoundError as error:
        if error_code(error) == "NoSuchBucket":
            raise
        return []
    folders = {BUCKET + e["name"].rstrip("/") for e in entries if e["type"] == "directory"}
    # Keys with `//` after the folder are listed as a folder of the same name.
    if (folders and depth != 1) or folder.rstrip("/") in folders:
        return list(bucket.find(folder, detail=True).values())
    return entries


def _look(bucket: Any, path: str) -> list[dict[str, Any]]:
    """Asks for one object by name, which works where its folder may not be listed."""
    try:
        return [bucket.info(path)]
    except FileNotFoundError:
        return []


def fetch(project: Project, found: Found) -> bytes | None:
    with s3(found.path, "downloaded") as bucket:
        try:
            # In one request, since ranges could come from either side of an overwrite.
            data: bytes = bucket.cat_file(found.path, max_concurrency=1)
        except FileNotFoundError:
            return None
    return data
