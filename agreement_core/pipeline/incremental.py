"""The incremental algorithm: a night recounts only the cases that it touched.

Counts add, so a changed case is dealt with by subtracting the counts of its stored units, aligning
its labels again, and adding the new counts. A first run is a night that touches every case.
"""

import datetime as dt
import uuid
from dataclasses import dataclass, replace

import polars as pl

from agreement_core.checks.strays import find_strays, questions_with_sets
from agreement_core.config import Config
from agreement_core.engine.align.roster import Roster
from agreement_core.engine.align.scopes import Scope
from agreement_core.engine.align.slices import Slicer, grouping_names, needed, slice_columns
from agreement_core.engine.align.units import Aligned, align
from agreement_core.engine.count import Part, count
from agreement_core.engine.count_raters import count_raters
from agreement_core.engine.marks.panels import Comparers
from agreement_core.store import cases
from agreement_core.store.alignment import AlignmentState
from agreement_core.store.attributes import attribute_columns, load_attributes
from agreement_core.store.copied_calls import mark_copies
from agreement_core.store.counts import CountWriter
from agreement_core.store.fingerprints import Fingerprint, Fingerprints, Stale, digest
from agreement_core.store.ledger import Ledger
from agreement_core.store.rater_counts import load_given_groups
from agreement_core.store.set_aside import label_uses, multilabel_questions, touch_strays
from agreement_core.store.votes import reviewed_work, touch_work
from agreement_core.support.progress import Progress
from agreement_core.support.text import counted
from agreement_core.support.threads import one_ahead

_STAGE, _ALL_CASES = "align", "all"


@dataclass(frozen=True)
class Recount:
    """What realigning did to the counts."""

    state: AlignmentState
    restart: Stale | None  # why every case was aligned from nothing, if it was
    n_cases: int
    earlier_versions: dict[Scope, str]  # of the counts that were built on
    days: dict[Scope, set[dt.date]]  # on which the counts changed
    earlier_counts_versions: dict[Scope, str]

    def __str__(self) -> str:
        why = f"all of them: {self.restart}" if self.restart else "those whose rows changed"
        return f"Aligned and counted {counted(self.n_cases, 'case')} ({why})."


def discard_alignment(ledger: Ledger) -> None:
    """Makes the next `realign` start from nothing."""
    Fingerprints(ledger, _STAGE).save([])


def realign(
    ledger: Ledger, config: Config, cutoff: dt.date, run_id: int, progress: Progress
) -> Recount:
    """Replaces the units and counts of the touched cases. They stay listed as touched."""
    state, earlier = AlignmentState.survey(ledger, config, cutoff), AlignmentState.stored(ledger)
    uses, multilabel = label_uses(ledger, config, cutoff), multilabel_questions(ledger)
    state.strays = find_strays(uses, ledger.dictionary, config, multilabel)
    state.with_sets = questions_with_sets(
        state.scopes, uses, state.strays, ledger.dictionary, multilabel
    )
    restart, writer, versions = _why_restart(ledger, config, state), CountWriter(ledger), {}
    if restart or earlier is None:
        cases.create_tables(ledger, slice_columns(config))
        cases.touch_all(ledger)
    else:
        versions = earlier.versions
        touch_strays(ledger, earlier.strays, state.strays)
        touch_work(ledger, set(earlier.excluded) ^ set(state.excluded))
        cases.touch_between(ledger, earlier.cutoff, cutoff)
        for stored in cases.load_touched(ledger):
            writer.add(_counts(stored, earlier, Comparers(ledger.dictionary, config)), sign=-1)
        cases.drop_touched(ledger)
    n_cases = align_touched(ledger, config, state, run_id, progress, writer, bool(restart))
    days = writer.merge()

    before = earlier.counts_versions if earlier and not restart else {}
    for each in state.states:
        is_still = each.scope in versions and each.scope not in days
        each.version = versions[each.scope] if is_still else uuid.uuid4().hex
        is_same = each.scope in before and each.scope not in writer.changed
        each.counts_version = before[each.scope] if is_same else each.version
    state.save(ledger)
    ledger.save_dictionary()
    return Recount(state, restart, n_cases, versions, days, before)


def align_touched(
    ledger: Ledger,
    config: Config,
    state: AlignmentState,
    run_id: int,
    progress: Progress,
    writer: CountWriter | None = None,
    are_all: bool = False,
) -> int:
    """Aligns and stores the touched cases, and gives `writer` their counts. Returns how many."""
    labels = cases.TouchedLabels(ledger, state.cutoff, are_all, left_out=state.free_text)
    slicer = Slicer(config, state.types, list(attribute_columns(ledger)))
    names, dictionary = (
        needed(config, list(slicer.known), grouping_names(config)),
        ledger.dictionary,
    )
    roster = Roster.of(config, dictionary, reviewed_work(ledger))
    scales, comparers, sizes = state.scales(config, dictionary), Comparers(dictionary, config), []

    def load(bounds: cases.CaseRange) -> tuple[pl.DataFrame, pl.DataFrame, Roster]:
        rows = mark_copies(ledger, labels.load(bounds))
        cutoff, column = state.cutoff, config.rater_group
        numbers = rows["case_no"].unique().to_frame()
        sizes.append(numbers.height)
        groups = load_given_groups(ledger, numbers, column, cutoff) if column else None
        attributes = load_attributes(ledger, numbers, names, cutoff)
        return rows, attributes, replace(roster, given_groups=groups)

    def work(loaded: tuple[pl.DataFrame, pl.DataFrame, Roster]) -> tuple[Aligned, list[Part]]:
        rows, attributes, raters = loaded
        aligned = align(rows, state.scopes, dictionary, state.strays, raters, scales, comparers)
        aligned = replace(aligned, units=slicer.add_slices(aligned.units, attributes, dictionary))
        return aligned, _counts(aligned, state, comparers) if writer else []

    with cases.adding_cases(ledger, run_id) as add:
        for aligned, parts in one_ahead(work, map(load, progress.track("Aligning", labels.ranges))):
            add(aligned)
            if writer:
                writer.add(parts, sign=1)
    return sum(sizes)


def _counts(aligned: Aligned, state: AlignmentState, comparers: Comparers) -> list[Part]:
    return [*count(aligned, state.crowded, state.unpaired, comparers), *count_raters(aligned)]


def _why_restart(ledger: Ledger, config: Config, state: AlignmentState) -> Stale | None:
    """Returns why cases that nothing touched might come out differently now, if they might."""
    fingerprints = Fingerprints(ledger, _STAGE)
    settings = config.digest("slices", "cluster", "derive", "rater_group", "roles")
    settings += digest({name: rater.group for name, rater in config.raters.items() if rater.group})
    if len(ledger.dictionary.answers):  # marks must be taken out as they were counted
        settings += config.digest("questions")
    reason = fingerprints.renew(
        _ALL_CASES, Fingerprint(settings, digest(state.types, state.free_text))
    )
    older: dict[int, list[int]] = {}
    for each in state.states:
        rubrics = older.setdefault(each.scope[0], [])
        inputs = digest(
            each.is_crowded, each.is_unpaired, rubrics, each.scope[0] in state.with_sets
        )
        own = fingerprints.renew(each.scope, Fingerprint("", inputs))
        reason = reason or (None if own is Stale.NEW else own)  # a new scope's cases are touched
        rubrics.append(each.scope[1])
    fingerprints.save([_ALL_CASES, *state.scopes])
    return reason
