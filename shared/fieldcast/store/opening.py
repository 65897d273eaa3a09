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
    if not is_started(store := store_at(location)):
        _check(store, _start(store))
    return store


def is_started(store: Store) -> bool:
    """Return whether anything was ever written to a store. One of a newer format is an error."""
    if found := store.find(FORMAT_KEY, StoreFormat):
        _check(store, found)
    return found is not None


def _check(store: Store, found: StoreFormat) -> None:
    if found.format_version > FORMAT_VERSION:
        raise InputError(
            f"{store.location} has store format {found.format_version}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade Fieldcast."
        )


def store_at(location: str | Path | Store | None) -> Store:
    """Return a store without touching it."""
    if isinstance(location, Store):
        return location
    location = str(location or os.environ.get("FIELDCAST_STORE") or DEFAULT_LOCATION)
    if location.startswith("s3:"):
        from fieldcast.store.s3 import S3Store

        return S3Store(location)
    if "://" in location:
        raise InputError(f"A store is a folder or s3://bucket/prefix, not {location.partition('://')[0]}://.")
    return FolderStore(Path(location).expanduser())


def _start(store: Store) -> StoreFormat:
    started = store.record(FORMAT_KEY, StoreFormat(format_version=FORMAT_VERSION))
    require_conditional_writes(store, FORMAT_KEY, started.model_dump_json().encode())
    return started


def require_conditional_writes(store: Store, key: str, data: bytes) -> None:
    """Write an object that is there already. A store that takes it is refused, and loses the object."""
    if store.create(key, data):
        store.delete(key)
        raise InputError(
            f"{store.location} ignores If-None-Match on writes, so two workers could publish different forecasts "
            "under one name; use an S3 service that has conditional writes."
        )
