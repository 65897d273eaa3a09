"""From a path or a glob to the bytes of each file, unpacked. Large files are streamed, never held whole."""

import bz2
import glob
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from io import BufferedReader, BytesIO
from pathlib import Path, PurePath
from typing import IO, Any, Self
from zipfile import BadZipFile, ZipFile

import pyarrow as pa

from fieldcast.errors import InputError
from fieldcast.store.bucket_files import on_disk
from fieldcast.tables.limits import require_bytes

ZIP = b"PK\x03\x04"
_HEAD_BYTES = 2**18
_UNPACKED_ONCE_BYTES = 2**26
"""A longer content is unpacked again each time that it is read."""
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda packed: BufferedReader(pa.CompressedInputStream(packed, "zstd")),
}

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True)
class File:
    """Bytes that can be read any number of times, and the name that messages give them."""

    name: str
    open: Opener

    @classmethod
    def of(cls, name: str, data: bytes) -> Self:
        """Return bytes in memory as a file."""
        return cls(name, partial(BytesIO, data))

    @cached_property
    def head(self) -> bytes:
        """The start, which shows the file's kind and holds its header."""
        with self.open() as stream:
            return stream.read(_HEAD_BYTES)

    def blocks(self, size: int = 2**20) -> Iterator[bytes]:
        """Yield the bytes, and refuse a file that turns out to be too long."""
        total = 0
        with self.open() as stream:
            while block := stream.read(size):
                require_bytes(self.name, total := total + len(block))
                yield block

    def whole(self) -> bytes:
        """Return the bytes, once it is known that they are not too many."""
        size = sum(map(len, self.blocks()))
        with self.open() as stream:
            return stream.read(size)


def is_side_file(name: str) -> bool:
    """Return whether a file is one that editors and file managers leave beside the data."""
    return PurePath(name).name.startswith((".", "~$", "Thumbs.db", "desktop.ini"))


def matching(pattern: Path) -> list[Path]:
    """Return the file, the files in the folder, or those that the glob matches, by name."""
    if (pattern := on_disk(pattern)).is_file():
        return [pattern]
    # The part that exists is literal, whatever brackets its name holds.
    root = next(folder for folder in (pattern, *pattern.parents) if folder.is_dir())
    names = glob.glob("*" if root == pattern else str(pattern.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    paths = sorted(root / name for name in names if (root / name).is_file() and not is_side_file(name))
    if not paths:
        raise InputError(f"No file matches {pattern}; mend `path`, which is relative to the region file.")
    return paths


def read_file(path: Path) -> File:
    """Return a file on disk."""

    def opened() -> IO[bytes]:
        try:
            require_bytes(str(path), path.stat().st_size)
            return path.open("rb")
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None

    return File(str(path), opened)


@contextmanager
def unpacking(file: File) -> Iterator[None]:
    """Name the file in the error of a damaged archive, which may show at any point of reading it."""
    try:
        yield
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, BadZipFile, pa.ArrowInvalid) as error:
        raise InputError(f"Cannot unpack {file.name}: {error}. If it is cut off or damaged, copy it again.") from None


def unpacked(file: File) -> Iterator[File]:
    """Yield the file decompressed, or each member of a zip archive."""
    for member in _members(file):
        opener = next((opener for magic, opener in _DECOMPRESSORS.items() if member.head.startswith(magic)), None)
        yield _decompressed(member, opener) if opener else member


def _members(file: File) -> Iterator[File]:
    if not file.head.startswith(ZIP):
        yield file
        return
    with file.open() as stream, ZipFile(stream) as archive:
        require_bytes(file.name, sum(member.file_size for member in archive.infolist()))
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            yield file
            return
        for name in sorted(archive.namelist()):
            if not name.endswith("/") and not is_side_file(name):
                yield _held_if_short(f"{file.name}/{name}", partial(archive.open, name))


def _decompressed(file: File, opener: Callable[[IO[bytes]], Any]) -> File:
    @contextmanager
    def opened() -> Iterator[IO[bytes]]:
        with file.open() as packed, opener(packed) as stream:
            yield stream

    return _held_if_short(file.name, opened)


def _held_if_short(name: str, opened: Opener) -> File:
    with opened() as stream:
        start = stream.read(_UNPACKED_ONCE_BYTES)
    return File.of(name, start) if len(start) < _UNPACKED_ONCE_BYTES else File(name, opened)
