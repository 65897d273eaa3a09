"""Blocks of array work on several cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

THREADS = min(os.cpu_count() or 1, 4)

Block = TypeVar("Block")
Result = TypeVar("Result")


def in_threads(work: Callable[[Block], Result], blocks: Iterable[Block]) -> list[Result]:
    """Return each block's result, in order. Unlike `Executor.map`, this makes only a few blocks ahead."""
    results: list[Result] = []
    blocks = iter(blocks)
    with ThreadPoolExecutor(THREADS) as pool:
        while some := list(islice(blocks, 8 * THREADS)):
            results += pool.map(work, some)
    return results
