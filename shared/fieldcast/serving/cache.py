"""A cache of bounded size for things that never change."""

from collections.abc import Callable, Hashable
from contextvars import ContextVar
from threading import Lock
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache

T = TypeVar("T")

_may_load = ContextVar("may_load", default=True)


class ColdError(Exception):
    """What was asked for would have to be loaded."""


def if_warm(work: Callable[..., T], *arguments: Any) -> T:
    """Return what a call gives from the caches alone, or raise `ColdError`. So an event loop never waits for I/O."""
    token = _may_load.set(False)
    try:
        return work(*arguments)
    finally:
        _may_load.reset(token)


class Cache:
    """Forgets what was used longest ago. Threads that miss the same key load it once."""

    def __init__(self, most_bytes: int) -> None:
        self._entries: LRUCache[Hashable, tuple[Any, int]] = LRUCache(most_bytes, lambda entry: entry[1])
        self._loading: WeakValueDictionary[Hashable, Lock] = WeakValueDictionary()
        self._lock = Lock()

    @property
    def bytes(self) -> int:
        return int(self._entries.currsize)

    def get(self, key: Hashable, load: Callable[[], tuple[T, int]]) -> T:
        """Return a key's value. `load` gives it with its size in bytes."""
        entry: tuple[T, int] | None
        with self._lock:
            if entry := self._entries.get(key):
                return entry[0]
            if not _may_load.get():
                raise ColdError
            turn = self._loading.setdefault(key, Lock())
        with turn:
            with self._lock:
                entry = self._entries.get(key)
            entry = entry or load()
            if entry[1] <= self._entries.maxsize:
                with self._lock:
                    self._entries[key] = entry
        return entry[0]

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
