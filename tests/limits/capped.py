"""The `fieldcast` program in a process that cannot take much memory or CPU time."""

import multiprocessing
import os
import re
import resource
import sys
from contextlib import contextmanager
from pathlib import Path

SPARE_BYTES = 2**30
"""Beyond what the program's modules reserve, which includes a gigabyte for Arrow's pool."""
CPU_S = 60
LIMITS = {}
"""The figures of each row of docs/limits.md, as the code has them."""

# Each process is a copy of one that has imported the program, which spares it two seconds.
_PROCESSES = multiprocessing.get_context("forkserver")
_COMMANDS = ("check", "forecast", "init", "serve", "train")
_PROCESSES.set_forkserver_preload([f"fieldcast_services.commands.{name}" for name in _COMMANDS])
# Each thread takes a stack, which the cap counts.
_FEW_THREADS = {"OMP_NUM_THREADS": "2"}


def limit(row, *figures):
    """Mark the test that goes past a row of docs/limits.md."""
    LIMITS[row] = list(figures)
    return lambda test: test


@contextmanager
def running(folder, *arguments):
    """Yield the process of a command. It runs in a folder, and prints to `printed` there."""
    process = _PROCESSES.Process(target=_main, args=(folder, list(map(str, arguments)), os.environ | _FEW_THREADS))
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def finished(folder, *arguments):
    """Return a command's exit status, and what it printed."""
    with running(folder, *arguments) as process:
        process.join()
    return process.exitcode, (folder / "printed").read_text()


def refusal(folder, *arguments):
    """Return what a command says as it fails, by default `check`."""
    status, printed = finished(folder, *arguments or ("check", "region.toml", "--no-plot"))
    assert (status, "Traceback" in printed) == (1, False), printed[-3000:]
    return printed


def _main(folder, arguments, variables):
    os.environ.clear()
    os.environ.update(variables)
    os.chdir(folder)
    log = os.open("printed", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    for stream in (1, 2):
        os.dup2(log, stream)
    from fieldcast_services.cli.main import main

    taken = int(re.search(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    resource.setrlimit(resource.RLIMIT_DATA, (taken + SPARE_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_S,) * 2)
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    sys.argv = ["fieldcast", *arguments]
    main()
