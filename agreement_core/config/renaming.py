"""Puts pseudonyms in place of forgotten raters' names in a config, which keeps its meaning."""

from collections.abc import Callable
from typing import Any

from agreement_core.config.project import Config
from agreement_core.config.raters import Roles
from agreement_core.support.pseudonyms import Pseudonyms

PSEUDONYM = "forgotten_rater_"  # and a number; this fits in a path and in SQL
ALIAS = "_alias_"  # and a number, after the pseudonym of the rater whose alias it was


def in_settings(value: Any, names: Pseudonyms, key: str = "") -> Any:
    """Edits a config or a source as JSON. Keys that say how to read a file stay as they are."""
    if key in ("questions", "derive", "columns"):  # these hold the user's own words
        return value
    if isinstance(value, dict):
        rename = names.as_name if key == "raters" else str
        return {rename(name): in_settings(part, names, name) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [in_settings(part, names, key) for part in value]
    edits: dict[str, Callable[[str], str]] = {
        **dict.fromkeys(["raters", "rater", "aliases", *Roles.model_fields], names.as_name),
        **dict.fromkeys(["path", "exclude"], names.in_path),
        **dict.fromkeys(["sample", "reason", "accept"], names.in_prose),
        "query": names.in_data,
        "group": names.in_cell,
    }
    return edits[key](value) if key in edits and isinstance(value, str) else value


def with_pseudonyms(config: Config, names: Pseudonyms) -> Config:
    """Also keeps a forgotten rater's aliases together, after their section has left the config."""
    settings = in_settings(config.model_dump(mode="json", exclude_defaults=True), names)
    for alias in sorted(name for name in names.by_digest.values() if ALIAS in name):
        rater = settings.setdefault("raters", {}).setdefault(alias.partition(ALIAS)[0], {})
        rater["aliases"] = list(dict.fromkeys([*rater.get("aliases", ()), alias]))
    return Config.model_validate(settings)
