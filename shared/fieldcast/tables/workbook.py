"""A spreadsheet's sheets, as CSV."""

import csv
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from io import BytesIO, StringIO
from xml.parsers import expat
from zipfile import ZipFile

from python_calamine import CalamineError, CalamineWorkbook

from fieldcast.errors import InputError
from fieldcast.tables.files import ZIP, File
from fieldcast.tables.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
# A cell that closes itself has only a style, and takes no room.
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,10})"[^<>/]{0,200}><[^/]')


def is_workbook(file: File) -> bool:
    """Return whether a file is a spreadsheet, once archives are unpacked."""
    return file.head.startswith((ZIP, _OLD_EXCEL))


def sheets(file: File) -> list[File]:
    """Return each sheet as a file."""
    if file.head.startswith(ZIP):
        _require_room(file)
    try:
        book = CalamineWorkbook.from_filelike(BytesIO(file.whole()))
        return [File.of(f"{file.name}, sheet {name}", _as_csv(_rows(file, book, name))) for name in book.sheet_names]
    except CalamineError as error:
        raise InputError(f"Cannot open the workbook {file.name}: {error}. Save it again, with no password.") from None


def _rows(file: File, book: CalamineWorkbook, name: str) -> Iterable[Iterable[object]]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    row, column = sheet.end or (0, 0)
    _require_rectangle(file, row + 1, column + 1)
    return sheet.to_python(skip_empty_area=False)


def _as_csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = StringIO()
    csv.writer(text).writerows([f"{cell:.15g}" if isinstance(cell, float) else cell for cell in row] for row in rows)
    return text.getvalue().encode()


def _require_room(file: File) -> None:
    """Calamine lays out a sheet before it tells its size, and ends the process if one stray cell makes it vast."""
    with file.open() as stream, ZipFile(stream) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError(f"The workbook {file.name} unpacks to over {MAX_WORKBOOK_BYTES:,} bytes; save it as CSV.")
        for name in archive.namelist():
            if "worksheets/" in name and name.endswith(".xml"):
                _require_rectangle(file, *_farthest_cell(File(file.name, partial(archive.open, name))))
            elif name == "content.xml":
                _measure_open_document(File(file.name, partial(archive.open, name)))


def _farthest_cell(sheet: File) -> tuple[int, int]:
    row, letters, overlap = 0, {b"A"}, b""
    for block in sheet.blocks():
        if cells := _FILLED_CELL.findall(overlap + block):
            columns, rows = map(set, zip(*cells, strict=True))
            row, letters = max(row, *map(int, rows)), letters | columns
        overlap = block[-256:]
    return row, max(sum((code - 64) * 26**place for place, code in enumerate(name[::-1])) for name in letters)


def _measure_open_document(content: File) -> None:
    """Its cells have no addresses, so the repeats before each are added up."""
    row = column = widest = 0

    def start(tag: str, facts: dict[str, str]) -> None:
        nonlocal row, column, widest
        if tag == "table:table":
            row = widest = 0
        elif tag == "table:table-row":
            row, column = row + int(facts.get("table:number-rows-repeated", 1)), 0
        elif tag.endswith("table-cell"):
            column += int(facts.get("table:number-columns-repeated", 1))
            if "office:value-type" in facts:
                _require_rectangle(content, row, widest := max(widest, column))

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    # Calamine says what is wrong with a damaged one.
    with content.open() as stream, suppress(expat.ExpatError, ValueError):
        parser.ParseFile(stream)


def _require_rectangle(file: File, rows: int, columns: int) -> None:
    if rows * columns > MAX_SHEET_CELLS:
        raise InputError(
            f"A sheet of {file.name} reaches row {rows:,} and column {columns:,}, over {MAX_SHEET_CELLS:,} cells. "
            "Delete any stray cell far from the table, or save it as CSV."
        )
