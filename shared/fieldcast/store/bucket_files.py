"""A user's input files in a bucket. Their readers get copies in the user's cache, which are kept up to date."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from fieldcast.errors import InputError, StoreRefusedError

if TYPE_CHECKING:
    from fieldcast.store.s3 import S3Store

SIDECARS = (".prj", ".hdr", ".tfw", ".aux.xml")
"""Some rasters keep their projection or layout in a second file."""


def in_bucket(path: Path) -> bool:
    """Return whether a path was written `s3://bucket/key`."""
    return path.parts[:1] == ("s3:",)


def objects_at(location: str) -> tuple["S3Store", dict[str, str]]:
    """Return the bucket of `s3://bucket/key`, and by key the ETags of that object, that folder or that glob."""
    from fieldcast.store.s3 import S3Store

    name, _, pattern = location.removeprefix("s3://").partition("/")
    bucket, pattern = S3Store(f"s3://{name}"), pattern.removesuffix("/")
    with _permitted():
        listed = bucket.versions(_literal_start(pattern))
    # As in a folder, **/ also stands for no folder at all.
    globs = pattern, pattern.replace("**/", ""), f"{pattern}/*" if pattern else "*"
    found = {key: tag for key, tag in listed.items() if key == pattern or any(fnmatchcase(key, one) for one in globs)}
    if not found:
        raise InputError(f"No object matches {location}; upload it, or mend the region file.")
    return bucket, found


def on_disk(path: Path) -> Path:
    """Return a path that can be opened: a local one as it is, and for one in a bucket that of a current copy."""
    if not in_bucket(path):
        return path
    location = "s3://" + "/".join(path.parts[1:])
    bucket, objects = objects_at(location)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "fieldcast", "inputs")
    folder = cache / sha256(f"{bucket.settings.endpoint} {location}".encode()).hexdigest()[:12] / bucket.bucket
    with _permitted():
        objects |= _sidecars(bucket, path, objects)
        for key, tag in objects.items():
            _copy(bucket, key, tag, folder)
    for file in [file for file in folder.rglob("*") if file.is_file()]:
        if file.relative_to(folder).as_posix() not in objects:
            file.unlink(missing_ok=True)
    return folder.joinpath(*path.parts[2:])


def _literal_start(pattern: str) -> str:
    return re.split(r"[*?\[]", pattern)[0]


def _sidecars(bucket: "S3Store", path: Path, objects: dict[str, str]) -> dict[str, str]:
    if not path.suffix:
        return {}
    stems = {key.removesuffix(PurePath(key).suffix) for key in objects}
    wanted = {name + suffix for name in (*stems, *objects) for suffix in SIDECARS}
    beside = bucket.versions(_literal_start("/".join(path.with_suffix("").parts[2:])))
    return {key: tag for key, tag in beside.items() if key in wanted}


def _copy(bucket: "S3Store", key: str, tag: str, folder: Path) -> None:
    # Readers know a changed file by its time. One made from the ETag is the same on every replica.
    file, time = folder / key, int(sha256(tag.encode()).hexdigest(), 16) % 2**30
    if file.is_file() and file.stat().st_mtime == time:
        return
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as drafts:
        bucket.download(key, draft := Path(drafts, "draft"))
        os.utime(draft, (time, time))
        file.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(file)


@contextmanager
def _permitted() -> Iterator[None]:
    """Services wait out a store that refuses them. One region's wrong bucket must not hold up all the others."""
    try:
        yield
    except StoreRefusedError as error:
        raise InputError(f"{error} A region file names it.") from None
