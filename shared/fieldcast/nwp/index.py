"""NCEP's `.idx` files, which give the byte offset of each message in a GRIB file."""

import re
from datetime import datetime
from itertools import pairwise

from fieldcast.nwp.messages import FIELDS, BadGribError, Label, label_of

ByteRange = tuple[int, int | None]
"""The first byte, and the one after the last. The index does not say where the last message ends."""

_LINE = re.compile(r"[\d.]+:(\d{1,15}):d=(\d{10})\d*:([^:]*):([^:]*):([^:]*)(:.*)?")
_STEP = re.compile(r"(?:(\d{1,6})-)?(\d{1,6}) (min|hour|day) (?:(\w+) )?fcst")
_MINUTES = {"min": 1, "hour": 60, "day": 1440}
_NAMES: dict[tuple[str, ...], str] = {
    (short, grib.level.text): name for name, grib in FIELDS.items() for short in grib.parameters.values()
}


def read_index(text: str, init_time: datetime) -> list[tuple[Label, ByteRange]]:
    """Return where each known field is, in the file's order."""
    lines, run = [], f"{init_time:%Y%m%d%H}"
    for number, line in enumerate(text.strip().splitlines() or [""], 1):
        if not (parts := _LINE.fullmatch(line)) or parts[2] != run:
            raise BadGribError(f"line {number} of its index does not describe a message of this run")
        lines.append(parts)
    # The fields of one message share an offset, so a range ends at the next greater one.
    ends = dict(pairwise(sorted({int(parts[1]) for parts in lines})))
    known = ((_label(_NAMES[key], parts[5]), int(parts[1])) for parts in lines if (key := parts.group(3, 4)) in _NAMES)
    return [(label, (offset, ends.get(offset))) for label, offset in known if label]


def merged(ranges: set[ByteRange]) -> list[ByteRange]:
    """Join ranges that touch, so that they take one request."""
    joined: list[ByteRange] = []
    for start, end in sorted(ranges):
        joined.append((joined.pop()[0] if joined and joined[-1][1] == start else start, end))
    return joined


def _label(name: str, step: str) -> Label | None:
    if not (parts := _STEP.fullmatch("0 hour fcst" if step == "anl" else step)):
        return None
    start, end, unit, statistic = parts.groups()
    return label_of(name, statistic, int(start or end) * _MINUTES[unit] / 60, int(end) * _MINUTES[unit] / 60)
