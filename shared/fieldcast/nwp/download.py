"""Fetch some fields of one lead: by byte range where the index holds true, else from the whole file."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from datetime import datetime
from mmap import ACCESS_READ, mmap
from tempfile import TemporaryFile
from threading import Semaphore
from typing import TypeVar

from fieldcast.common import web
from fieldcast.nwp.decoding import Cutter, Piece
from fieldcast.nwp.index import ByteRange, merged, read_index
from fieldcast.nwp.messages import BadGribError, Buffer, Field, Label, scan, shortest_windows
from fieldcast.nwp.mirrors import Mirrors
from fieldcast.nwp.request import spelled

MAX_INDEX_BYTES = 5_000_000
MAX_FILE_BYTES = 3_000_000_000

# A whole GFS file takes 500 MB of temporary disk.
_WHOLE_FILES = Semaphore(2)

T = TypeVar("T")


class LeadError(Exception):
    """No mirror gave a lead. The message is the most telling of their failures."""

    def __init__(self, message: str, *, absent: bool = False) -> None:
        super().__init__(message)
        self.absent = absent
        """Whether the archive truly lacks it, as opposed to failing for now."""


@dataclass(frozen=True)
class Want:
    """Some fields of one lead. Without one of the required fields, the lead is no use."""

    lead: int
    names: frozenset[str]
    required: frozenset[str] = frozenset()

    def choose(self, url: str, found: Iterable[tuple[Label, T]]) -> dict[Label, T]:
        """Return the one message for each field that a file has."""
        mine = ((label, place) for label, place in found if label.lead == self.lead and label.name in self.names)
        chosen = dict(shortest_windows(mine).values())
        if lacking := self.required - {label.name for label in chosen}:
            raise LeadError(f"{web.shown(url)} has no {spelled(min(lacking))}, which the targets need", absent=True)
        return chosen


@dataclass(frozen=True)
class Download:
    """Fetches from one run, in any number of threads."""

    init_time: datetime
    mirrors: Mirrors
    cutter: Cutter
    decoder: Executor
    """One thread: the allocator keeps memory for each thread that has held a whole field."""

    def fetch(self, want: Want) -> list[Piece]:
        """Return verified fields, or raise `LeadError`."""
        failures: dict[str, Exception] = {}
        # Every mirror's index is tried before any whole file, which is a hundred times the size.
        for method in (self._by_ranges, self._from_whole_file):
            for url in self.mirrors.urls(want.lead):
                if url in failures and not isinstance(failures[url], web.NotFoundError | web.RangeError | BadGribError):
                    continue
                if (pieces := self._attempt(method, url, want, failures)) is not None:
                    return pieces
        raise _summary(failures, all_asked=len(failures) == len(self.mirrors.bases) * len(self.mirrors.keys))

    def ranges(self, url: str, want: Want) -> dict[Label, ByteRange]:
        """Return where a file's index puts the wanted fields."""
        text = web.fetch(f"{url}.idx", max_bytes=MAX_INDEX_BYTES).decode(errors="replace")
        return want.choose(url, read_index(text, self.init_time))

    def _attempt(
        self, method: Callable[[str, Want], list[Piece]], url: str, want: Want, failures: dict[str, Exception]
    ) -> list[Piece] | None:
        try:
            return method(url, want)
        except (web.WebError, BadGribError, LeadError) as error:
            failures[url] = error
            if isinstance(error, web.WebError):
                self.mirrors.report(url, want.lead, error)
            return None

    def _by_ranges(self, url: str, want: Want) -> list[Piece]:
        ranges, pieces = self.ranges(url, want), []
        for start, end in merged(set(ranges.values())):
            data = web.fetch(url, span=(start, end))
            fields = dict(reversed(self._fields(data)))
            for label in (label for label, (at, _) in ranges.items() if start <= at < (end or at + 1)):
                if label not in fields:
                    raise BadGribError(f"{spelled(label.name)} is not where its index says")
                pieces.append(self._cut(label, fields[label], data))
        return pieces

    def _from_whole_file(self, url: str, want: Want) -> list[Piece]:
        web.size(url)  # A file that is absent need not queue for a turn.
        with _WHOLE_FILES, TemporaryFile() as file:
            web.download(url, file, max_bytes=MAX_FILE_BYTES)
            if not file.tell():
                raise BadGribError("it is empty")
            with mmap(file.fileno(), 0, access=ACCESS_READ) as data:
                return [self._cut(label, field, data) for label, field in want.choose(url, self._fields(data)).items()]

    def _fields(self, data: Buffer) -> list[tuple[Label, Field]]:
        return [(field.label, field) for field in scan(data) if field.label and field.init_time == self.init_time]

    def _cut(self, label: Label, field: Field, data: Buffer) -> Piece:
        return self.decoder.submit(self.cutter.cut, label, field, data).result()


def _summary(failures: dict[str, Exception], *, all_asked: bool) -> LeadError:
    url, telling = min(failures.items(), key=lambda failure: isinstance(failure[1], web.NotFoundError))
    text = f"{web.shown(url)} is not whole GRIB2: {telling}" if isinstance(telling, BadGribError) else str(telling)
    lasting = (isinstance(error, web.NotFoundError | BadGribError | LeadError) for error in failures.values())
    return LeadError(text, absent=all_asked and all(lasting))
