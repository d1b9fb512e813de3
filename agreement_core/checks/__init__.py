"""Every note, blocker and refusal, as a pure function from evidence to `Note`s.

The three lists below say which checks run. `run`, `check` and `measure` all go through them, and
differ only in where they gather the evidence from.
"""

from collections.abc import Callable, Iterable

from agreement_core.checks import (
    answers,
    cases,
    cells,
    files,
    free_text,
    judges,
    opposites,
    raters,
    references,
    revisions,
    roster,
    same_person,
    sampling,
    texts,
    vocabulary,
)
from agreement_core.checks.evidence import FileEvidence, QuestionEvidence, RunEvidence
from agreement_core.model.notes import Note

# On the rows of one file, as it is mapped. Only these may refuse.
FILE_CHECKS: list[Callable[[FileEvidence], Iterable[Note]]] = [
    cells.absent_questions,
    cells.texts_as_questions,
    cells.free_text,
    cells.class_or_gap,
    cells.empty_lists,
    cells.thousands_or_decimals,
    cells.typos,
]

# On the counts of one question and rubric version. Their notes are carried over until those
# counts or the config change, so they may read nothing else.
QUESTION_CHECKS: list[Callable[[QuestionEvidence], Iterable[Note]]] = [
    answers.scores_as_classes,
    answers.scores_as_grades,
    answers.sets_as_classes,
    answers.rankings,
    answers.conflicts,
    answers.missing_codes,
    vocabulary.disjoint_labels,
    opposites.opposed_labels,
    opposites.opposed_marks,
    vocabulary.strange_references,
    vocabulary.strange_calls,
    revisions.harmful_revisions,
    references.unmatched_marks,
    raters.tiebreakers,
    raters.nameless_votes,
    raters.other_roles,
    roster.slices_of_raters,
    roster.unused_gold,
    sampling.nothing_compared,
    judges.unjudged_cases,
    judges.checked_by_verdict,
    judges.checked_by_slice,
    judges.merged_calls,
    sampling.unpaired_panels,
    sampling.selection,
    sampling.references_on_disputes,
    judges.untested_judges,
    answers.scale_notes,
]

# On everything else, anew each night.
RUN_CHECKS: list[Callable[[RunEvidence], Iterable[Note]]] = [
    same_person.two_names,
    raters.one_name_for_several,
    raters.mistyped_roles,
    roster.mistyped_exclusions,
    roster.future_exclusions,
    raters.stray_names,
    vocabulary.disjoint_deliveries,
    vocabulary.unknown_labels,
    free_text.unscored_questions,
    answers.ticked_rows,
    answers.unfinished_work,
    cases.ids_apart,
    cases.rounded_ids,
    cases.raters_apart,
    cases.versions_apart,
    cases.swapped_attributes,
    texts.other_texts,
    references.contradicting_references,
    references.unrelated_references,
    references.missed_gold,
    files.day_of_the_run,
    files.edited_files,
    files.left_out_files,
    files.file_notes,
    files.unmatched_sources,
    files.lingering_files,
    files.unread_words,
]


def check_file(evidence: FileEvidence) -> list[Note]:
    return [note for check in FILE_CHECKS for note in check(evidence)]


def check_question(evidence: QuestionEvidence) -> list[Note]:
    return [note for check in QUESTION_CHECKS for note in check(evidence)]


def check_run(evidence: RunEvidence) -> list[Note]:
    return [note for check in RUN_CHECKS for note in check(evidence)]
