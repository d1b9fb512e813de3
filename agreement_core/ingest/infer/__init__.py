"""A first config, guessed from what the files hold."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agreement_core.config import Config, FileSet
from agreement_core.errors import NoInputError, RefusedFileError
from agreement_core.ingest.infer.draft import Setting, Table, render
from agreement_core.ingest.infer.groups import Group, group_files
from agreement_core.ingest.infer.partners import pair_up
from agreement_core.ingest.infer.questions import guess_questions
from agreement_core.ingest.infer.slices import guess_slices
from agreement_core.ingest.infer.sources import Guessed, guess_source
from agreement_core.ingest.mapping import Mapped, to_labels

__all__ = ["Draft", "guess_config"]

_MOST_ROWS = 3  # of each file


@dataclass(frozen=True)
class Draft:
    toml: str
    warnings: list[str]  # what a run with it would refuse, reject or point out


def guess_config(files: Sequence[Path], folder: Path, reading: FileSet) -> Draft:
    """`folder` is where the config will be; `reading` has the encoding and the sheet."""
    guesses = [guess_source(group) for group in group_files(files, folder, reading)]
    pair_up(guesses)
    if not any(guess.has_labels for guess in guesses):
        raise NoInputError(
            f"{files[0]}: no columns look like raters and their labels. Give the files of every "
            "rater together, or write the config by hand with `columns` or `raters`."
        )
    tables = [guess.table for guess in guesses] + _roles(guesses)
    # Questions are guessed from labels that no rubric has touched; slices from those that count.
    tables += guess_questions(_map_all(guesses, _parse(tables))[0])
    mapped, warnings = _map_all(guesses, _parse(tables))
    top = Table(
        None, [Setting("project", folder.resolve().name or "agreement"), *guess_slices(mapped)]
    )
    return Draft(render([top, *tables]), warnings)


def _parse(tables: list[Table]) -> Config:
    return Config.model_validate(tomllib.loads(render(tables)))


def _roles(guesses: list[Guessed]) -> list[Table]:
    roles = {rater: role for guess in guesses for rater, role in guess.roles.items()}
    settings = [
        Setting(role, [rater for rater in roles if roles[rater] == role], "by their names")
        for role in sorted(set(roles.values()))
    ]
    return [Table("[roles]", settings)] if settings else []


def _map_all(guesses: list[Guessed], config: Config) -> tuple[list[Mapped], list[str]]:
    groups: list[Group] = [g.group for g in sorted(guesses, key=lambda g: not g.has_labels)]
    sources: list[FileSet] = [*config.sources, *config.cases]
    mapped, warnings = [], []
    for group, source in zip(groups, sources, strict=True):
        for path, records in group.files.items():
            try:
                mapped.append(result := to_labels(records, source, config, path))
                remarks = [result.refusal, *records.notes, *result.notes]
                remarks += [
                    f"Row {n}: {why}." for n, why in result.rejected.head(_MOST_ROWS).rows()
                ]
            except RefusedFileError as error:
                remarks = [str(error)]
            warnings += [f"{path.name}: {remark}" for remark in remarks if remark]
    return mapped, warnings
