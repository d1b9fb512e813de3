"""Puts pseudonyms in place of forgotten raters' names in the ledger's tables."""

import re
from collections.abc import Callable

from agreement_core.config.renaming import in_settings
from agreement_core.engine.dictionary import GROUP, RATER
from agreement_core.schemas.table import TEXT, TEXTS, Table
from agreement_core.store.erasure import PROSE, RATER_COLUMN, edit_column, edit_configs
from agreement_core.store.history import stored_tables
from agreement_core.store.ledger import Ledger
from agreement_core.support.pseudonyms import Pseudonyms

_VALUE_COLUMN = re.compile(r"slice_value|group_[ab]")
_WORDED_COLUMN = re.compile(
    r"note|reason|description|situation|predicate|blocker_id|changed_by|sample"
)


def digest_of_labels(ledger: Ledger) -> object:
    """Returns a value that changes with any label. A renamed rater keeps their term."""
    return ledger.rows(
        """SELECT sum(copies * hash(hash(
            case_no, question, case_version, rubric_version, rater, role, state, label, labelled_at
        ))::HUGEINT) FROM labels"""
    )


def rename_raters(ledger: Ledger, names: Pseudonyms) -> None:
    """Edits all but the records and the reviews, and what is derived from the records."""
    dictionary = ledger.dictionary
    for term, (kind, _, spelling) in enumerate(dictionary.rows):
        is_value = kind == GROUP or kind.startswith("slice:")
        if kind == RATER or is_value:
            new = names.in_cell(spelling) if is_value else names.as_name(spelling)
            if new != spelling:
                dictionary.rename(term, new)
    edit_configs(ledger, lambda settings: in_settings(settings, names))
    for column in ("path", "former_paths"):
        edit_column(ledger, "known_files", column, names.in_path)
    edit_column(ledger, "known_files", "sole_rater", names.as_name)
    for name in ("known_files", "holdings"):
        for column in PROSE[name]:
            edit_column(ledger, name, column, names.in_prose)
    for table in stored_tables():
        for column, dtype in table.dtypes.items():
            if dtype in (TEXT, TEXTS) and (edit := _edit_for(column, names)):
                edit_column(ledger, f"published.{table.name}", column, edit)
        _restore_order(ledger, table)


def _edit_for(column: str, names: Pseudonyms) -> Callable[[str], str] | None:
    if RATER_COLUMN.fullmatch(column):
        return names.as_name
    if _VALUE_COLUMN.fullmatch(column):
        return names.in_cell
    if _WORDED_COLUMN.fullmatch(column):
        return names.in_prose
    return names.in_path if column == "path" else None


def _restore_order(ledger: Ledger, table: Table) -> None:
    """Raters stand in order of name. A pair's coefficients are the same either way round."""
    if "raters" in table.columns:
        ledger.execute(f"UPDATE published.{table.name} SET raters = list_sort(raters)")
    if {"comparison", "rater_a", "rater_b"} <= table.columns.keys():
        sides = [name for name in ("rater", "label") if f"{name}_a" in table.columns]
        swaps = ", ".join(f"{name}_a = {name}_b, {name}_b = {name}_a" for name in sides)
        ledger.execute(
            f"""UPDATE published.{table.name} SET {swaps}
            WHERE comparison IN ('independent', 'current') AND rater_a > rater_b"""
        )
