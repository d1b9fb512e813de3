"""Removes from the ledger's tables what erased records left there: ids, names and quotations.

Published numbers stay. A name that only erased rows had becomes "(forgotten N)" in all history.
"""

import json
import re
from collections.abc import Callable, Collection
from functools import reduce
from pathlib import PurePath
from typing import Any

import polars as pl

from agreement_core.engine.answers import FIRST_ANSWER
from agreement_core.engine.dictionary import GROUP, QUESTION, RATER, RUBRIC, VERSION
from agreement_core.model.scales import SCALES
from agreement_core.store.attributes import held_values
from agreement_core.store.history import stored_tables
from agreement_core.store.ledger import Ledger
from agreement_core.support.normalize import MEMBER_SEPARATOR, displayed, fold
from agreement_core.support.text import mention_of

FORGOTTEN = "(forgotten)"
RATER_COLUMN = re.compile(r"rater(s|_[ab])?|model(_[ab])?|partner")
_NAME_COLUMN = re.compile(
    r"question|class(es)?|(label|group)_[ab]|slice_value|(rubric|case)_version|"
    + RATER_COLUMN.pattern
)
# The columns whose text may quote a cell or a path, and those that hold such text in JSON.
PROSE = {
    "known_files": ["refusal", "misfit", "notes", "reader_notes"],
    "holdings": ["fault"],
    "published.files": ["reason"],
    "published.scored_notes": ["note"],
    "published.rejected_rows": ["reason"],
    "published.review_events": ["note"],
    "published.reviews": ["description"],
}
_JSON = {
    "known_files": "sources",
    "holdings": "sources",
    "forgotten_under": "id_rule",
    "published.runs": "config",
}
PLACEHOLDERS = {"", "all", "(none)", "(mixed)", "(conflict)", "reference", "humans"}
_QUOTATION = re.compile(r"(?<=(?<!\w)').+?(?='(?!\w))")
_QUOTED_CHARACTERS = 40  # messages cut a cell short here


def terms_in_use(ledger: Ledger) -> set[int]:
    columns = {
        "labels": "question, case_version, rubric_version, rater, label",
        "withdrawn_labels": "question, case_version, rubric_version, rater, label",
        "case_attributes": "case_version",
        "label_history": "question, label",
        "total_coverage": "slice",
        "memberships": "rater_group",
        "total_sums": "label_a",
    }
    queries = (f"SELECT DISTINCT unnest([{names}]) FROM {t}" for t, names in columns.items())
    return {term for (term,) in ledger.rows(" UNION ".join(queries)) if term is not None}


def drop_label_history(ledger: Ledger, ids: Collection[str]) -> None:
    ledger.execute(
        """DELETE FROM label_history
        WHERE case_no IN (SELECT case_no FROM case_ids SEMI JOIN erased USING (case_id))""",
        erased=_texts("case_id", ids),
    )


def drop_cases(ledger: Ledger, ids: Collection[str]) -> None:
    """Drops those of `ids` that no record mentions any more. Call it after realigning."""
    ledger.execute(
        """CREATE TEMPORARY TABLE dropped AS
        SELECT case_no FROM case_ids SEMI JOIN erased USING (case_id)
        ANTI JOIN case_attributes USING (case_no)""",
        erased=_texts("case_id", ids),
    )
    ledger.execute("""
        DELETE FROM label_history WHERE from_run = to_run OR case_no IN (FROM dropped);
        DELETE FROM restatements
        WHERE case_no IN (FROM dropped) OR batch_id NOT IN (SELECT batch_id FROM batches);
        DELETE FROM case_ids WHERE case_no IN (FROM dropped);
        DROP TABLE dropped
    """)


def restate_files(ledger: Ledger, files: pl.DataFrame) -> None:
    """Corrects the rows of `files` that remain. No file is added, and no status changes."""
    ledger.execute("DELETE FROM published.files WHERE path NOT IN (SELECT path FROM n)", n=files)
    ledger.execute(
        """UPDATE published.files AS f
        SET n_rows = n.n_rows, reason = if(f.reason IS NULL, NULL, coalesce(n.reason, f.reason))
        FROM n WHERE f.path = n.path""",
        n=files,
    )


def erase_names(
    ledger: Ledger,
    were_used: set[int],
    cells: Collection[str],
    paths: Collection[str],
    declared: Collection[str],
) -> dict[str, str]:
    """Renames what only the erased rows named. Returns each old spelling with its new one.

    `were_used` are the terms in use before the erasure, and `cells` the text that was erased.
    A rater or a question is no part of a case, and goes only if it is named in one of `paths`.
    """
    dictionary, used = ledger.dictionary, terms_in_use(ledger)
    answers = {term for term in used if term >= FIRST_ANSWER}
    dictionary.answers.forget_all_but(answers)
    erased, in_paths = set(map(fold, cells)), fold(" ".join(paths))
    scores = _ordered_kinds(ledger)

    def is_suspect(term: int, kind: str, spelling: str) -> bool:
        if kind in (RATER, QUESTION):
            return bool(re.search(rf"(?<![^\W_]){re.escape(fold(spelling))}(?![^\W_])", in_paths))
        is_value = kind.startswith(("label:", "slice:")) and kind not in scores
        is_name = is_value or kind in (VERSION, RUBRIC, GROUP)
        return is_name and (term in were_used or fold(spelling) in erased)

    suspects = {
        term: spelling.split(MEMBER_SEPARATOR)
        for term, (kind, _, spelling) in enumerate(dictionary.rows)
        if term not in used and is_suspect(term, kind, spelling)
    }
    kept = [*PLACEHOLDERS, *declared, *(dictionary.spelling(term) for term in used - answers)]
    held = {fold(member) for spelling in kept for member in spelling.split(MEMBER_SEPARATOR)}
    names = {name for members in suspects.values() for name in members if fold(name) not in held}
    names -= held_values(ledger, names)

    first = int(ledger.meta("names_forgotten") or 0) + 1
    numbers = {key: n for n, key in enumerate(sorted(set(map(fold, names))), first)}
    ledger.set_meta("names_forgotten", str(first + len(numbers) - 1))
    renamed = {name: f"(forgotten {numbers[fold(name)]})" for name in names}
    for term, members in suspects.items():
        if not names.isdisjoint(members):
            new = MEMBER_SEPARATOR.join(renamed.get(member, member) for member in members)
            renamed[displayed(dictionary.spelling(term))] = displayed(new)
            dictionary.rename(term, new)
    _rename_in_results(ledger, renamed)
    return renamed


def erase_mentions(
    ledger: Ledger,
    renamed: Collection[str],
    ids: Collection[str],
    paths: Collection[str],
    cells: Collection[str],
) -> None:
    """Edits every stored message and config that mentions what was erased.

    The `ids` and `paths` that were named go wherever they stand. The `renamed` go from messages,
    and so does a quotation of an erased cell, unless it is also a name that is still in use.
    """
    in_prose = mention_of({*ids, *paths, *renamed})
    in_use = {fold(spelling) for _, _, spelling in ledger.dictionary.rows}
    quotations = {_as_quoted(cell) for cell in (*cells, *renamed) if fold(cell) not in in_use}

    def quotation(found: re.Match[str]) -> str:
        return FORGOTTEN if _as_quoted(found[0].removesuffix("…")) in quotations else found[0]

    def in_text(text: str) -> str:
        return in_prose.sub(FORGOTTEN, _QUOTATION.sub(quotation, text))

    for table, columns in PROSE.items():
        for column in columns:
            edit_column(ledger, table, column, in_text)

    _erase_from_configs(ledger, {*ids, *paths}, paths)


def _erase_from_configs(ledger: Ledger, named: Collection[str], paths: Collection[str]) -> None:
    """Edits the paths and quoted ids in stored configs, and nothing that changes their meaning."""
    literals = [f"'{name}'" for name in named if mention_of([name]).search(name)]

    def in_json(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {name: in_json(part, name) for name, part in value.items()}
        if isinstance(value, list):
            return [in_json(part, key) for part in value]
        if not isinstance(value, str):
            return value
        if key in ("path", "exclude") and (value in paths or PurePath(value).name in paths):
            return FORGOTTEN
        if key == "query":
            return reduce(lambda sql, old: sql.replace(old, f"'{FORGOTTEN}'"), literals, value)
        return mention_of(named).sub(FORGOTTEN, value) if key == "sample" else value

    edit_configs(ledger, in_json)


def edit_configs(ledger: Ledger, edit: Callable[[Any], Any]) -> None:
    """Applies `edit` to each stored config and source, as parsed JSON."""

    def edited(text: str) -> str:
        new = edit(old := json.loads(text))
        return text if new == old else json.dumps(new, ensure_ascii=False, separators=(",", ":"))

    for table, column in _JSON.items():
        edit_column(ledger, table, column, edited)


def _as_quoted(cell: str) -> str:
    return " ".join(cell.split())[:_QUOTED_CHARACTERS].strip()


def _ordered_kinds(ledger: Ledger) -> set[str]:
    """Returns the kinds of label that lie on a line, where renaming one would spoil a number."""
    rows = ledger.rows(
        """
        SELECT DISTINCT 'label:' || term FROM published.questions
        JOIN dictionary ON kind = 'question' AND lower(spelling) = lower(question)
        WHERE scale IN $ordered
    """,
        ordered=[name for name, scale in SCALES.items() if scale.is_ordered],
    )
    return {kind for (kind,) in rows}


def _rename_in_results(ledger: Ledger, renamed: dict[str, str]) -> None:
    by_key = {fold(old): new for old, new in renamed.items()}
    for table in stored_tables() if renamed else ():
        for column in filter(_NAME_COLUMN.fullmatch, table.columns):
            edit_column(ledger, f"published.{table.name}", column, lambda x: by_key.get(fold(x), x))


def edit_column(ledger: Ledger, table: str, column: str, edit: Callable[[str], str]) -> None:
    """Applies `edit` to each distinct text in a column of texts, or of lists of them."""
    old = ledger.frame(f"SELECT DISTINCT {column} FROM {table} WHERE {column} IS NOT NULL")[column]
    new = [edit(x) if isinstance(x, str) else list(map(edit, x)) for x in old.to_list()]
    edits = pl.DataFrame({"was": old, "now": pl.Series(new, dtype=old.dtype)})
    if (edits := edits.filter(pl.col("was") != pl.col("now"))).height:
        ledger.execute(
            f"UPDATE {table} SET {column} = edits.now FROM edits WHERE {column} = edits.was",
            edits=edits,
        )


def _texts(name: str, values: Collection[str]) -> pl.DataFrame:
    return pl.DataFrame({name: list(values)}, {name: pl.String})
