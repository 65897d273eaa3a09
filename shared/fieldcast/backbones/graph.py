"""A trained network as ONNX, run without torch."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fieldcast.backbones.machine import wants_gpu
from fieldcast.common.arrays import Floats, Ints

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
BATCH_ROWS = 128
"""Few enough that a layer's values stay in the CPU's cache."""
THREADS = min(os.cpu_count() or 1, 8)

Batch = dict[str, NDArray[Any]]
Feed = Callable[[Ints], Batch]
"""Makes a network's inputs for some rows, by the names of its arguments."""


def onnx_wants_gpu() -> bool:
    """Import onnxruntime with its telemetry off, and return whether it is to use a GPU."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    absence = "onnxruntime has no GPU; install onnxruntime-gpu in its place"
    return wants_gpu(CUDA in onnxruntime.get_available_providers(), absence)


@dataclass(frozen=True)
class Graph:
    """Its session opens on first use, so a service that only loads the model pays nothing."""

    onnx: bytes

    def run(self, feed: Feed, rows: Ints) -> Floats:
        """Return the network's value for each of some rows."""
        session, used = self._session, [each.name for each in self._session.get_inputs()]

        def of(some: Ints) -> Any:
            batch = feed(some)
            return session.run(None, {name: batch[name] for name in used})[0]

        with ThreadPoolExecutor(THREADS) as pool:
            return np.concatenate(list(pool.map(of, np.array_split(rows, -(-len(rows) // BATCH_ROWS)))))

    @cached_property
    def _session(self) -> Any:
        gpu = onnx_wants_gpu()
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # The layers are too small to share among threads, so whole batches run side by side.
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(self.onnx, options, [(CUDA, {"use_tf32": 0}), CPU] if gpu else [CPU])
        # Where the GPU does not start, onnxruntime carries on without it.
        wants_gpu(CUDA in session.get_providers(), "onnxruntime could not start the GPU; check the driver")
        return session
