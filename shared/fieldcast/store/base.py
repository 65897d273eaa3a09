"""What a store offers, built on the five operations that a folder and a bucket each provide."""

from abc import ABC, abstractmethod
from datetime import date
from hashlib import sha256
from typing import TypeVar

from pydantic import BaseModel

from fieldcast.errors import CorruptObjectError, MissingObjectError
from fieldcast_schemas.base import ObjectRef

R = TypeVar("R", bound=BaseModel)

# File systems allow 255 bytes in a name, and S3 1,024 in a key with its prefix.
MAX_NAME_BYTES = 255
MAX_KEY_BYTES = 768


def day_prefix(region: str, kind: str, day: date) -> str:
    """Return the folder of one day's objects of a kind, without the final slash."""
    return f"{region}/{kind}/{day:%Y/%m/%d}"


def reference(key: str, data: bytes) -> ObjectRef:
    """Return the pointer to these bytes under this key."""
    return ObjectRef(key=key, size=len(data), sha256=sha256(data).hexdigest())


class Store(ABC):
    """Objects that are written once and never replaced. An outage raises `StoreUnavailableError`."""

    location: str
    """The folder or `s3://bucket/prefix`, free of secrets."""
    endpoint: str | None = None
    """Where a subscriber reaches the bucket."""

    @abstractmethod
    def read(self, key: str) -> bytes:
        """Return an object's bytes, or raise `MissingObjectError`."""

    @abstractmethod
    def create(self, key: str, data: bytes) -> bool:
        """Write a whole object unless the key is taken; return whether this call wrote it."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """Remove an object if it is there."""

    @abstractmethod
    def keys(self, folder: str) -> list[str]:
        """Return every key below a folder, at any depth, sorted."""

    @abstractmethod
    def children(self, folder: str) -> list[str]:
        """Return the keys and folders directly in a folder, sorted; folders end in a slash."""

    def put(self, stem: str, suffix: str, data: bytes) -> ObjectRef:
        """Store bytes under a key that ends in their hash, so that a repeat is harmless."""
        digest = sha256(data).hexdigest()
        ref = ObjectRef(key=f"{stem}-{digest[:16]}{suffix}", size=len(data), sha256=digest)
        self.create(ref.key, data)
        return ref

    def get(self, ref: ObjectRef) -> bytes:
        """Return the very bytes that a message points to."""
        data = self.read(ref.key)
        if reference(ref.key, data) != ref:
            raise CorruptObjectError(f"{ref.key} in {self.location} does not match its checksum; restore it.")
        return data

    def find(self, key: str, kind: type[R]) -> R | None:
        """Return the JSON record under a key, or None."""
        try:
            return kind.model_validate_json(self.read(key))
        except MissingObjectError:
            return None

    def record(self, key: str, record: R) -> R:
        """Write a JSON record and return the one that stands: of racing writers, the first wins."""
        if self.create(key, record.model_dump_json().encode()):
            return record
        return type(record).model_validate_json(self.read(key))

    def keys_between(self, region: str, kind: str, first: date | None, last: date) -> list[str]:
        """Return the keys of a kind from the day of `first` (None: the beginning) to that of `last`, inclusive."""
        low, high = day_prefix(region, kind, first) if first else "", day_prefix(region, kind, last)

        def spans(prefix: str) -> bool:
            prefix = prefix.removesuffix("/")[: len(high)]
            return low[: len(prefix)] <= prefix <= high

        months = (month for year in self.children(f"{region}/{kind}") if spans(year) for month in self.children(year))
        return [key for month in months if spans(month) for key in self.keys(month) if spans(key)]

    def last_key(self, folder: str, *, suffix: str = "") -> str | None:
        """Return the greatest key below a folder, without listing all of them."""
        for child in reversed(self.children(folder)):
            key = self.last_key(child, suffix=suffix) if child.endswith("/") else child
            if key and key.endswith(suffix):
                return key
        return None

    def _check_key(self, key: str) -> None:
        # Keys arrive in messages. One must neither reach outside the store nor fail in a way that looks like an outage.
        names = key.removesuffix("/").split("/") if key else []
        odd = any(name in ("", ".", "..") or len(name.encode()) > MAX_NAME_BYTES for name in names)
        if odd or len(key.encode()) > MAX_KEY_BYTES or min(key, default=" ") < " ":
            raise MissingObjectError(f"{key[:MAX_NAME_BYTES]!r} is not a key of {self.location}.")
