"""Reads Parquet as text, checking its size before and while it is unpacked."""

import json
from typing import Any

import polars as pl

from agreement_core.ingest.readers.cells import frame_as_records
from agreement_core.ingest.readers.header import unique_names
from agreement_core.ingest.readers.packed import check_unpacked_size, refusing_damage
from agreement_core.ingest.readers.tables import check_size

_BATCH_ROWS = 1024


def read_parquet(data: bytes) -> pl.DataFrame:
    # Arrow rather than Polars, which can abort the process on a damaged file.
    import pyarrow as pa
    import pyarrow.parquet as pq

    with refusing_damage("Parquet"):
        file = pq.ParquetFile(pa.BufferReader(data))
        about = file.metadata
        check_size(about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        check_unpacked_size(sum(group.total_byte_size for group in groups))
        names = unique_names(file.schema_arrow.names)
        batches, size = [], 0
        for batch in file.iter_batches(_BATCH_ROWS):
            batch.validate(full=True)
            check_unpacked_size(size := size + sum(map(_size_as_text, batch.columns)))
            batches.append(batch)
        table = pa.Table.from_batches(batches, file.schema_arrow)
        return frame_as_records(pl.DataFrame(table.rename_columns(names)), file.schema_arrow.names)


def class_names(data: bytes) -> dict[str, list[str]]:
    """Returns the classes of each column that Hugging Face's `datasets` stored as numbers."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with refusing_damage("Parquet"):
        metadata = pq.ParquetFile(pa.BufferReader(data)).schema_arrow.metadata or {}
    try:
        features = json.loads(metadata[b"huggingface"])["info"]["features"]
        return {name: names for name, kind in features.items() if (names := _classes(kind))}
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
        return {}  # another program wrote the file


def _classes(feature: Any) -> list[str]:
    """Returns the names of a ClassLabel feature, or of a list of them."""
    if isinstance(feature, list):
        return _classes(feature[0])
    if feature.get("_type") == "ClassLabel":
        return list(map(str, feature["names"]))
    return _classes(feature["feature"]) if "feature" in feature else []


def _size_as_text(column: Any) -> int:
    """Returns a column's size once decoded: a dictionary value may fill millions of cells."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if not pa.types.is_dictionary(column.type):
        return int(column.nbytes)
    lengths = pc.binary_length(column.dictionary.cast(pa.large_binary()))
    return int(pc.sum(lengths.take(column.indices)).as_py() or 0)
