"""Text with separators: where its header is, and the cells below."""

import codecs
import csv
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO, StringIO, TextIOWrapper
from itertools import islice, takewhile, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from fieldcast.common.text import decoded
from fieldcast.errors import InputError
from fieldcast.tables.files import File
from fieldcast.tables.headings import Heading, parse_heading
from fieldcast.tables.limits import MAX_LINE_BYTES, MAX_ROWS_ABOVE_HEADER, require_shape

# Arrow would take over SIGTERM and Ctrl-C while it reads, and lose some of them.
pa.enable_signal_handlers(False)

_BATCH_BYTES, _BLOCK_BYTES = 2**26, 2**24
"""Arrow is handed a batch of lines at a time, and shares it among its threads in blocks."""
_DATA_CELL = re.compile(r"^\W*\d[\d\W]*$|\d:\d|\d{4}")


@dataclass(frozen=True)
class Layout:
    """How a text is a table."""

    separator: str
    score: int
    """How many known names the header has."""
    preamble: list[list[str]]
    headings: list[Heading]
    lines_above_data: int


@dataclass(frozen=True)
class Text:
    """A file in UTF-8, and its number of lines."""

    file: File
    lines: int


def as_text(file: File) -> Text:
    """Return a text file in UTF-8, whatever it was saved in."""
    if "\0" in decoded(file.head[:20]):
        raise InputError(f"{file.name} is not text, Excel or Parquet; save it as CSV in UTF-8.")
    utf8, decoder, lines = True, codecs.getincrementaldecoder("utf-8")(), 0
    for block in file.blocks(MAX_LINE_BYTES):
        lines += _count_lines(file, block)
        try:
            decoder.decode(block if utf8 else b"")
        except UnicodeDecodeError:
            utf8 = False
    if not utf8 or decoder.getstate()[0]:
        file = File.of(file.name, decoded(file.whole()).encode())
    return Text(file, lines)


def _count_lines(file: File, block: bytes) -> int:
    # NumPy counts several times as fast as `bytes.count`.
    codes = np.frombuffer(block, np.uint8)
    count = max(int(np.count_nonzero(codes == end)) for end in b"\n\r")
    if not count and len(block) == MAX_LINE_BYTES:
        raise InputError(f"{file.name} has a line of over {MAX_LINE_BYTES:,} bytes, so it is no table; save it as CSV.")
    return count


def find_layout(file: File, known: Collection[str]) -> Layout | None:
    """Return the layout whose header has the most known names; None if the file is blank."""
    head = file.head.decode("utf-8-sig", errors="ignore")
    layouts = [_layout(head, separator, known) for separator in ",;\t|" if separator in head]
    # Spaces also stand inside names, so they separate only where nothing else does.
    if not any(layout and layout.score > 1 for layout in layouts):
        layouts.append(_layout(head, " ", known))
    return max(filter(None, layouts), key=lambda layout: (layout.score, layout.separator != " "), default=None)


def read_cells(text: Text, layout: Layout) -> pa.Table:
    """Return a dictionary column of text for each heading, with one row for each line below the header."""
    file, width = text.file, len(layout.headings)
    require_shape(file.name, text.lines - layout.lines_above_data, width)
    if layout.separator != " " and f'{layout.separator} "'.encode() not in file.head:
        # Nearly every file is rectangular, which Arrow reads ten times faster than `csv` does.
        with suppress(pa.ArrowInvalid):
            cells = _read_rectangle(_batches(file), layout.separator, width, layout.lines_above_data)
            if not any(map(_spans_lines, cells.columns)):
                return cells
    return _read_rectangle([_squared(file, layout)], ",", width, 0)


def _layout(head: str, separator: str, known: Collection[str]) -> Layout | None:
    reader = csv.reader(StringIO(head, newline=None), delimiter=separator, skipinitialspace=True)
    rows: list[tuple[list[str], int]] = []
    with suppress(csv.Error):
        rows.extend((row, reader.line_num) for row in islice(reader, MAX_ROWS_ABOVE_HEADER + 4))
    filled = [at for at, (row, _) in enumerate(rows[: MAX_ROWS_ABOVE_HEADER + 1]) if "".join(row).strip()]
    if not filled:
        return None
    scores = {at: _score(rows[at][0], known) for at in filled}
    top = max(filled, key=lambda at: (scores[at], len(rows[at][0])))
    below = list(takewhile(lambda row: _describes_columns(row[0]), rows[top + 1 : top + 4]))
    names, units = rows[top][0], below[0][0] if below else []
    headings = [parse_heading(name, unit) for name, unit in zip_longest(names, units[: len(names)], fillvalue="")]
    return Layout(separator, scores[top], [row for row, _ in rows[:top]], headings, rows[top + len(below)][1])


def _score(row: list[str], known: Collection[str]) -> int:
    return len({parse_heading(cell).name for cell in row if not cell[:1].isdigit()}.intersection(known))


def _describes_columns(row: list[str]) -> bool:
    return not any(map(_DATA_CELL.search, row))


def _batches(file: File) -> Iterator[bytes]:
    with file.open() as stream:
        while batch := stream.read(_BATCH_BYTES):
            yield batch + stream.readline()


def _read_rectangle(batches: Iterable[bytes], separator: str, width: int, skip: int) -> pa.Table:
    names = [str(at) for at in range(width)]
    return pa.concat_tables(
        arrow_csv.read_csv(
            pa.BufferReader(batch),
            arrow_csv.ReadOptions(column_names=names, skip_rows=0 if at else skip, block_size=_BLOCK_BYTES),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string()))),
        )
        for at, batch in enumerate(batches)
    )


def _spans_lines(column: pa.ChunkedArray) -> bool:
    return any(pc.any(pc.match_substring_regex(chunk.dictionary, "[\r\n]")).as_py() for chunk in column.chunks)


def _squared(file: File, layout: Layout) -> bytes:
    """Return the rows as plain CSV: each as wide as the header, and on the line on which it starts."""
    width, text = len(layout.headings), TextIOWrapper(BytesIO(), "utf-8", newline="")
    writer, line, short_lines = csv.writer(text), 0, []
    for line, row in _rows(file, layout):
        if "".join(row[width:]).strip() and not row[0].startswith("#"):
            raise InputError(
                f"{file.name}, line {line}: {len(row)} cells stand under {width} headings. "
                f"Put quotes around any text or number that holds {layout.separator!r}."
            )
        if 1 < len(row) < width:
            short_lines.append(line)
        writer.writerow([cell.replace("\n", " ") for cell in row[:width]] + [""] * (width - len(row)))
    if short_lines == [line] and not deque(file.blocks(), 1)[0].endswith((b"\n", b"\r")):
        raise InputError(f"{file.name}, line {line}: the file stops in the middle of a row. Finish or remove the row.")
    writer.writerow([""] * width)
    text.seek(0)
    return text.buffer.read()


def _rows(file: File, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    with file.open() as stream:
        lines = islice(TextIOWrapper(stream, "utf-8", "replace"), layout.lines_above_data, None)
        reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True, strict=True)
        line = layout.lines_above_data + 1
        try:
            for row in reader:
                end = layout.lines_above_data + reader.line_num
                yield line, row
                yield from ((inside, []) for inside in range(line + 1, end + 1))
                line = end + 1
        except csv.Error as error:
            raise InputError(f"{file.name}, line {line}: {error}. Look for a stray quotation mark.") from None
