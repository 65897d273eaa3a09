"""Child processes that log to a file, and waiting for what they do."""

import os
import random
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
LOOPBACK = "127.0.0.1"
# Below the ports of outgoing connections, one of which could take a stopped server's port.
_ports = iter(random.sample(range(12000, 32000), 20000))


def free_port() -> int:
    """Return a port that nothing listens on, and that this process has not handed out before."""
    return next(filter(is_free, _ports))


def is_free(port: int) -> bool:
    """Return whether a server could take a port. Whatever has it is not called."""
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def wait_for(condition: Callable[[], T | None], what: str, seconds: float = 180, every: float = 0.1) -> T:
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds:g} s for {what}")
        time.sleep(every)
    return value


class Process:
    """A program that can be stopped and started again."""

    def __init__(self, command: Sequence[str | Path], log: Path, variables: Mapping[str, str] | None = None) -> None:
        self.command, self.log, self.variables = command, log, dict(variables or {})
        self.child: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        return self.child is not None and self.child.poll() is None

    def launch(self) -> None:
        self.log.parent.mkdir(parents=True, exist_ok=True)
        # The caller's own deployment and cloud account must not leak into a local stack.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("FIELDCAST_", "AWS_"))}
        with self.log.open("ab") as log:
            self.child = subprocess.Popen(
                self.command,
                cwd=self.log.parent,
                env=inherited | self.variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def wait_until(self, condition: Callable[[], T | None], what: str) -> T:
        """Wait for something that this process does, and fail at once if it ends instead."""

        def alive_and_true() -> T | None:
            alive, value = self.running, condition()
            if not (alive or value):
                raise ChildProcessError(f"No {what}; {self.log} ends with:\n{self.log.read_text()[-3000:]}")
            return value

        return wait_for(alive_and_true, f"{what} (see {self.log})")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int | None:
        """End the process and return its exit status."""
        if self.child is None:
            return None
        self.child.send_signal(how)
        try:
            return self.child.wait(60)
        except subprocess.TimeoutExpired:
            return self.kill()

    def kill(self) -> int | None:
        return self.stop(signal.SIGKILL)
