"""From a file of any supported kind to its tables."""

import csv
from collections.abc import Collection, Iterable, Iterator
from io import BytesIO, StringIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from fieldcast.arrays import Mask
from fieldcast.errors import InputError
from fieldcast.tables.delimited import as_utf8, find_layout, read_cells
from fieldcast.tables.files import File, unpacked
from fieldcast.tables.headings import Heading, parse_heading
from fieldcast.tables.settings import TableSettings
from fieldcast.tables.table import Column, Table


def read_tables(file: File, settings: TableSettings, names: Iterable[str]) -> Iterator[Table]:
    """Yield the table in a CSV, TSV or Parquet file, or each one in a workbook or archive.

    Args:
        file: Compressed or not.
        settings: What the region file says about it.
        names: The column names that the caller knows, by which the header is told from the rows above it.
    """
    known = {parse_heading(name).name for name in (*names, *settings.columns.values())}
    for member in unpacked(file):
        if member.data.startswith(b"PAR1"):
            yield _parquet(member, settings)
        else:
            yield from _texts(
                member.name, _sheets(member) if member.is_workbook else [as_utf8(member)], settings, known
            )


def _texts(name: str, texts: list[File], settings: TableSettings, known: Collection[str]) -> Iterator[Table]:
    layouts = [(text, layout) for text in texts if (layout := find_layout(text, known))]
    if not layouts:
        raise InputError(f"{name} is empty; export it again, or remove it.")
    # Sheets of notes have a known name or two at most.
    enough = min(3, max(layout.score for _, layout in layouts))
    for text, layout in layouts:
        if layout.score >= enough:
            cells = read_cells(text, layout)
            columns = [_column(heading, cells) for heading, cells in zip(layout.headings, cells.columns, strict=True)]
            lines = np.arange(len(cells), dtype=np.int32) + layout.lines_above_data + 1
            del cells
            pa.default_memory_pool().release_unused()
            table = Table(text.name, columns, lines, settings, layout.preamble, layout.separator)
            del columns
            table = table.take(_data_rows(table))
            yield table


def _sheets(file: File) -> list[File]:
    try:
        book = CalamineWorkbook.from_filelike(BytesIO(file.data))
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in book.sheet_names
        }
    except CalamineError as error:
        raise InputError(f"Cannot open the workbook {file.name}: {error}. Save it again, with no password.") from None
    return [File(f"{file.name}, sheet {name}", _as_csv(rows)) for name, rows in sheets.items()]


def _as_csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = StringIO()
    csv.writer(text).writerows([f"{cell:.15g}" if isinstance(cell, float) else cell for cell in row] for row in rows)
    return text.getvalue().encode()


def _parquet(file: File, settings: TableSettings) -> Table:
    try:
        source = pq.ParquetFile(pa.BufferReader(file.data))
        names = [field.name for field in source.schema_arrow if not pa.types.is_nested(field.type)]
        names = [name for name in names if not name.startswith("__index_level_")]
        columns = [_column(parse_heading(name), source.read([name])[0]) for name in names]
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read the Parquet file {file.name}: {error} Copy or export it again.") from None
    return Table(file.name, columns, np.arange(source.metadata.num_rows, dtype=np.int32) + 1, settings)


def _column(heading: Heading, cells: pa.ChunkedArray) -> Column:
    encoded = cells.dictionary_encode().combine_chunks()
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
