"""Finds the rows of a model that only repeat another file's, and so are no calls of their own.

Identical rows are separate calls only within one file. Without times, a later run's rows are new
calls even if they say the same, unless their file repeats all of the earlier one.
"""

import polars as pl

from agreement_core.model.codes import Role
from agreement_core.store.attributes import attribute_columns, value_of
from agreement_core.store.cases import IN_RANGE
from agreement_core.store.ledger import Ledger
from agreement_core.store.long_texts import abridged
from agreement_core.store.restatements import SAME_LABEL

_BATCHES = ["earlier", "batch_id"]


def mark_copies(ledger: Ledger, labels: pl.DataFrame) -> pl.DataFrame:
    """Takes all the labels of some cases, and replaces `batch_id` by `is_copy` if any is one."""
    is_model = labels["role"] == Role.MODEL
    if labels["batch_id"].filter(is_model).n_unique() < 2:
        return labels.drop("batch_id")
    rows = labels.with_row_index().filter(is_model)
    # The second of a batch's identical rows can only repeat the second of another's.
    rows = rows.with_columns(nth=pl.int_range(pl.len()).over(*SAME_LABEL, "batch_id"))
    rows = rows.sort(*SAME_LABEL, "nth", "batch_id")
    repeats = pl.all_horizontal(
        pl.col(key).eq_missing(pl.col(key).shift()) for key in [*SAME_LABEL, "nth"]
    )
    rows = rows.with_columns(
        earlier=pl.when(repeats).then(pl.col("batch_id").shift()),
        is_same_time=pl.col("labelled_at").is_not_null()
        | (pl.col("first_run") == pl.col("first_run").shift()),
    ).drop_nulls("earlier")
    labels = labels.drop("batch_id")
    if rows.is_empty():
        return labels
    rows = rows.join(_of_one_file(ledger, rows[_BATCHES].unique()), on=_BATCHES, how="anti")
    later = rows.remove("is_same_time")
    wholly = _wholly_repeated(ledger, later[_BATCHES].unique())
    copies = pl.concat([rows.filter("is_same_time"), later.join(wholly, on=_BATCHES, how="semi")])
    copies = copies.join(_told_apart(ledger, copies), on="index", how="anti")
    return labels.with_columns(is_copy=pl.int_range(pl.len()).is_in(copies["index"].implode()))


def _of_one_file(ledger: Ledger, pairs: pl.DataFrame) -> pl.DataFrame:
    """Returns the pairs of batches that one file holds. Reading it has told their rows apart."""
    return ledger.frame(
        """SELECT DISTINCT pairs.* FROM pairs
        JOIN holdings AS a ON a.batch_id = pairs.earlier
        JOIN holdings AS b ON b.batch_id = pairs.batch_id AND b.file_id = a.file_id""",
        pairs=pairs,
    )


def _wholly_repeated(ledger: Ledger, pairs: pl.DataFrame) -> pl.DataFrame:
    """Returns the pairs in which the later batch has every model's row of the earlier one."""
    if pairs.is_empty():
        return pairs
    call = ", ".join(SAME_LABEL)
    rows = (
        f"SELECT pairs.*, {call} FROM pairs JOIN labels ON role = {Role.MODEL} AND labels.batch_id"
    )
    return ledger.frame(
        f"""FROM pairs ANTI JOIN (
            {rows} = pairs.earlier EXCEPT ALL {rows} = pairs.batch_id
        ) USING (earlier, batch_id)""",
        pairs=pairs,
    )


def _told_apart(ledger: Ledger, copies: pl.DataFrame) -> pl.DataFrame:
    """Returns the `index` of the rows that differ in another column, such as a seed."""
    columns = attribute_columns(ledger).values()
    if copies.is_empty() or not columns:
        return copies.select("index").clear()
    differ = " OR ".join(f"coalesce(a.{name} <> b.{name}, false)" for name in columns)
    values = ", ".join(f"{abridged(value_of(name))} AS {name}" for name in columns)
    return ledger.frame(
        f"""WITH given AS (
            SELECT batch_id, case_no, raters, {values}
            FROM case_attributes WHERE {IN_RANGE}
        )
        SELECT index FROM copies AS c
        JOIN given AS a ON a.batch_id = c.earlier AND a.case_no = c.case_no
        JOIN given AS b ON b.batch_id = c.batch_id AND b.case_no = c.case_no
        WHERE list_has_any(a.raters, [c.rater, -1]) AND list_has_any(b.raters, [c.rater, -1])
        GROUP BY index HAVING bool_and({differ})""",
        copies=copies["index", "case_no", "rater", *_BATCHES],
        low=copies["case_no"].min(),
        high=copies["case_no"].max(),
    )
