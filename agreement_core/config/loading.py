"""Finds and parses `agreement.toml`, and reports all of its mistakes at once."""

import json
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from agreement_core.config.base import WrittenFloat
from agreement_core.config.project import Config, Project
from agreement_core.errors import ConfigError, nearest
from agreement_core.support.paths import DEFAULT_CONFIG, default_store


def load_project(config_path: Path | None = None, store: Path | None = None) -> Project:
    """Loads the named config, else `./agreement.toml`, else the defaults."""
    path = config_path or DEFAULT_CONFIG
    has_config = bool(config_path) or path.exists()
    return Project(
        config=read_config(path) if has_config else Config(),
        folder=path.parent.resolve(),
        store=(store or default_store(config_path)).resolve(),
        config_path=path.absolute() if has_config else None,
    )


def read_config(path: Path) -> Config:
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"), parse_float=WrittenFloat)
    except OSError as error:
        raise ConfigError(
            f"{path}: {error.strerror}. Name the config with --config, "
            "or write one with `agreement init FILE...`."
        ) from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, "
            "and a path with backslashes needs single ones."
        ) from error
    return parse_config(settings, place=str(path))


def stored_config(run_id: int, public_json: str) -> Config:
    """Parses the config that a run recorded."""
    return parse_config(json.loads(public_json), f"The config of run {run_id}")


def parse_config(settings: dict[str, Any], place: str) -> Config:
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        mistakes = "".join(f"\n  {_describe(detail)}" for detail in error.errors())
        raise ConfigError(f"{place} has mistakes:{mistakes}") from None


def _describe(detail: ErrorDetails) -> str:
    steps = [step for step in detail["loc"] if step != "[key]"]
    place = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in steps)
    cause = detail["msg"].removeprefix("Value error, ")
    if detail["type"] == "extra_forbidden" or "[key]" in detail["loc"]:
        cause = f"unknown key. {nearest(str(steps[-1]), _valid_keys(steps[:-1]))}"
    elif detail["type"] == "tuple_type" and isinstance(detail["input"], dict):
        cause = f"should be a list of tables. Write its header as [[{place[1:]}]]."
    return f"{place[1:]}: {cause}" if place else cause


def _valid_keys(steps: Sequence[str | int]) -> list[str]:
    """Returns the keys that are allowed at the end of a path through the config."""
    annotation: Any = Config
    for step in steps:
        if section := _fields(annotation):
            annotation = section[str(step)]
        else:
            annotation = get_args(annotation)[-1 if get_origin(annotation) is dict else 0]
    return list(_keys_of(annotation))


def _keys_of(annotation: Any) -> Iterator[str]:
    if get_origin(annotation) is Literal:
        yield from get_args(annotation)
    yield from _fields(annotation)
    for part in get_args(annotation):
        yield from _keys_of(part)


def _fields(annotation: Any) -> dict[str, Any]:
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return {}
    return {
        field.alias or name: field.annotation for name, field in annotation.model_fields.items()
    }
