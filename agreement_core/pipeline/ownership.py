"""Keeps a store to the one project that it belongs to, wherever a command is typed."""

import os
from pathlib import Path

from agreement_core.config import Config, Project
from agreement_core.errors import ConfigError, StoreError
from agreement_core.store.ledger import Ledger
from agreement_core.store.published import PastRun, latest_run
from agreement_core.support import paths

_ANCHOR = "anchor"  # the project's folder, relative to the store


def claim(project: Project, ledger: Ledger) -> Project:
    """Refuses a run on another project's store. Returns the project, with the store's folder."""
    latest, config = latest_run(ledger), project.config_path
    if config is None:
        # A job that starts in the wrong folder must not publish the store under the defaults.
        if latest and latest.config != Config():
            raise ConfigError(
                f"There is no agreement.toml here, but the store {project.store} has run with "
                "one. Name it with --config."
            )
        return _in_stored_folder(project, ledger)
    if latest and not paths.is_owner(project.store, config):
        paths.refuse_other_owner(project.store, config)
        refuse_stranger(project, latest.config)
    return project


def refuse_stranger(project: Project, earlier: Config) -> None:
    """Refuses a config that does not look like the one which the store last ran with."""
    if not _is_same_project(project.config, earlier):
        raise StoreError(
            f"The store {project.store} holds the project '{earlier.project}', and "
            f"{project.config_path} looks like another. Give that config its own --store. If it "
            "is the same project, keep its old `project` and a source's `path` for one run."
        )


def record_owner(project: Project, ledger: Ledger) -> None:
    """Notes whose store this is. Call it once a run has been accepted."""
    ledger.set_meta(_ANCHOR, os.path.relpath(project.folder, project.store))
    if project.config_path:
        paths.record_owner(project.store, project.config_path)


def is_own(project: Project, past: PastRun) -> bool:
    """Tells whether the config that a command found is that of the store which it was given."""
    if (config := project.config_path) is None or paths.other_owner(project.store, config):
        return False
    return paths.is_owner(project.store, config) or project.config.project == past.config.project


def as_in_run(project: Project, ledger: Ledger, past: PastRun) -> Project:
    """Returns the project with that run's config, and with the folder that the store knows."""
    placed = project if is_own(project, past) else _in_stored_folder(project, ledger)
    return placed.model_copy(update={"config": past.config})


def _in_stored_folder(project: Project, ledger: Ledger) -> Project:
    if owner := next(filter(Path.is_file, paths.owner_paths(project.store)), None):
        return project.model_copy(update={"folder": owner.parent.resolve()})
    if anchor := ledger.meta(_ANCHOR):
        return project.model_copy(update={"folder": (project.store / anchor).resolve()})
    return project


def _is_same_project(config: Config, earlier: Config) -> bool:
    """Tells a config that was moved or renamed from a stranger, once the old file is gone."""
    if not earlier.sources:  # files were only named, so this is the project's first real config
        return earlier.project in (config.project, Config().project)
    if earlier.project != Config().project:
        return config.project == earlier.project
    return bool({s.path for s in config.sources} & {s.path for s in earlier.sources})
