"""Which fields a folder's GRIB2 files hold. Runs and leads come from the messages, never from names."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import NamedTuple

from fieldcast.errors import InputError
from fieldcast.nwp.messages import MAX_PREAMBLE_BYTES, START, BadGribError, Buffer, Field, scan

# Other files are passed over, but one with such a name must be GRIB: it may be a failed download.
_GRIB_NAME = re.compile(r"\.(gri?b2?|f\d{3}|anl)(\.(gz|bz2|xz|zip))?$", re.IGNORECASE)


class File(NamedTuple):
    """A file as it is at one moment."""

    path: Path
    size: int
    modified_ns: int


def files_in(path: Path) -> list[File]:
    """Return a file, or all below a folder except the hidden ones."""
    if not path.exists():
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


def fields_in(path: Path) -> Iterator[Field]:
    """Yield a GRIB file's fields; other files have none."""
    with opened(path) as data:
        if START.search(data[:MAX_PREAMBLE_BYTES]) or _GRIB_NAME.search(path.name):
            yield from scan(data)
