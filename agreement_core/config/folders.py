"""The projects in a folder."""

from pathlib import Path

from agreement_core.errors import UsageError
from agreement_core.support.paths import DEFAULT_CONFIG, own_store

_OF_OTHER_TOOLS = {"pyproject.toml", "prefect.toml", "ruff.toml", "uv.toml"}


def projects_in(folder: Path) -> dict[Path, Path]:
    """Returns each config in a folder of projects, with its store."""
    folder = folder.resolve()
    configs = [
        config
        for config in sorted([*folder.glob("*.toml"), *folder.glob(f"*/{DEFAULT_CONFIG}")])
        if config.name not in _OF_OTHER_TOOLS
        and not config.relative_to(folder).parts[0].startswith(".")
    ]
    if not configs:
        raise UsageError(
            f"{folder} holds no project. Name a folder of NAME.toml files, "
            f"or of folders that each have an {DEFAULT_CONFIG}."
        )
    return {config: own_store(config) for config in configs}
