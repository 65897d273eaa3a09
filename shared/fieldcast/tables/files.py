"""From a path or a glob to the bytes of each file, unpacked."""

import bz2
import glob
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path, PurePath
from typing import Any
from zipfile import BadZipFile, ZipFile

import pyarrow as pa

from fieldcast.bucket_files import on_disk
from fieldcast.errors import InputError

MAX_FILE_BYTES = 4 * 2**30
_BLOCK_BYTES = 2**24
_DECOMPRESSORS: dict[bytes, Callable[[BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda packed: pa.CompressedInputStream(packed, "zstd"),
}


@dataclass(frozen=True)
class File:
    """Bytes, and the name that messages give them."""

    name: str
    data: bytes

    @property
    def is_workbook(self) -> bool:
        """Whether these are the bytes of a spreadsheet, once archives are unpacked."""
        return self.data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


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
    """Return a file's bytes."""
    try:
        _check_size(str(path), path.stat().st_size)
        return File(str(path), path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def unpacked(file: File) -> Iterator[File]:
    """Yield the file decompressed, or each member of a zip archive."""
    try:
        for member in _members(file):
            opener = next((opener for magic, opener in _DECOMPRESSORS.items() if member.data.startswith(magic)), None)
            yield File(member.name, _read_all(member.name, opener(BytesIO(member.data)))) if opener else member
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, BadZipFile, pa.ArrowException) as error:
        raise InputError(f"Cannot unpack {file.name}: {error}. If it is cut off or damaged, copy it again.") from None


def _members(file: File) -> Iterator[File]:
    if not file.data.startswith(b"PK\x03\x04"):
        yield file
        return
    archive = ZipFile(BytesIO(file.data))
    _check_size(file.name, sum(member.file_size for member in archive.infolist()))
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        yield file
        return
    for name in sorted(archive.namelist()):
        if not name.endswith("/") and not is_side_file(name):
            yield File(f"{file.name}/{name}", archive.read(name))


def _read_all(name: str, stream: Any) -> bytes:
    whole = BytesIO()
    while whole.write(stream.read(_BLOCK_BYTES)):
        _check_size(name, whole.tell())
    return whole.getvalue()


def _check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{name} holds over {MAX_FILE_BYTES:,} bytes; split it by year or station and use a glob.")
