"""Keeping an idle service small. Left alone, the allocators hold what the largest job freed for good."""

import ctypes
import gc
import os

M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Call before pyarrow is imported. Otherwise it and each thread get heaps of their own, which never empty."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        set_option(M_ARENA_MAX, 1)


def return_memory() -> None:
    """Give what is free back to the system."""
    import pyarrow

    gc.collect()
    pyarrow.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
