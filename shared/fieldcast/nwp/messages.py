"""Find the fields in GRIB2 bytes from their headers alone, which is far quicker than having ecCodes open each."""

import re
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from mmap import mmap
from typing import NamedTuple, TypeVar

from fieldcast.variables import VARIABLES, Grib, Statistic

FIELDS = {name: variable.grib for name, variable in VARIABLES.items() if isinstance(variable.grib, Grib)}
"""The variables that are messages of their own."""

START = re.compile(rb"GRIB...[\x01\x02]", re.DOTALL)
END = b"7777"
MAX_PREAMBLE_BYTES = 1024
"""Bulletins put a line of text before each message."""
MAX_LEAD_HOURS = 366 * 24
"""Beyond any forecast, so it marks a damaged header."""

_NAMES = {(*code, grib.level.kind, grib.level.value): name for name, grib in FIELDS.items() for code in grib.parameters}
_STATISTICS: dict[int, Statistic] = {0: "ave", 1: "acc", 2: "max", 3: "min"}
_MINUTES = {0: 1, 1: 60, 2: 1440, 10: 180, 11: 360, 12: 720, 13: 1 / 60}
# Product templates 4.0 and 4.1 are instants. In 4.8 and 4.11, the description of the window starts at this byte.
_WINDOW_AT = {0: None, 1: None, 8: 46, 11: 49}
_SAME_BITMAP = 254
_MISSING_OCTET = 255

Buffer = bytes | mmap
Span = tuple[int, int]


class BadGribError(Exception):
    """Bytes are not whole GRIB2. The caller knows their file, and what to do about it."""


class Label(NamedTuple):
    """A variable over the hours from `start` to `lead`; the two are equal for an instant."""

    name: str
    start: int
    lead: int


def label_of(name: str | None, statistic: str | None, start: float, lead: float) -> Label | None:
    """Return a message's label, or None when it is no use: another statistic, an empty window or part of an hour."""
    if name is None or start % 1 or lead % 1:
        return None
    wanted = FIELDS[name].window
    fits = wanted in (None, "ave") if statistic is None else statistic == wanted and start < lead
    return Label(name, int(start), int(lead)) if fits else None


@dataclass(frozen=True, slots=True)
class Field:
    """Where one field's sections are. A message can hold several fields, which then share sections."""

    init_time: datetime
    label: Label | None
    """None for a field that is not in the table of variables."""
    offset: int
    sections: tuple[Span, ...]

    def message(self, data: Buffer) -> bytes:
        """Return a GRIB2 message that holds this field alone."""
        body = b"".join(data[start:end] for start, end in self.sections)
        return data[self.offset : self.offset + 8] + (16 + len(body) + len(END)).to_bytes(8) + body + END


T = TypeVar("T")


def shortest_windows(found: Iterable[tuple[Label, T]]) -> dict[tuple[str, int], tuple[Label, T]]:
    """Choose, by variable and lead, the instant or else the shortest window; of equal ones, the first."""
    chosen: dict[tuple[str, int], tuple[Label, T]] = {}
    for label, place in found:
        key = label.name, label.lead
        if key not in chosen or label.start > chosen[key][0].start:
            chosen[key] = label, place
    return chosen


def scan(data: Buffer) -> Iterator[Field]:
    """Yield every field, after checking that its message is whole."""
    at = 0
    while found := START.search(data, at, at + MAX_PREAMBLE_BYTES):
        offset = found.start()
        if data[offset + 7] == 1:
            raise BadGribError(f"the message at byte {offset:,} is GRIB edition 1, and only edition 2 is read")
        at = offset + _length(data, offset)
        if at > len(data) or offset + 16 > len(data):
            raise BadGribError(f"it is truncated: the message at byte {offset:,} runs past the end, at {len(data):,}")
        yield from fields_at(data, offset)
    # Padding may follow, or the next message's first byte, from a tool whose ranges are one too long.
    if not at or len(data) - at > MAX_PREAMBLE_BYTES or data[at:].strip(b"\0\3\r\n ") not in (b"", b"G"):
        raise BadGribError(f"no GRIB message starts at byte {at:,}")


def fields_at(data: Buffer, offset: int) -> list[Field]:
    """Return the fields of the message that starts at a byte."""
    try:
        return list(_fields(data, offset, offset + _length(data, offset)))
    except (struct.error, KeyError, IndexError, ValueError):
        raise BadGribError(f"the message at byte {offset:,} is damaged") from None


def _length(data: Buffer, offset: int) -> int:
    return int.from_bytes(data[offset + 8 : offset + 16])


def _fields(data: Buffer, offset: int, end: int) -> Iterator[Field]:
    spans: dict[int, Span] = {}
    at, stop, number = offset + 16, end - len(END), 0
    while at < stop:
        length, number = struct.unpack_from(">IB", data, at)
        if length < 5 or at + length > stop or not 1 <= number <= 7:
            raise ValueError
        if number != 6 or data[at + 5] != _SAME_BITMAP:
            spans[number] = at, at + length
        if number == 7:
            year, month, day, hour, minute = struct.unpack_from(">H4B", data, spans[1][0] + 12)
            init_time = datetime(year, month, day, hour, minute, tzinfo=UTC)
            label = _label(data[offset + 6], data[slice(*spans[4])])
            if label and label.lead > MAX_LEAD_HOURS:
                raise BadGribError(f"the message at byte {offset:,} has a lead of over {MAX_LEAD_HOURS // 24} days")
            yield Field(init_time, label, offset, tuple(spans[section] for section in (1, 3, 4, 5, 6, 7)))
        at += length
    if number != 7 or data[stop:end] != END:
        raise ValueError


def _label(discipline: int, product: bytes) -> Label | None:
    template, category, number = struct.unpack_from(">HBB", product, 7)
    if template not in _WINDOW_AT:
        return None
    unit, start, kind, decimals, level = struct.unpack_from(">BIBBI", product, 17)
    # GRIB marks a negative number by its top bit.
    level = 0 if decimals == _MISSING_OCTET else level / 10 ** (decimals if decimals < 128 else 128 - decimals)
    if (name := _NAMES.get((discipline, category, number, kind, level))) is None:
        return None
    start *= _MINUTES[unit]
    if (window_at := _WINDOW_AT[template]) is None:
        return label_of(name, None, start / 60, start / 60)
    statistic, _, unit, length = struct.unpack_from(">BBBI", product, window_at)
    return label_of(name, _STATISTICS.get(statistic, "other"), start / 60, (start + length * _MINUTES[unit]) / 60)
