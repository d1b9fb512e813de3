"""Parquet, measured before it is unpacked."""

import polars as pl

from agreement_core.readers.cells import frame_as_records
from agreement_core.readers.header import check_size, unique_names
from agreement_core.readers.packed import check_unpacked_size, refusing_damage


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
        for batch in file.iter_batches():  # one stored value may stand for millions of cells
            check_unpacked_size(size := size + batch.nbytes)
            batch.validate(full=True)
            batches.append(batch)
        table = pa.Table.from_batches(batches, file.schema_arrow)
        return frame_as_records(pl.DataFrame(table.rename_columns(names)), file.schema_arrow.names)
