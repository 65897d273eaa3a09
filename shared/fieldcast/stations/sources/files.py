"""Tables in a folder or a bucket. Only files that changed are read."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

import pandas as pd

from fieldcast.bucket_files import objects_at
from fieldcast.errors import InputError, MissingObjectError
from fieldcast.stations.observations import read_observations
from fieldcast.stations.settings import BucketSource, FileSource, TableSource
from fieldcast.stations.sources.delivery import Cursor, Deliveries, Delivery, Request, Rewrite, fingerprint, short_hash
from fieldcast.tables.files import File, is_side_file, matching, read_file

SETTLED_AFTER = timedelta(days=2)
"""A file that only grew within this time of its end is not compared with the store any further back."""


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
        return File(f"{bucket.location}/{key}", bucket.read(key))

    keys = [key for key in versions if not is_side_file(key)]
    return _changed(source, request, {f"{bucket.location}/{key}": (versions[key], partial(read, key)) for key in keys})


def _changed(source: TableSource, request: Request, files: Mapping[str, tuple[str, Callable[[], File]]]) -> Deliveries:
    # A file may name its stations in its headings or by its own name, which only the list tells.
    settings, listed = fingerprint(source, "path"), short_hash(*request.listed)
    for name, (version, read) in files.items():
        origin = f"{name} ({request.repeat + 1})" if request.repeat else name
        before, cursor = request.cursors.get(origin), Cursor(settings=settings, version=short_hash(version, listed))
        if before and (before.settings, before.version) == (cursor.settings, cursor.version):
            continue
        try:
            whole = Delivery.of(origin, list(read_observations(read(), source, request.listed)), {origin: cursor})
        except (InputError, MissingObjectError) as error:
            yield error
        else:
            yield _since(before, whole)


def _since(before: Cursor | None, whole: Delivery) -> Delivery:
    """Return what of a file may differ from the last time that it was read."""
    readings, cursor = whole.readings, whole.cursors[whole.origin]
    if readings.empty:
        return whole
    first, last = readings["time"].min().to_pydatetime(), readings["time"].max().to_pydatetime()
    cursor = cursor.model_copy(update={"first": first, "last": last, "digest": _digest(readings, last)})
    whole = replace(whole, cursors={whole.origin: cursor})
    if before is None or before.first is None or before.last is None:
        return whole
    since = before.first
    if _digest(readings, before.last) == before.digest:
        since = max(since, before.last - SETTLED_AFTER)
        readings = readings[readings["time"] >= before.last - SETTLED_AFTER]
    return replace(whole, readings=readings, rewrite=Rewrite(since, before.last, before.settings != cursor.settings))


def _digest(readings: pd.DataFrame, last: datetime) -> str:
    settled = (readings["time"] < last - SETTLED_AFTER).to_numpy()
    blocks = (slice(start, start + 2**20) for start in range(0, len(readings), 2**20))
    hashes = (pd.util.hash_pandas_object(readings[rows], index=False).to_numpy()[settled[rows]] for rows in blocks)
    return f"{sum(int(block.sum()) for block in hashes) % 2**64:x}"
