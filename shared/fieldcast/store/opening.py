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
    store = FolderStore(Path(location or os.environ.get("FIELDCAST_STORE") or DEFAULT_LOCATION))
    found = store.record(FORMAT_KEY, StoreFormat(format_version=FORMAT_VERSION)).format_version
    if found > FORMAT_VERSION:
        raise InputError(
            f"{store.location} has store format {found}, and this release reads up to {FORMAT_VERSION}; "
            "upgrade Fieldcast."
        )
    return store
