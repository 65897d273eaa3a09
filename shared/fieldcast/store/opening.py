"""From a location to a store whose format this release can read."""

import os
from pathlib import Path

from fieldcast.errors import InputError
from fieldcast.store.base import Store
from fieldcast.store.folder import FolderStore
from fieldcast_schemas.base import Record

FORMAT_VERSION = 1
FORMAT_KEY = "format.json"
DEFAULT_LOCATION = "fieldcast-store"


class StoreFormat(Record):
    """The first object of every store."""

    format_version: int


def open_store(location: str | Path | Store | None = None) -> Store:
    """Open a store, and start it if it is new. The default is `FIELDCAST_STORE`, else `./fieldcast-store`."""
    if isinstance(location, Store):
        return location
    store = _at(str(location or os.environ.get("FIELDCAST_STORE") or DEFAULT_LOCATION))
    found = (store.find(FORMAT_KEY, StoreFormat) or _start(store)).format_version
    if found > FORMAT_VERSION:
        raise InputError(
            f"{store.location} has store format {found}, and this release reads up to {FORMAT_VERSION}; "
            "upgrade Fieldcast."
        )
    return store


def _at(location: str) -> Store:
    if location.startswith("s3:"):
        from fieldcast.store.s3 import S3Store

        return S3Store(location)
    if "://" in location:
        raise InputError(f"A store is a folder or s3://bucket/prefix, not {location.partition('://')[0]}://.")
    return FolderStore(Path(location).expanduser())


def _start(store: Store) -> StoreFormat:
    started = store.record(FORMAT_KEY, StoreFormat(format_version=FORMAT_VERSION))
    if store.create(FORMAT_KEY, started.model_dump_json().encode()):
        store.delete(FORMAT_KEY)
        raise InputError(
            f"{store.location} ignores If-None-Match on writes, so two workers could publish different forecasts "
            "under one name; use an S3 service that has conditional writes."
        )
    return started
