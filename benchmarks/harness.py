"""What the benchmarks share: a row of the table, and how time and memory are taken."""

import io
import multiprocessing
import os
import re
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    """One figure, with the bound that it must keep."""

    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    @property
    def holds(self):
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )


def median_seconds(work, repeats=5):
    """Return the median wall time of a call."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def in_fresh_process(function, *arguments):
    """Return a top-level function's result, and the peak resident MB of the new process that ran it."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, arguments).result()


def _with_peak(function, arguments):
    result = function(*arguments)
    # getrusage would report the parent's peak, which a child inherits across exec.
    return result, int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def command(folder, *words):
    """Return the wall seconds and the peak resident MB of `fieldcast`, started in a folder."""
    start = time.perf_counter()
    _, peak_mb = in_fresh_process(_run_command, folder, words)
    return time.perf_counter() - start, peak_mb


def _run_command(folder, words):
    from fieldcast_services.cli.main import app

    with chdir(folder), redirect_stdout(io.StringIO()):
        assert not app(list(words), standalone_mode=False)


def real_data():
    """Return the folder of real test data, which stays out of the repository."""
    folder = Path(os.environ.get("FIELDCAST_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        raise SystemExit("This benchmark needs real data: set FIELDCAST_TEST_DATA to a folder with cases/ and samples/")
    return folder
