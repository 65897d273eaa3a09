"""The store as a prefix in an S3 bucket."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from minio.error import MinioException, S3Error
from urllib3.exceptions import HTTPError

from fieldcast.errors import InputError, MissingObjectError, StoreRefusedError, StoreUnavailableError
from fieldcast.store.base import Store
from fieldcast.store.connection import S3Settings

REMEDIES = {
    "NoSuchBucket": "create the bucket",
    "AccessDenied": "check what the credentials may do",
    "InvalidAccessKeyId": "check FIELDCAST_S3_ACCESS_KEY",
    "SignatureDoesNotMatch": "check FIELDCAST_S3_SECRET_KEY",
}


class S3Store(Store):
    """Needs a service that honours `If-None-Match` on writes, as AWS, SeaweedFS and MinIO do."""

    def __init__(self, location: str, settings: S3Settings | None = None) -> None:
        self.location = location.rstrip("/")
        if not (parts := re.fullmatch(r"s3://([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])((?:/[^/]+)*)", self.location)):
            raise InputError("An S3 location is s3://bucket/prefix, with a lower-case bucket and no credentials.")
        self.bucket, self.prefix = parts[1], f"{parts[2]}/".removeprefix("/")
        self.settings = settings or S3Settings.load()
        self.endpoint = str(self.settings.public_endpoint or self.settings.endpoint).rstrip("/")
        self.client = self.settings.client()

    def read(self, key: str) -> bytes:
        if not key or key.endswith("/"):
            raise MissingObjectError(f"'{key}' is a folder of {self.location}.")
        with self._access(key) as name:
            response = self.client.get_object(self.bucket, name)
            try:
                return response.read()
            finally:
                response.release_conn()

    def create(self, key: str, data: bytes) -> bool:
        with self._access(key) as name:
            try:
                # The public put_object would send this header as metadata, and replace the object.
                self.client._put_object(self.bucket, name, data, {"If-None-Match": "*"})
            except S3Error as error:
                if error.code == "PreconditionFailed":
                    return False
                raise
            return True

    def delete(self, key: str) -> None:
        with self._access(key) as name:
            self.client.remove_object(self.bucket, name)

    def keys(self, folder: str) -> list[str]:
        return list(self.versions(_inside(folder)))

    def children(self, folder: str) -> list[str]:
        return list(self._list(_inside(folder), recursive=False))

    def versions(self, start: str) -> dict[str, str]:
        """Return the ETag of every key that starts so, for users' files, which do change."""
        return {key: etag for key, etag in self._list(start, recursive=True).items() if not key.endswith("/")}

    def size(self, key: str) -> int:
        """Return an object's length without fetching it."""
        with self._access(key) as name:
            return self.client.stat_object(self.bucket, name).size or 0

    def download(self, key: str, file: Path) -> None:
        """Write an object to a file, without holding it in memory."""
        with file.open("wb") as copy:
            for block in self._blocks(key):
                copy.write(block)

    def _blocks(self, key: str) -> Iterator[bytes]:
        with self._access(key) as name, self.client.get_object(self.bucket, name) as response:
            yield from response.stream(2**20)

    def _list(self, start: str, *, recursive: bool) -> dict[str, str]:
        with self._access(start) as prefix:
            listing = self.client.list_objects(self.bucket, prefix, recursive)
            etags = {str(found.object_name): str(found.etag) for found in listing}
        # Some tools mark a folder with an empty object of its name.
        names = [name for name in sorted(etags) if not (name == prefix and name.endswith("/"))]
        return {name.removeprefix(self.prefix): etags[name] for name in names}

    @contextmanager
    def _access(self, key: str) -> Iterator[str]:
        self._check_key(key)
        try:
            yield self.prefix + key
        except S3Error as error:
            if error.code == "NoSuchKey":
                raise MissingObjectError(f"{key} is not in {self.location}.") from None
            kind = StoreRefusedError if error.code in ("NoSuchBucket", "AccessDenied") else StoreUnavailableError
            raise kind(self._fault(f"{error.code} for '{key}'", REMEDIES.get(str(error.code)))) from None
        except (MinioException, HTTPError, OSError, ValueError) as error:
            # The error's own text may hold an address with an identity token in it.
            raise StoreUnavailableError(self._fault(type(getattr(error, "reason", None) or error).__name__)) from None

    def _fault(self, cause: str, remedy: str | None = None) -> str:
        remedy = remedy or "check that it runs, and the FIELDCAST_S3_* settings"
        return f"Cannot use {self.location} at {self.settings.endpoint}: {cause}; {remedy}."


def _inside(folder: str) -> str:
    return f"{folder.removesuffix('/')}/" if folder else ""
