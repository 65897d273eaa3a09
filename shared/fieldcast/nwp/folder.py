"""Which fields a folder's GRIB2 files hold. Runs and leads come from the messages, never from names."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import NamedTuple

from fieldcast.errors import InputError
from fieldcast.nwp.messages import MAX_PREAMBLE_BYTES, START, BadGribError, Buffer, Field, Label, fields_at, scan
from fieldcast.store.bucket_files import on_disk

CACHED_FILES = 100_000

# Other files are passed over, but one with such a name must be GRIB: it may be a failed download.
_GRIB_NAME = re.compile(r"\.(gri?b2?|f\d{3}|anl)(\.(gz|bz2|xz|zip))?$", re.IGNORECASE)


class File(NamedTuple):
    """A file as it is at one moment."""

    path: Path
    size: int
    modified_ns: int


def files_in(path: Path) -> list[File]:
    """Return a file, or all below a folder except the hidden ones."""
    if not (path := on_disk(path)).exists():
        raise InputError(
            f"[forecast] path names {path}, which does not exist; mend it, or remove it to use the archive."
        )
    below = (file for file in path.rglob("*") if not any(part[0] == "." for part in file.relative_to(path).parts))
    states = ((file, file.stat()) for file in ([path] if path.is_file() else sorted(below)) if file.is_file())
    return [File(file, state.st_size, state.st_mtime_ns) for file, state in states]


@contextmanager
def opened(path: Path) -> Iterator[Buffer]:
    """Yield a file's bytes without reading them, and name the file in any error about them."""
    try:
        with path.open("rb") as file:
            if not file.read(1):
                yield b""
                return
            with mmap(file.fileno(), 0, access=ACCESS_READ) as data:
                yield data
    except BadGribError as error:
        raise InputError(
            f"{path} is not whole GRIB2: {error}. Download it again, unpack it if it is compressed, or move it away."
        ) from None


@lru_cache(maxsize=CACHED_FILES)
def runs_in(file: File) -> dict[datetime, list[int]]:
    """Return where the messages with known fields start, by run. A file that is not GRIB has no runs."""
    offsets: dict[datetime, list[int]] = {}
    with opened(file.path) as data:
        if START.search(data[:MAX_PREAMBLE_BYTES]) or _GRIB_NAME.search(file.path.name):
            for field in scan(data):
                offsets.setdefault(field.init_time, []).extend([field.offset] if field.label else [])
    return offsets


def known_fields(file: File, init_time: datetime) -> list[tuple[Label, Field]]:
    """Return those of a run's fields that the table of variables has."""
    with opened(file.path) as data:
        fields = [field for offset in dict.fromkeys(runs_in(file)[init_time]) for field in fields_at(data, offset)]
    return [(field.label, field) for field in fields if field.label]
