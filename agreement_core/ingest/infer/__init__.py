"""Guesses a first config from the files, for `agreement init`.

`groups` sorts the files by shape, `sources` guesses each group's entry, `partners` matches groups
that answer the same questions, `questions` guesses scales, and `draft` writes the TOML.
"""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from agreement_core.config import Config, FileSet
from agreement_core.errors import NoInputError, RefusedFileError
from agreement_core.ingest.infer.columns import Profile, is_named
from agreement_core.ingest.infer.draft import Setting, Table, render
from agreement_core.ingest.infer.groups import Group, group_files
from agreement_core.ingest.infer.partners import pair_up
from agreement_core.ingest.infer.questions import guess_questions
from agreement_core.ingest.infer.sources import Guessed, guess_source
from agreement_core.ingest.mapping import Mapped, to_labels
from agreement_core.model.labels import ATTRIBUTE_KEYS

__all__ = ["Draft", "guess_config"]

_MOST_ROWS = 3  # rejected rows listed for each file
_MOST_SLICES = 5
_MOST_VALUES = 30
_FEWEST_CASES_A_VALUE = 5


@dataclass(frozen=True)
class Draft:
    """The text of a guessed config."""

    toml: str
    warnings: list[str]  # what a run with it would refuse, reject or point out


def guess_config(files: Sequence[Path], folder: Path, reading: FileSet) -> Draft:
    """Drafts a config to be saved in `folder`. `reading` gives the encoding and the sheet."""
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
        None, [Setting("project", folder.resolve().name or "agreement"), *_guess_slices(mapped)]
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
    """Maps every sampled file under a draft config. Returns the results and the warnings."""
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


def _guess_slices(mapped: list[Mapped]) -> list[Setting]:
    """Suggests as slices the attributes that have a few values, and one value per case."""
    if not mapped:
        return []
    case_attributes = pl.concat([result.case_attributes for result in mapped], how="diagonal")
    profile = Profile(
        case_attributes,
        [name for name in case_attributes.columns if name not in (*ATTRIBUTE_KEYS, "text")],
    )
    most = min(_MOST_VALUES, case_attributes["case_id"].n_unique() // _FEWEST_CASES_A_VALUE)
    slices = [
        name
        for name in profile.names
        if 2 <= case_attributes[name].drop_nulls().n_unique() <= most
        # Slicing by a count, or by what was worked out from the labels, shows nothing.
        and not (profile.is_numeric(name) or is_named(name, "derived"))
        and not is_named(name, "remark")
        and not profile.varies_within("case_id", name)
    ]
    why = "attributes of the case with few values"
    return [Setting("slices", slices[:_MOST_SLICES], why)] if slices else []
