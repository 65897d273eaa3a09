"""The store as a folder on disk."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from fieldcast.errors import MissingObjectError, StoreUnavailableError
from fieldcast.store.base import Store


class FolderStore(Store):
    """Keys are paths. A file appears whole or not at all."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.location = str(self.root)

    def read(self, key: str) -> bytes:
        with self._access(key) as path:
            try:
                return path.read_bytes()
            except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
                raise MissingObjectError(f"{key} is not in {self.location}.") from None

    def create(self, key: str, data: bytes) -> bool:
        with self._access(key) as path:
            if path.exists():
                return False
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f".{uuid4().hex}")
            try:
                with draft.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                # Unlike a rename, a link fails when another writer came first.
                path.hardlink_to(draft)
            except FileExistsError:
                return False
            finally:
                draft.unlink(missing_ok=True)
            return True

    def delete(self, key: str) -> None:
        with self._access(key) as path:
            path.unlink(missing_ok=True)

    def keys(self, folder: str) -> list[str]:
        return sorted(
            key for child in self.children(folder) for key in (self.keys(child) if child.endswith("/") else [child])
        )

    def children(self, folder: str) -> list[str]:
        prefix = f"{folder.removesuffix('/')}/" if folder else ""
        with self._access(prefix) as path:
            entries = list(os.scandir(path)) if path.is_dir() else []
        return sorted(prefix + entry.name + "/" * entry.is_dir() for entry in entries if entry.name[0] != ".")

    @contextmanager
    def _access(self, key: str) -> Iterator[Path]:
        self._check_key(key)
        try:
            yield self.root / key
        except OSError as error:
            raise StoreUnavailableError(f"Cannot use the store {self.location}: {error.strerror} ({key}).") from error
