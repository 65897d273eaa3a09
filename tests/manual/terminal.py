"""Where a reader types the manual's blocks."""

import os
import signal
import subprocess
import sys
from contextlib import chdir, suppress
from pathlib import Path

from infra.processes import Process

BASH = ["bash", "-e", "-o", "pipefail", "-c"]


class Terminal:
    """Its folder is the reader's, and programs in `bin` there come first."""

    def __init__(self, folder):
        self.folder, self.started = folder, []

    def environment(self):
        path = os.pathsep.join([str(self.folder / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
        return os.environ | {"PATH": path, "no_proxy": "*", "MAKEFLAGS": ""}

    def run(self, block, blanks=None):
        """Return what a block prints. Each of its commands must succeed."""
        return self.type(block.filled_in(blanks))

    def type(self, text):
        done = subprocess.run([*BASH, text], cwd=self.folder, env=self.environment(), capture_output=True, text=True)
        assert done.returncode == 0, f"{text}\n{done.stdout}{done.stderr}"
        return done.stdout

    def start(self, block, blanks=None):
        """Return the process of a block whose last command goes on until it is stopped."""
        log = self.folder / f"terminal-{len(self.started)}.log"
        self.started.append(process := Process(["setsid", *BASH, block.filled_in(blanks)], log, self.environment()))
        process.launch()
        return process

    def python(self, block, blanks=None, **given):
        """Return a Python block's variables."""
        with chdir(self.folder):
            exec(compile(block.filled_in(blanks), block.page, "exec"), given)
        return given

    def close(self):
        for process in self.started:
            with suppress(ProcessLookupError):
                os.killpg(process.child.pid, signal.SIGKILL)
            process.child.wait()


def says(process, words):
    """Wait until a started block has printed something."""
    process.wait_until(lambda: words in process.log.read_text(), f"'{words}'")
