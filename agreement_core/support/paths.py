"""Where a project's store is, when nobody names it. Reading results needs no more of the config."""

from pathlib import Path

DEFAULT_STORE = "agreement-store"
LEDGER, RESULTS, REPORT = "ledger.duckdb", "results.duckdb", "report.html"


def own_store(config: Path) -> Path:
    """NAME.toml gets NAME-store in a folder of projects, so that neighbours never share one."""
    return config.with_name(f"{config.stem}-store")


def default_store(config: Path | None) -> Path:
    """The config's own, if it has run as one of many projects."""
    if config is None:
        return Path(DEFAULT_STORE)
    is_one_of_many = config.is_file() and own_store(config).is_dir()
    return own_store(config) if is_one_of_many else config.parent / DEFAULT_STORE
