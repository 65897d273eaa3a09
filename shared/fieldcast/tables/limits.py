"""How large a table may be. Each size is checked before memory is spent on it."""

from fieldcast.errors import InputError

MAX_FILE_BYTES = 4 * 2**30
MAX_LINE_BYTES = 2**20
MAX_ROWS_ABOVE_HEADER = 100
MAX_COLUMNS = 10_000
MAX_CELLS = 1_000_000_000
"""Thirty years of hourly rows at 360 stations, in ten columns."""
MAX_WORKBOOK_BYTES = 2**30
MAX_SHEET_CELLS = 50_000_000
"""A sheet is held as a rectangle, at 32 bytes a cell."""

_SPLIT = "split it by year or station and use a glob"


def require_bytes(name: str, size: int) -> None:
    """Refuse a file that is too long, packed or unpacked."""
    if size > MAX_FILE_BYTES:
        raise InputError(f"{name} holds over {MAX_FILE_BYTES:,} bytes; {_SPLIT}.")


def require_shape(name: str, rows: int, columns: int) -> None:
    """Refuse a table that is too wide, or has too many cells."""
    if columns > MAX_COLUMNS:
        raise InputError(f"{name} has over {MAX_COLUMNS:,} columns; give it one row for each station and time.")
    if rows * columns > MAX_CELLS:
        raise InputError(f"{name} has {rows:,} rows × {columns:,} columns, over {MAX_CELLS:,} cells; {_SPLIT}.")
