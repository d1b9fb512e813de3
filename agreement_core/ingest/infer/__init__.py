"""Drafts a first config from the files, for `agreement init`, or says why it cannot.

`tables` reads each file, and `groups` sorts them by shape. For each group, `exports`, `long`,
`wide` and `votes` propose candidate layouts, from what `names`, `columns`, `ids` and `answers` say
of the columns. `evidence` maps each candidate as a run would and weighs the labels, and `choice`
keeps the one that fits.
`partners` then matches files of one rater each, `questions` guesses scales, `paths` chooses the
patterns, `draft` writes the TOML, and `summary` says what was concluded.
"""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from agreement_core.config import CaseFile, Config, Source
from agreement_core.config.loading import parse_config
from agreement_core.errors import NoInputError, RefusedFileError, UsageError
from agreement_core.ingest.infer.candidate import Candidate, Hints, Layout, listed
from agreement_core.ingest.infer.choice import Choice, choose
from agreement_core.ingest.infer.columns import Profile
from agreement_core.ingest.infer.draft import Setting, Settings, Table, render
from agreement_core.ingest.infer.evidence import Trial, given_labels, map_files, unshared_labels
from agreement_core.ingest.infer.groups import Group, group_files
from agreement_core.ingest.infer.names import is_models_file, is_named, roles_by_name
from agreement_core.ingest.infer.partners import holds_attributes, pair_up
from agreement_core.ingest.infer.paths import path_settings
from agreement_core.ingest.infer.questions import guess_questions
from agreement_core.ingest.infer.summary import summarise
from agreement_core.ingest.mapping import Mapped
from agreement_core.ingest.readers.header import field_named
from agreement_core.model.labels import ATTRIBUTE_KEYS
from agreement_core.support.text import as_text

__all__ = ["Draft", "Hints", "Layout", "guess_config"]

_MOST_ROWS = 3  # rejected rows listed for each file
_MOST_SLICES = 5
_MOST_VALUES = 30
_FEWEST_CASES_A_VALUE = 5
# What the value of each key rests on, for the comment beside it.
_GUESSES = {
    "format": "by its shape",
    "columns": "by their names and values",
    "raters": "one column each, with the same labels",
    "questions": "these hold raters' answers",
    "date_format": "no date shows the order of day, month and year; check it",
    "header_rows": "by what the first rows hold",
    "label_columns": "by their names, and their having the same labels",
    "tick_columns": "each row ticks exactly one of them",
    "count_columns": "each holds a number of votes",
    "collect": "a rater's rows on a case are one set",
}


@dataclass(frozen=True)
class Draft:
    """A guessed config."""

    toml: str
    summary: list[str]  # what it makes of the files
    warnings: list[str]  # the rows that a run with it would reject, and what it would point out


def guess_config(files: Sequence[Path], folder: Path, reading: Settings, hints: Hints) -> Draft:
    """Drafts a config to be saved in `folder`. `reading` has keys such as `encoding`.

    Raises NoInputError, which lists the choices, unless exactly one layout fits each file.
    """
    groups = group_files(files, reading)
    choices = [choose(group, hints, is_alone=len(groups) == 1) for group in groups]
    if hints.columns and not any(choice.hints.columns for choice in choices):
        raise UsageError(f"No file has the columns {listed(hints.columns)}. Check their names.")
    pair_up(choices)
    kept = [(choice.group, choice.kept) for choice in choices if choice.kept]
    sources = [(group, trial.candidate) for group, trial in kept]
    cases = [(c.group, _attributes(c, bool(kept))) for c in choices if not c.kept]
    tried = [result for _, trial in kept for result in trial.mapped]
    if len(kept) > 1 and not hints.is_decisive:
        for doubt in unshared_labels(given_labels(tried)):
            raise NoInputError(
                f"The files do not fit together: {doubt}. No config was written. Run `init` on "
                "each alone to see what it holds, and join the labels with `recode`."
            )

    # Questions are guessed from labels that no rubric has touched; slices from those that count.
    one_hot = [
        m for _, t in kept if any("tick_columns" in p for p in t.candidate.parts) for m in t.mapped
    ]
    tables = _entries(sources, cases, folder) + _roles(kept) + guess_questions(tried, one_hot)
    config = parse_config(tomllib.loads(render(tables)), place="The draft, which was not written")
    mapped, warnings = _rehearse(sources, cases, config)
    if warnings and not any(result.labels["label"].count() for result in mapped):
        raise NoInputError(
            "\n".join([*warnings, "Nothing can be scored, so no config was written."])
        )
    project = Setting("project", as_text(folder.resolve().name) or "agreement")
    toml = render([Table(None, [project, *_guess_slices(mapped)]), *tables])
    return Draft(toml, summarise([*sources, *cases], mapped, config), warnings)


def _attributes(choice: Choice, are_labels_elsewhere: bool) -> Candidate:
    """Returns the `[[cases]]` entry for files that no layout fits, or asks what they hold."""
    if are_labels_elsewhere and (found := holds_attributes(choice)):
        return found
    raise choice.question()


def _entries(
    sources: list[tuple[Group, Candidate]], cases: list[tuple[Group, Candidate]], folder: Path
) -> list[Table]:
    """Returns the `[[sources]]` and `[[cases]]` entries. Files that are read alike share one."""
    merged: dict[str, tuple[str, Candidate, list[Path]]] = {}
    for heading, read in (("[[sources]]", sources), ("[[cases]]", cases)):
        for group, found in read:
            path = group.paths[0]
            entries = [sorted(_needed(entry).items()) for entry in found.entries]
            key = str((heading, entries, path.suffix, len(path.parts)))
            merged.setdefault(key, (heading, found, []))[2].extend(group.paths)
    places = path_settings([paths for _, _, paths in merged.values()], folder)
    return [
        Table(
            heading, [Setting(k, v, _GUESSES.get(k)) for k, v in (place | _needed(entry)).items()]
        )
        for (heading, found, _), each in zip(merged.values(), places, strict=True)
        for place in each
        for entry in found.entries
    ]


def _needed(entry: Settings) -> Settings:
    """Leaves out of an entry the columns that already have their field's name."""
    columns = entry["columns"]
    assert isinstance(columns, dict)
    renamed = {key: name for key, name in columns.items() if field_named(str(name)) != key}
    return {key: value for key, value in (entry | {"columns": renamed}).items() if value != {}}


def _roles(kept: list[tuple[Group, Trial]]) -> list[Table]:
    """Returns `[roles]`: raters with a model's or a reference's name, or only in such a file."""
    by_file: dict[str, set[str | None]] = {}
    for group, trial in kept:
        paths = group.sample * len(trial.candidate.parts)
        for path, result in zip(paths, trial.mapped, strict=True):
            people = result.labels.filter(role="independent")["rater"].drop_nulls()
            has_reasoning = bool(group.view.profile.named("reasoning"))
            is_models = is_models_file(path, has_reasoning) and not is_named(path.stem, "people")
            role = trial.candidate.role or ("model" if is_models else None)
            for rater in people.unique(maintain_order=True):
                by_file.setdefault(rater, set()).add(role)
    roles = {rater: role for rater, (role, *others) in by_file.items() if role and not others}
    if len(roles) == len(by_file) and not any(trial.candidate.role for _, trial in kept):
        roles = {}  # with no other files, `llm_outputs.csv` says what was judged, not by whom
    roles |= roles_by_name(list(by_file))
    settings = [
        Setting(role, [rater for rater in by_file if roles.get(rater) == role], "by their names")
        for role in sorted(set(roles.values()))
    ]
    return [Table("[roles]", settings)] if settings else []


def _rehearse(
    sources: list[tuple[Group, Candidate]], cases: list[tuple[Group, Candidate]], config: Config
) -> tuple[list[Mapped], list[str]]:
    """Maps every sampled file under the draft. Returns the results and the warnings.

    Raises NoInputError if a run would refuse a file.
    """
    mapped, warnings = [], []
    for kind, read in ((Source, sources), (CaseFile, cases)):
        for group, entry in ((group, entry) for group, found in read for entry in found.entries):
            source, title = kind.model_validate({"path": "", **entry}), group.title
            try:
                for path, result in map_files(group, source, config):
                    title = as_text(path.name)
                    if result.refusal:
                        raise RefusedFileError(result.refusal)
                    rows = [
                        f"Row {n}: {why}." for n, why in result.rejected.head(_MOST_ROWS).rows()
                    ]
                    remarks = [*group.records(path, source).notes, *result.notes, *rows]
                    warnings += [f"{title}: {remark}" for remark in remarks]
                    mapped.append(result)
            except RefusedFileError as error:
                raise NoInputError(f"{title}: {error} No config was written.") from None
    return mapped, list(dict.fromkeys(warnings))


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
        and not (is_named(name, "remark", "label", "reference") or profile.is_personal(name))
        and not profile.varies_within("case_id", name)
    ]
    why = "attributes of the case with few values"
    return [Setting("slices", slices[:_MOST_SLICES], why)] if slices else []
