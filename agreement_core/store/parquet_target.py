"""The folder or bucket that Parquet tables go to. Each file appears whole or not at all."""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Protocol

from pydantic import BaseModel, Field, ValidationError

from agreement_core.config.addresses import BUCKET
from agreement_core.errors import LocationError
from agreement_core.support.atomic import replacing
from agreement_core.support.s3 import s3

MANIFEST, SNAPSHOTS = "latest.json", "snapshots"
_SNAPSHOT = re.compile(rf"{SNAPSHOTS}/\d+-[0-9a-f]{{12}}(/|$)")


class Manifest(BaseModel):
    """The content of `latest.json`, which names the newest whole snapshot."""

    run_id: int
    as_of: date
    status: str
    folder: str
    tables: list[Annotated[str, Field(pattern=r"^\w+$")]]  # read back, to remove those dropped
    store: str | None = None  # a digest of where the store that wrote it lies
    erasure: str | None = None  # the last `forget` of which the target holds no older copy

    @property
    def files(self) -> list[str]:
        return [f"{table}.parquet" for table in self.tables]


class Target(Protocol):
    """Names are relative to the target, with forward slashes."""

    def read(self, name: str) -> bytes | None: ...

    def has(self, name: str) -> bool: ...
    def names_in(self, folder: str) -> list[str]: ...

    def put(self, file: Path, name: str) -> None: ...

    def copy(self, name: str, to: str) -> None: ...

    def remove(self, name: str) -> None: ...

    def erase_old_versions(self, is_ours: Callable[[str], bool]) -> None: ...


def read_manifest(target: Target) -> Manifest | None:
    try:
        return Manifest.model_validate_json(target.read(MANIFEST) or b"")
    except ValidationError:
        return None


def is_snapshot(name: str) -> bool:
    return bool(_SNAPSHOT.match(name))


def published_names(address: str, beside: Path) -> Callable[[str], bool]:
    """Returns a test of whether a name in the target is one that a store published."""
    with open_target(address, beside) as target:
        manifest = read_manifest(target)
    own = {MANIFEST, *manifest.files} if manifest else set()
    return lambda name: name in own or is_snapshot(name)


@contextmanager
def open_target(address: str, beside: Path) -> Iterator[Target]:
    if address.startswith(BUCKET):
        with s3(address, "written") as bucket:
            yield _Bucket(bucket, address)
        return
    folder = beside / Path(address).expanduser()
    try:
        yield _Folder(folder)
    except OSError as error:
        raise LocationError(
            f"{folder} cannot be written: {error.strerror}. Check its permissions and its disk's "
            "space, or change `parquet` under [publish]."
        ) from error


class _Folder:
    def __init__(self, root: Path) -> None:
        self.root = root

    def read(self, name: str) -> bytes | None:
        return (self.root / name).read_bytes() if (self.root / name).exists() else None

    def has(self, name: str) -> bool:
        return (self.root / name).exists()

    def names_in(self, folder: str) -> list[str]:
        return [entry.name for entry in (self.root / folder).iterdir()]

    def put(self, file: Path, name: str) -> None:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        # A snapshot's table is no more open than the user has made that table's latest copy.
        with replacing(self.root / name, like=self.root / file.name) as draft:
            shutil.copyfile(file, draft)

    def copy(self, name: str, to: str) -> None:
        with replacing(self.root / to) as draft:
            try:
                draft.hardlink_to(self.root / name)
            except OSError:  # some shares have no links
                shutil.copyfile(self.root / name, draft)

    def remove(self, name: str) -> None:
        if (self.root / name).is_dir():
            shutil.rmtree(self.root / name)
        else:
            (self.root / name).unlink(missing_ok=True)

    def erase_old_versions(self, is_ours: Callable[[str], bool]) -> None:
        """Does nothing, since a folder keeps no old versions."""


class _Bucket:
    def __init__(self, files: Any, root: str) -> None:
        self.files, self.root = files, root
        self.last_put = root

    def read(self, name: str) -> bytes | None:
        try:
            return bytes(self.files.cat_file(f"{self.root}/{name}"))
        except FileNotFoundError:
            return None

    def has(self, name: str) -> bool:
        return bool(self.files.exists(f"{self.root}/{name}"))

    def names_in(self, folder: str) -> list[str]:
        return [key.rpartition("/")[2] for key in self.files.ls(f"{self.root}/{folder}")]

    def put(self, file: Path, name: str) -> None:
        self.last_put = f"{self.root}/{name}"
        self.files.put_file(str(file), self.last_put)

    def copy(self, name: str, to: str) -> None:
        self.files.cp_file(f"{self.root}/{name}", f"{self.root}/{to}")

    def remove(self, name: str) -> None:
        # One at a time, because `rm` passes over the keys that it may not delete in silence.
        for key in self.files.find(f"{self.root}/{name}"):
            self.files.rm_file(key)

    def erase_old_versions(self, is_ours: Callable[[str], bool]) -> None:
        # Asked of an object, which needs no more permission than publishing does.
        if not self.files.info(self.last_put).get("VersionId"):
            return
        bucket, _, prefix = f"{self.root}/".removeprefix(BUCKET).partition("/")
        for old in list(self._old_versions(bucket, prefix)):
            if is_ours(old["Key"].removeprefix(prefix)):
                self.files.call_s3("delete_object", Bucket=bucket, **old)

    def _old_versions(self, bucket: str, prefix: str) -> Iterator[dict[str, str]]:
        start: dict[str, str] = {}
        while True:
            page = self.files.call_s3("list_object_versions", Bucket=bucket, Prefix=prefix, **start)
            for version in page.get("Versions", ()):
                if not version["IsLatest"]:
                    yield {key: version[key] for key in ("Key", "VersionId")}
            if not page["IsTruncated"]:
                return
            start = {key: page[f"Next{key}"] for key in ("KeyMarker", "VersionIdMarker")}
