"""Short names that change when their inputs do."""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path


def fingerprint(*parts: object) -> str:
    """Return a short digest of values that have a stable `repr`."""
    return sha256(repr(parts).encode()).hexdigest()[:16]


def fingerprint_of_files(files: Sequence[Path], *settings: object) -> str:
    """Return a digest that changes when a file or a setting does, without reading the files."""
    return fingerprint([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files], settings)
