"""Workloads as containers of the built image.

They share one loopback network, so each gets an address on it, which stands in wherever it says 0.0.0.0. Nothing else
in a command, a variable or a file is changed.
"""

import json
import socket
import subprocess
from itertools import count
from uuid import uuid4

import httpx

from infra.checks.image import IMAGE, LIMITS, PODMAN
from infra.checks.manifests import output
from infra.install import installed
from infra.processes import LOOPBACK, Process

_addresses = (f"127.0.1.{number}" for number in count(1))
client = httpx.Client(trust_env=False, timeout=30)


def new_address():
    return next(_addresses)


class Container(Process):
    def __init__(self, workload, folder, hosts, address=None):
        self.workload, self.address, self.id = workload, address or new_address(), f"{workload.name}-{uuid4().hex[:6]}"
        options = [
            *("--name", self.id, "--network", "host", *LIMITS, "--cap-drop", "ALL"),
            *("--security-opt", "no-new-privileges", "--read-only-tmpfs=false", "--http-proxy=false"),
            f"--read-only={workload.read_only}",
            *(f"--add-host={name}:{address}" for name, address in hosts.items()),
            *(f"--env={name}={self._own(value)}" for name, value in workload.variables.items()),
            *(f"--volume={self._volume(folder, path, content)}" for path, content in workload.mounts.items()),
        ]
        options += ["--user", workload.user] if workload.user else []
        options += ["--memory", str(workload.memory_bytes)] if workload.memory_bytes else []
        options += ["--entrypoint", json.dumps([*map(self._own, workload.command)])] if workload.command else []
        if "fieldcast" not in workload.image:
            # The servers' own images would need a registry, so their programs are put where the images have them.
            options += [f"--volume={installed()}:/servers:ro", f"--volume={installed()}/kafka:/opt/kafka/libs:ro"]
            options += ["--env=PATH=/servers/lib/jvm/bin:/servers/bin:/usr/bin"]
        arguments = map(self._own, workload.arguments)
        super().__init__([*PODMAN, "run", *options, IMAGE, *arguments], folder / f"{self.id}.log")

    def url(self, port):
        return f"http://{self.address}:{self.workload.ports.get(port, port)}"

    def passes(self, kind):
        """Return the outcome of one probe, made as its manifest says."""
        probe = self.workload.probes[kind]
        if "exec" in probe:
            command = [word.replace(LOOPBACK, self.address) for word in probe["exec"]]
            return subprocess.run([*PODMAN, "exec", self.id, *command], capture_output=True).returncode == 0
        if "tcpSocket" in probe:
            with socket.socket() as caller:
                return caller.connect_ex((self.address, self.workload.ports[probe["tcpSocket"]["port"]])) == 0
        address = self.url(probe["httpGet"]["port"]) + probe["httpGet"]["path"]
        try:
            return client.get(address, timeout=probe.get("timeoutSeconds", 1)).is_success
        except httpx.TransportError:
            return False

    def wait_for_probe(self, kind):
        self.wait_until(lambda: self.passes(kind), f"{kind} of {self.workload.name}")

    def finish(self):
        """Wait for a job, which must succeed."""
        assert self.child.wait(300) == 0, self.log.read_text()[-3000:]

    def execute(self, *command):
        return output(*PODMAN, "exec", self.id, *command)

    def send(self, signal):
        output(*PODMAN, "kill", "--signal", signal, self.id)

    def terminate(self):
        """Stop it as a kubelet would. It must go by itself, within its grace."""
        self.send("TERM")
        assert self.child.wait(self.workload.grace_s) == 0, self.log.read_text()[-3000:]

    def _own(self, text):
        return text.replace("0.0.0.0", self.address)

    def _volume(self, folder, path, content):
        if content is not None and not isinstance(content, dict):
            return f"{content}:{path}:ro"
        (own := folder / self.id / path.strip("/")).mkdir(parents=True)
        own.chmod(0o777)
        for name, text in (content or {}).items():
            (own / name).write_text(self._own(text))
        return f"{own}:{path}:{'rw' if content is None else 'ro'}"


class Node:
    """Starts containers, and removes them all in the end. `hosts` is its DNS."""

    def __init__(self, folder):
        self.folder, self.hosts, self.containers = folder, {}, []

    def start(self, workload):
        self.containers.append(container := Container(workload, self.folder, self.hosts, self.hosts.get(workload.name)))
        container.launch()
        return container

    def clear(self):
        subprocess.run([*PODMAN, "rm", "--force", "--time=0", "--ignore", *(each.id for each in self.containers)])
        for container in self.containers:
            container.kill()
            print(f"--- {container.id}\n{container.log.read_text()[-1500:]}")
