"""Writes the result tables as Parquet, for readers that have no DuckDB."""

import duckdb

from agreement_core.config import Project
from agreement_core.durable import replacing
from agreement_core.results import RESULTS
from agreement_core.sql import literal


def publish_parquet(project: Project) -> None:
    assert project.config.publish.parquet is not None
    folder = project.folder / project.config.publish.parquet
    folder.mkdir(parents=True, exist_ok=True)
    with duckdb.connect() as db:
        db.execute(f"ATTACH {literal(project.store / RESULTS)} AS results (READ_ONLY); USE results")
        for (name,) in db.sql("SHOW TABLES").fetchall():
            with replacing(folder / f"{name}.parquet") as draft:
                db.execute(f"COPY (FROM {name}) TO {literal(draft)} (FORMAT parquet)")
