"""Replaces raters' names by pseudonyms throughout a store. Their labels and all numbers stay."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from agreement_core.config import Config, Project
from agreement_core.config.raters import published_names
from agreement_core.config.renaming import ALIAS, PSEUDONYM
from agreement_core.engine.dictionary import RATER
from agreement_core.errors import UsageError, nearest
from agreement_core.ingest.mapper import Mapper
from agreement_core.ingest.rename import renamed_records
from agreement_core.ingest.sources import recalled
from agreement_core.model.records import RESERVED, is_anonymous
from agreement_core.pipeline.replay import remap_as_in_run
from agreement_core.reviews.queue import Queue
from agreement_core.reviews.review import Subject
from agreement_core.store import renaming
from agreement_core.store.catalog import Catalog
from agreement_core.store.erasure import PLACEHOLDERS
from agreement_core.store.fingerprints import Fingerprints
from agreement_core.store.forgotten import Forgotten, note_renaming
from agreement_core.store.ledger import Ledger
from agreement_core.store.published import PastRun, latest_run, past_configs
from agreement_core.support.normalize import fold
from agreement_core.support.progress import Progress
from agreement_core.support.pseudonyms import Pseudonyms
from agreement_core.support.text import counted, listed


@dataclass(frozen=True)
class Renamed:
    latest: PastRun  # with pseudonyms in its config
    pseudonyms: list[str]  # of the raters that the store knew
    warnings: list[str]


def forget_raters(
    ledger: Ledger, project: Project, latest: PastRun, raters: Collection[str], progress: Progress
) -> Renamed:
    """Raises UsageError if a name is so much part of the labels that they would change."""
    if not raters:
        return Renamed(latest, [], [])
    if unfit := [
        n for n in raters if fold(n) in PLACEHOLDERS or n.startswith(PSEUDONYM) or is_anonymous(n)
    ]:
        raise UsageError(f"{listed(unfit)} is no person's name. The table `labels` has the names.")
    remap_as_in_run(ledger, project, latest, progress).finish()
    before = renaming.digest_of_labels(ledger)
    known = {key: name for kind, key, name in ledger.dictionary.rows if kind == RATER}
    was_forgotten = Forgotten(ledger).raters.of
    unknown = [name for name in raters if fold(name) not in known and not was_forgotten(name)]
    plain = _bar(ledger, raters, latest.config)
    names = Forgotten(ledger).raters
    unknown = [name for name in unknown if ALIAS not in names.as_name(name)]

    renaming.rename_raters(ledger, names)
    note_renaming(ledger, latest.run_id)
    for stage in ("score", "trend", "raters"):  # a pair may now be the other way round
        Fingerprints(ledger, stage).outdate()
    _rename_in_reviews(Queue(ledger), names)
    n_cells = _rename_in_records(ledger, project, names, plain)
    renamed = latest_run(ledger)
    assert renamed is not None
    remap_as_in_run(ledger, project, renamed, progress, full=True).finish()
    if renaming.digest_of_labels(ledger) != before:
        raise UsageError(
            f"Nothing was forgotten, because replacing {listed(raters)} would change other labels "
            "or leave some under that name. That happens where `query` or `set` builds the name "
            "from parts. Forget each part that the files hold, or their files with --file."
        )

    warnings = [
        f"The store has no rater '{name}', and will rename one that arrives. "
        + nearest(name, list(known.values()), only_typos=True)
        for name in unknown
    ]
    warnings += _left_behind(renamed.config, names, n_cells)
    found = {names.as_name(name).partition(ALIAS)[0] for name in raters if name not in unknown}
    return Renamed(renamed, sorted(found), warnings)


def _bar(ledger: Ledger, raters: Collection[str], config: Config) -> set[str]:
    """Gives a pseudonym to each name that any config has given these raters. Returns the names."""
    forgotten, plain = Forgotten(ledger), set(raters)
    for each in past_configs(ledger):
        owners = published_names(each.raters)
        for owner in {owners[fold(name)] for name in raters if fold(name) in owners}:
            plain |= {owner, *each.raters[owner].aliases}
    owners = published_names(config.raters)
    people: dict[str, list[str]] = {}
    for name in sorted(plain):
        owner = owners.get(fold(name), name)
        people.setdefault(fold(owner), [owner]).append(name)
    for names in people.values():
        forgotten.add_rater(names)
    return plain


def _rename_in_reviews(queue: Queue, names: Pseudonyms) -> None:
    def renamed(subject: Subject) -> Subject:
        edit = names.in_cell if subject.kind == "slice" else names.as_name
        return subject if subject.kind == "class" else replace(subject, name=edit(subject.name))

    for review in queue.reviews:
        review.subject, review.within = renamed(review.subject), renamed(review.within)
        review.partners = list(map(names.as_name, review.partners))
        review.situation = review.situation and names.in_prose(review.situation)
        review.predicate = review.predicate and names.in_prose(review.predicate)
    queue.save()


def _rename_in_records(
    ledger: Ledger, project: Project, names: Pseudonyms, plain: Collection[str]
) -> int:
    """Returns how many distinct cells still hold a name, as a case's id or a label may."""
    catalog, latest, n_left = Catalog(ledger), latest_run(ledger), 0
    assert latest is not None
    project = project.model_copy(update={"config": latest.config})
    mappers: dict[int, dict[str, Mapper]] = {}
    for file in catalog.files:
        for holding in catalog.holdings[file.file_id]:
            ways = mappers.setdefault(holding.batch_id, {})
            ways.setdefault(holding.sources, Mapper.of(project, file, recalled(holding.sources)))
    spellings = [name.lower() for name in plain]
    for batch_id, ways in mappers.items():
        records = stored = catalog.records(batch_id)
        for mapper in ways.values():
            records = renamed_records(records, mapper, names, plain)
        if not records.frame.equals(stored.frame):
            catalog.batches[batch_id].name = ledger.records.save(records.frame)
        for column in records.frame.drop(RESERVED, strict=False):
            cells = column.filter(column.str.to_lowercase().str.contains_any(spellings)).unique()
            n_left += sum(names.in_data(cell) != cell for cell in cells)
    catalog.save()
    return n_left


def _left_behind(config: Config, names: Pseudonyms, n_cells: int) -> Iterator[str]:
    """Yields a warning for each place where the name could not be replaced."""
    if n_cells:
        yield (
            f"The name is still part of {counted(n_cells, 'case id or answer')}, which cannot "
            "change. Erase those cases with --case."
        )
    if names.in_data(text := config.public_json()) != text:
        yield (
            "The config still has the name where it says how to read a file, such as in `sheet`, "
            "and each run records its config. Rename it there and in the file."
        )
