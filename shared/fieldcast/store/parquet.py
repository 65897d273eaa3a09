"""Tables as Parquet bytes."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq


def to_parquet(table: pd.DataFrame) -> bytes:
    """Return a table's bytes; equal tables give equal bytes."""
    data: bytes = table.to_parquet(compression="zstd")
    return data


def from_parquet(data: bytes) -> pd.DataFrame:
    """Return the table that `to_parquet` was given."""
    return arrow_table(data).to_pandas()


def arrow_table(data: bytes) -> pa.Table:
    """The same without pandas, which takes most of the time for a small table."""
    return pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)
