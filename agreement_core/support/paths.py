"""Where a project's store is, what it holds, and which config it belongs to.

Commands that only read results need no more of a project than this.
"""

import json
import os
import re
from pathlib import Path

from agreement_core.errors import StoreError
from agreement_core.support.atomic import replacing

DEFAULT_CONFIG, DEFAULT_STORE = Path("agreement.toml"), "agreement-store"
LEDGER, RESULTS, REPORT = "ledger.duckdb", "results.duckdb", "report.html"
RECORDS, OWNER, LOCK, LOCK_HOLDER = "records", "owner.json", "lock", "lock.holder"
RUNNING, FAILURE = "running", "failure.json"
STAGING, SPILL = ".parquet", f"{LEDGER}.tmp"
STORE_ENTRIES = frozenset(
    {LEDGER, f"{LEDGER}.wal", RESULTS, REPORT, RECORDS, STAGING, SPILL}
    | {OWNER, LOCK, LOCK_HOLDER, RUNNING, FAILURE}
)


def is_in_a_store(path: Path) -> bool:
    """Tells whether a file is one that a store wrote: this project's, another's or a backup."""
    is_record = path.parent.name == RECORDS and re.fullmatch(r"[0-9a-f]{32}\.parquet", path.name)
    ledger = (path.parent if is_record else path).with_name(LEDGER)
    return bool(is_record or path.name in STORE_ENTRIES) and ledger.exists()


def own_store(config: Path) -> Path:
    """Returns NAME-store for NAME.toml: a store that no neighbouring config would use."""
    return config.with_name(f"{config.stem}-store")


def default_store(config: Path | None) -> Path:
    """Returns `agreement-store`, unless the config has its own store or another has that one."""
    config = config or DEFAULT_CONFIG
    usual = config.parent / DEFAULT_STORE
    has_its_own = config.is_file() and (own_store(config).is_dir() or other_owner(usual, config))
    return own_store(config) if has_its_own else usual


def owner_paths(store: Path) -> list[Path]:
    """Returns where the store's config is if it moved along with the store, and if it did not."""
    try:
        paths = json.loads((store / OWNER).read_bytes())["config"]
        return [Path(os.path.normpath(store.resolve() / path)) for path in paths]
    except (OSError, ValueError, KeyError, TypeError):  # no run has recorded one
        return []


def is_owner(store: Path, config: Path) -> bool:
    return any(path.is_file() and path.samefile(config) for path in owner_paths(store))


def other_owner(store: Path, config: Path) -> Path | None:
    """Returns the config that the store belongs to, if that still exists and is not this one."""
    if not config.is_file() or is_owner(store, config):
        return None
    return next(filter(Path.is_file, owner_paths(store)), None)


def refuse_other_owner(store: Path, config: Path) -> None:
    if (owner := other_owner(store, config)) is None:
        return
    remedy = "Give this config another --store"
    if store.resolve() == (config.parent / DEFAULT_STORE).resolve() != own_store(owner):
        remedy += f", or rename that store to {own_store(owner)}, where its config will find it"
    raise StoreError(
        f"The store {store} belongs to {owner}, and two configs never share one. {remedy}. "
        f"If {config} replaces {owner.name}, delete or rename the old file."
    )


def record_owner(store: Path, config: Path) -> None:
    """Notes the config's path from the store, its real path, and the path that it was given by."""
    real = config.parent.resolve() / config.name
    given = config if ".." not in config.parts else real  # a link may be repointed at each release
    if owner_paths(store) != [real, real, given]:
        with replacing(store / OWNER, like=store / RESULTS) as draft:
            paths = [os.path.relpath(real, store), str(real), str(given)]
            draft.write_text(json.dumps({"config": paths}), encoding="utf-8")
