"""What a source is asked, and what it answers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Self

import pandas as pd

from fieldcast.errors import FieldcastError, InputError
from fieldcast.stations.long_table import ColumnRead, ReadAs, combine, understood
from fieldcast.stations.settings import FeedSource, Source
from fieldcast.tables.units import Unit, find_unit, units_of
from fieldcast.variables import VARIABLES
from fieldcast_schemas.base import Record, UtcTime

OVERLAP = timedelta(hours=6)
"""Each poll of a server asks for this much again, for late and corrected readings."""
DAILY_OVERLAP = timedelta(days=7)
"""The first poll, and the first of each UTC day, asks for this much."""


class Cursor(Record):
    """How far one file, station or partition has been read."""

    settings: str
    """A fingerprint of the source's settings at the time."""
    first: UtcTime | None = None
    last: UtcTime | None = None
    version: str = ""
    """Changes when a file does."""
    digest: str = ""
    """Of a file's older readings, when it was last read whole."""
    digested: UtcTime | None = None
    """What `last` was then, if it has moved on since."""
    offset: int = 0
    """A partition's next message, or the length of a file that ends in a whole line."""
    checksum: int = 0
    """Of a file's bytes up to `offset`."""
    listed: str = ""
    """A fingerprint of the station list with which a file was read."""


@dataclass(frozen=True)
class Request:
    """A poll, or with a period, a backfill."""

    listed: pd.Index
    cursors: Mapping[str, Cursor]
    now: datetime
    period: tuple[datetime, datetime] | None = None
    last_poll: datetime | None = None
    repeat: int = 0
    """How many of the region's earlier sources have the same path."""

    def span(self, cursor: Cursor | None, settings: str) -> tuple[datetime, datetime]:
        """Return the times, both inclusive, to ask a server for."""
        if self.period:
            return self.period
        if cursor is None or cursor.first is None or cursor.last is None:
            return self.now - DAILY_OVERLAP, self.now
        if cursor.settings != settings:
            return cursor.first, self.now
        same_day = self.last_poll is not None and self.last_poll.date() == self.now.date()
        return min(cursor.last, self.now) - (OVERLAP if same_day else DAILY_OVERLAP), self.now

    def advanced(self, cursor: Cursor | None, settings: str, first: datetime, last: datetime) -> Cursor:
        """Return a server's cursor after it has delivered from `first` to `last`."""
        if cursor is None or cursor.first is None or cursor.last is None:
            return Cursor(settings=settings, first=first, last=max(last, self.now - DAILY_OVERLAP))
        if self.period:
            return cursor.model_copy(update={"first": min(first, cursor.first)})
        return Cursor(settings=settings, first=min(first, cursor.first), last=max(last, cursor.last))


@dataclass(frozen=True)
class Rewrite:
    """Says that a delivery is all that a file now holds, in place of what it held from `first` to `last`."""

    first: datetime
    last: datetime
    settings_changed: bool


@dataclass(frozen=True)
class Delivery:
    """Readings, and the cursors to keep once those are stored."""

    origin: str
    readings: pd.DataFrame
    cursors: Mapping[str, Cursor]
    understood: Sequence[tuple[ReadAs, list[str]]]
    """How each column was read, and its stations."""
    rewrite: Rewrite | None = None

    @classmethod
    def of(cls, origin: str, columns: Sequence[ColumnRead], cursors: Mapping[str, Cursor]) -> Self:
        """Return the delivery of some columns."""
        return cls(origin, combine([column.readings for column in columns]), cursors, understood(columns))


Deliveries = Iterator[Delivery | FieldcastError]
"""An error is yielded where the rest of the source can still be read, and raised where not."""


def fingerprint(source: Source, *ignored: str) -> str:
    """Return a hash of a source's settings, without some keys."""
    return short_hash(source.model_dump_json(exclude=set(ignored), exclude_defaults=True))


def short_hash(*texts: str) -> str:
    """Return a hash that is short enough for every cursor to hold."""
    return sha256("\n".join(texts).encode()).hexdigest()[:16]


def pieces(first: datetime, last: datetime, length: timedelta) -> Iterator[tuple[datetime, datetime]]:
    """Yield a period in pieces that share their ends."""
    while first + length < last:
        yield first, (first := first + length)
    yield first, last


def feed_unit(source: FeedSource, variable: str, stated: str, name: str) -> Unit:
    """Return the unit that the region file gives a feed's variable, else the one that the feed states."""
    text, target = source.units.get(variable, stated), VARIABLES[variable].unit
    if unit := find_unit(text, target):
        return unit
    raise InputError(
        f"{name}: {text!r} is no unit of {variable} that Fieldcast knows. "
        f'Set units = {{ {variable} = "…" }} to one of {", ".join(unit.name for unit in units_of(target))}.'
    )
