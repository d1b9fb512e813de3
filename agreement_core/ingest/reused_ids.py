"""Catches a file that gives old ids to new texts, as weekly sheets numbered from 1 do."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from agreement_core.config import Source
from agreement_core.ingest.jobs import Delivery
from agreement_core.ingest.mapping import Mapped
from agreement_core.model.labels import ATTRIBUTE_KEYS
from agreement_core.model.notes import Note
from agreement_core.store.attributes import attribute_columns, values_by_case
from agreement_core.store.catalog import Catalog
from agreement_core.store.labels import LabelWriter

_SAMPLE = 200
_FEWEST_CLASHES = 3
_SHORTEST_TEXT = 15

# The texts that each attribute has given each case id and version, with the file they came from.
_Texts = dict[tuple[str, str, str], list[tuple[str, int]]]


def refuse_reused_ids(
    deliveries: list[Delivery], catalog: Catalog, writer: LabelWriter
) -> list[Delivery]:
    """Deliveries come in order, and of two that clash the later is refused."""
    texts = [_texts(delivery) for delivery in deliveries]
    samples = [frame.head(_SAMPLE) for frame in texts if frame is not None]
    if not samples:
        return deliveries
    wanted = pl.concat(samples)
    ids = wanted["case_id"].unique().implode()
    writer.flush()
    held = _stored(catalog, wanted)
    checked = []
    for delivery, frame in zip(deliveries, texts, strict=True):
        if frame is not None and (reason := _clash(delivery, frame.head(_SAMPLE), held, catalog)):
            delivery = replace(delivery, content=None, refusal=reason)
        elif frame is not None:
            _hold(
                held, frame.filter(pl.col("case_id").is_in(ids)).rows(), delivery.job.file.file_id
            )
        checked.append(delivery)
    return checked


def _texts(delivery: Delivery) -> pl.DataFrame | None:
    """Returns `attribute, case_id, case_version, text`, if a column holds the cases' text."""
    if delivery.sha256 == delivery.job.file.good_sha256:  # it passed when it first came
        return None
    if delivery.content is None or not isinstance(delivery.job.mapper.sources[0], Source):
        return None
    mapped = delivery.content.mapped[0]
    if (name := _text_attribute(mapped)) is None:
        return None
    rows = mapped.case_attributes.select(
        pl.lit(name).alias("attribute"),
        "case_id",
        pl.col("case_version").cast(pl.String),
        mapped.case_attributes[name].alias("text"),
    )
    return rows.drop_nulls().unique(["case_id", "case_version"], maintain_order=True, keep="first")


def _text_attribute(mapped: Mapped) -> str | None:
    """Returns `text`, or else a column with one sentence for each case that its raters share."""
    if "text" in mapped.case_attributes.columns:
        return "text"
    head = mapped.case_attributes.head(_SAMPLE)
    for column in head.get_columns()[len(ATTRIBUTE_KEYS) :]:
        first = column[0] if len(column) else None
        if first is None or len(first) < _SHORTEST_TEXT or " " not in first or column.has_nulls():
            continue
        ids = head["case_id"].unique()
        rows = mapped.case_attributes.filter(pl.col("case_id").is_in(ids.implode()))
        n_pairs = pl.DataFrame([rows["case_id"], rows[column.name]]).n_unique()
        is_shared = mapped.labels["rater"].n_unique() > 1 and n_pairs == len(ids)
        is_sentences = column.str.contains(r"\p{L}{2,}\s+\p{L}").all()
        if is_shared and is_sentences and column.n_unique() > len(ids) / 2:
            return column.name
    return None


def _stored(catalog: Catalog, wanted: pl.DataFrame) -> _Texts:
    held: _Texts = defaultdict(list)
    columns = attribute_columns(catalog.ledger)
    holders = {h.batch_id: file.file_id for file in catalog.files for h in catalog.held(file)}
    for name in set(wanted["attribute"]) & columns.keys():
        rows = values_by_case(catalog.ledger, name, wanted)
        for batch_id, *row in rows:
            if batch_id in holders:
                _hold(held, [(name, *row)], holders[batch_id])
    return held


def _hold(held: _Texts, rows: Iterable[tuple[str, ...]], file_id: int) -> None:
    for name, case_id, version, text in rows:
        held[name, case_id, version].append((_letters(text), file_id))


def _clash(delivery: Delivery, sample: pl.DataFrame, held: _Texts, catalog: Catalog) -> str | None:
    job = delivery.job
    finding = Note.blocker("reused_ids", "", job.file.name)
    if finding.id in job.mapper.config.checks.accept:
        return None
    met, clashes = 0, []
    for name, case_id, version, text in sample.rows():
        others = [
            (other, file_id)
            for other, file_id in held.get((name, case_id, version), [])
            if not (job.replaces and file_id == job.file.file_id)
        ]
        met += bool(others)
        # Tools cut long texts short, so one that begins like the other is the same.
        text = _letters(text)
        if others and not any(text.startswith(o) or o.startswith(text) for o, _ in others):
            clashes.append((name, case_id, others[0][1]))
    if len(clashes) < min(_FEWEST_CLASHES, max(sample.height, 2)) or 2 * len(clashes) <= met:
        return None
    name, case_id, file_id = clashes[0]
    other = next(file for file in catalog.files if file.file_id == file_id)
    where = "its earlier content" if other is job.file else other.name
    id_column = job.mapper.sources[0].columns.get("case_id", ("case_id",))[0]
    return (
        f"It reuses ids for other cases: {len(clashes)} of {met} ids checked, such as '{case_id}', "
        f"have another '{name}' than in {where}. Make a compound case_id, as in "
        f'columns = {{ case_id = ["week", "{id_column}"] }} with set = {{ week = "{{stem}}" }}. '
        "If the texts were edited, give them a case_version, or run with --replace. "
        f'If they are the same cases, set accept = ["{finding.id}"] under [checks].'
    )


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())
