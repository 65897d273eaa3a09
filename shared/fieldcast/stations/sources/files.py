"""Tables in a folder or a bucket. Only files that changed are read, and of one that only grew, only the end."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from zlib import crc32

import pandas as pd

from fieldcast.errors import InputError, MissingObjectError
from fieldcast.stations.observations import read_observations
from fieldcast.stations.settings import BucketSource, FileSource, TableSource
from fieldcast.stations.shapes import KNOWN_HEADINGS
from fieldcast.stations.sources.delivery import Cursor, Deliveries, Delivery, Request, Rewrite, fingerprint, short_hash
from fieldcast.store.bucket_files import objects_at
from fieldcast.tables.files import File, is_side_file, matching, read_file
from fieldcast.tables.limits import require_bytes
from fieldcast.tables.reading import header_of

SETTLED_AFTER = timedelta(days=2)
"""A file that only grew within this time of its end is not compared with the store any further back."""
OVERLAP_BYTES = 2**18
"""Of a file that only grew, this much is read again: its rows show how the new ones are meant."""


def from_folder(source: FileSource, request: Request) -> Deliveries:
    """Yield the files that are new or changed."""
    files = {}
    for path in matching(source.path):
        status = path.stat()
        files[str(path)] = (f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}", partial(read_file, path))
    return _changed(source, request, files)


def from_bucket(source: BucketSource, request: Request) -> Deliveries:
    """Yield the objects that are new or changed."""
    bucket, versions = objects_at(source.path)

    def read(key: str) -> File:
        require_bytes(name := f"{bucket.location}/{key}", bucket.size(key))
        return File.of(name, bucket.read(key))

    keys = [key for key in versions if not is_side_file(key)]
    return _changed(source, request, {f"{bucket.location}/{key}": (versions[key], partial(read, key)) for key in keys})


def _changed(source: TableSource, request: Request, files: Mapping[str, tuple[str, Callable[[], File]]]) -> Deliveries:
    # A file may name its stations in its headings or by its own name, which only the list tells.
    settings, listed = fingerprint(source, "path"), short_hash(*request.listed)
    for name, (version, read) in files.items():
        origin = f"{name} ({request.repeat + 1})" if request.repeat else name
        before = request.cursors.get(origin)
        cursor = Cursor(settings=settings, version=short_hash(version, listed), listed=listed)
        if before and (before.settings, before.version) == (cursor.settings, cursor.version):
            continue
        try:
            yield _deliver(read(), origin, source, request.listed, before, cursor)
        except (InputError, MissingObjectError) as error:
            yield error


def _deliver(
    file: File, origin: str, source: TableSource, listed: pd.Index, before: Cursor | None, cursor: Cursor
) -> Delivery:
    start, cursor = _checksums(file, before.offset if before else 0, cursor)

    def delivery(rows: File) -> Delivery:
        return Delivery.of(origin, list(read_observations(rows, source, listed)), {origin: cursor})

    grew = before and (before.settings, before.listed, before.checksum) == (cursor.settings, cursor.listed, start)
    if before and grew and before.offset > 2 * OVERLAP_BYTES:
        # The end alone may be ambiguous where the whole is not, and its faults would name the wrong lines.
        with suppress(InputError):
            if header := header_of(file, source, KNOWN_HEADINGS):
                old, new = _end_of(file, before.offset)
                return _appended(before, *(delivery(File.of(file.name, header + end)) for end in (old, old + new)))
    return _since(before, delivery(file))


def _checksums(file: File, length: int, cursor: Cursor) -> tuple[int | None, Cursor]:
    """Return the checksum of a file's first bytes, if it has so many, and the cursor with that of the whole."""
    start, whole, size, block = None, 0, 0, b""
    for block in file.blocks():
        if size < length <= size + len(block):
            start = crc32(block[: length - size], whole)
        whole, size = crc32(block, whole), size + len(block)
    return start, cursor.model_copy(update={"offset": size, "checksum": whole}) if block.endswith(b"\n") else cursor


def _end_of(file: File, length: int) -> tuple[bytes, bytes]:
    """Return the last whole lines of a file's first bytes, and all that follows them."""
    with file.open() as stream:
        stream.seek(length - OVERLAP_BYTES)
        return stream.read(OVERLAP_BYTES).partition(b"\n")[2], stream.read()


def _appended(before: Cursor, old: Delivery, end: Delivery) -> Delivery:
    """Return the end of a file that only grew. `old` is that end without the new rows."""
    times = [*filter(None, (before.first, before.last)), *(_span(end.readings) if len(end.readings) else ())]
    facts: dict[str, object] = {"first": min(times, default=None), "last": max(times, default=None)}
    # The digest still holds unless a new row is about the time that it covers.
    if (then := before.digested or before.last) and _digest(old.readings, then) == _digest(end.readings, then):
        facts |= {"digest": before.digest, "digested": then}
    return replace(end, cursors={end.origin: end.cursors[end.origin].model_copy(update=facts)})


def _span(readings: pd.DataFrame) -> tuple[datetime, datetime]:
    return readings["time"].min().to_pydatetime(), readings["time"].max().to_pydatetime()


def _since(before: Cursor | None, whole: Delivery) -> Delivery:
    """Return what of a file may differ from the last time that it was read."""
    readings, cursor = whole.readings, whole.cursors[whole.origin]
    if readings.empty:
        return whole
    first, last = _span(readings)
    cursor = cursor.model_copy(update={"first": first, "last": last, "digest": _digest(readings, last)})
    whole = replace(whole, cursors={whole.origin: cursor})
    if before is None or before.first is None or before.last is None:
        return whole
    since, digested = before.first, before.digested or before.last
    if _digest(readings, digested) == before.digest:
        since = max(since, digested - SETTLED_AFTER)
        readings = readings[readings["time"] >= digested - SETTLED_AFTER]
    return replace(whole, readings=readings, rewrite=Rewrite(since, before.last, before.settings != cursor.settings))


def _digest(readings: pd.DataFrame, last: datetime) -> str:
    settled = (readings["time"] < last - SETTLED_AFTER).to_numpy()
    blocks = (slice(start, start + 2**20) for start in range(0, len(readings), 2**20))
    hashes = (pd.util.hash_pandas_object(readings[rows], index=False).to_numpy()[settled[rows]] for rows in blocks)
    return f"{sum(int(block.sum()) for block in hashes) % 2**64:x}"
