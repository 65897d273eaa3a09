"""From a file of any supported kind to its tables."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fieldcast.common.arrays import Mask
from fieldcast.errors import InputError
from fieldcast.tables.delimited import Text, as_text, find_layout, read_cells
from fieldcast.tables.files import File, unpacked, unpacking
from fieldcast.tables.headings import Heading, parse_heading
from fieldcast.tables.limits import MAX_ROWS_ABOVE_HEADER, require_bytes, require_shape
from fieldcast.tables.settings import TableSettings
from fieldcast.tables.table import Column, Table
from fieldcast.tables.workbook import is_workbook, sheets


def read_tables(file: File, settings: TableSettings, names: Iterable[str]) -> Iterator[Table]:
    """Yield the table in a CSV, TSV or Parquet file, or each one in a workbook or archive.

    Args:
        file: Compressed or not.
        settings: What the region file says about it.
        names: The column names that the caller knows, by which the header is told from the rows above it.
    """
    known = _known(settings, names)
    with unpacking(file):
        for member in unpacked(file):
            if member.head.startswith(b"PAR1"):
                yield _parquet(member, settings)
            else:
                texts = map(as_text, sheets(member) if is_workbook(member) else [member])
                yield from _texts(member.name, texts, settings, known)


def header_of(file: File, settings: TableSettings, names: Iterable[str]) -> bytes | None:
    """Return the lines above a file's data; None unless it is plain text, in which a line can be found by its byte."""
    layout = None if b"\0" in file.head else find_layout(file, _known(settings, names))
    if layout is None or layout.score < 2:
        return None
    return b"".join(file.head.splitlines(keepends=True)[: layout.lines_above_data])


def _known(settings: TableSettings, names: Iterable[str]) -> set[str]:
    return {parse_heading(name).name for name in (*names, *settings.columns.values())}


def _texts(name: str, texts: Iterable[Text], settings: TableSettings, known: Collection[str]) -> Iterator[Table]:
    layouts = [(text, layout) for text in texts if (layout := find_layout(text.file, known))]
    if not layouts:
        raise InputError(f"{name} is empty; export it again, or remove it.")
    # Sheets of notes have a known name or two at most.
    enough = min(3, max(layout.score for _, layout in layouts))
    for text, layout in layouts:
        if not enough and text.lines > MAX_ROWS_ABOVE_HEADER + 1:
            _require_known_heading(text.file, layout.headings, known)
        if layout.score >= enough:
            # Each column's cells are let go as soon as they are narrowed.
            cells = read_cells(text, layout).columns[::-1]
            columns = [_column(heading, cells.pop()) for heading in layout.headings]
            pa.default_memory_pool().release_unused()
            lines = np.arange(len(columns[0].codes), dtype=np.int32) + layout.lines_above_data + 1
            table = Table(text.file.name, columns, lines, settings, layout.preamble, layout.separator)
            del columns
            table = table.take(_data_rows(table))
            yield table


def _require_known_heading(file: File, headings: list[Heading], known: Collection[str]) -> None:
    if not any(heading.name in known for heading in headings):
        raise InputError(
            f"{file.name} has no known heading in its first {MAX_ROWS_ABOVE_HEADER + 1} rows, of which the widest "
            f"starts {[heading.text[:60] for heading in headings[:10]]}. Delete the rows above the header, or name "
            'the columns like columns = { time = "its heading" }.'
        )


def _parquet(file: File, settings: TableSettings) -> Table:
    data = pa.BufferReader(file.whole())
    try:
        about = pq.read_metadata(data)
        require_shape(file.name, about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        parts = [group.column(at) for group in groups for at in range(about.num_columns)]
        require_bytes(file.name, sum(part.total_uncompressed_size for part in parts))
        # A text that is stored once is not spelt out for each row. Arrow cannot read delta encodings in that way.
        delta = {part.path_in_schema for part in parts if "DELTA" in "".join(part.encodings)}
        source = pq.ParquetFile(data, metadata=about, read_dictionary={part.path_in_schema for part in parts} - delta)
        names = [field.name for field in source.schema_arrow if not pa.types.is_nested(field.type)]
        names = [name for name in names if not name.startswith("__index_level_")]
        columns = [_column(parse_heading(name), source.read([name])[0]) for name in names]
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read the Parquet file {file.name}: {error} Copy or export it again.") from None
    return Table(file.name, columns, np.arange(about.num_rows, dtype=np.int32) + 1, settings)


def _column(heading: Heading, cells: pa.ChunkedArray) -> Column:
    # Arrow cannot make an empty dictionary of times.
    encoded = (cells if len(cells) else pa.chunked_array([], pa.string())).dictionary_encode().combine_chunks()
    distinct = encoded.dictionary
    if pa.types.is_timestamp(distinct.type) and distinct.type.tz:
        distinct = distinct.cast(pa.timestamp(distinct.type.unit, "UTC"))
    texts = pd.Index(pc.utf8_trim(distinct.cast(pa.string()), " \t\0\xa0\ufeff\x1a").fill_null(""), dtype="str")
    if encoded.null_count:
        texts = texts.append(pd.Index([""], dtype="str"))
    codes = encoded.indices.cast(pa.int32()).fill_null(len(distinct)).to_numpy()
    return Column(heading, texts, codes.astype(np.min_scalar_type(-len(texts) - 1)))


def _data_rows(table: Table) -> Mask:
    """Return the rows that are not blank, a comment, the header again or a closing total."""
    first, *others = [column for column in table.columns if column.heading.text] or table.columns
    rest_blank, header = np.ones(len(table), bool), (first.texts == first.heading.text)[first.codes]
    for column in others:
        rest_blank &= (column.texts == "")[column.codes]
        header &= (column.texts == column.heading.text)[column.codes]
    data: Mask = ~(header | first.where("# .*") | (rest_blank & first.where("|#.*|```.*")))
    closing = np.flatnonzero(data)[-3:]
    data[closing] = ~first.take(closing).where("(grand )?totals?:?|sum:?|average:?|mean:?")
    return data
