"""Fieldcast's services as plain processes, against any Kafka and S3."""

import json
import signal
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx

from fieldcast_services.runtime.catalogue import SERVICES
from infra.processes import LOOPBACK, Process, free_port

FIELDCAST = [Path(sys.executable).with_name("fieldcast")]
API = "api"
_client = httpx.Client(timeout=30, trust_env=False)


class ServiceProcess(Process):
    """One replica of a service."""

    def __init__(self, program: Sequence[str | Path], name: str, log: Path, variables: Mapping[str, str]) -> None:
        self.name, self.port = name, free_port()
        command = ["serve"] if name == API else ["service", name]
        super().__init__([*program, *command], log, {**variables, "FIELDCAST_MONITOR_PORT": str(self.port)})

    def get(self, path: str) -> httpx.Response | None:
        """Return the answer of a health or metrics endpoint, if there is one."""
        try:
            return _client.get(f"http://{LOOPBACK}:{self.port}{path}")
        except httpx.TransportError:
            return None

    @property
    def ready(self) -> bool:
        return (answer := self.get("/readyz")) is not None and answer.is_success

    def events(self, name: str) -> list[dict[str, Any]]:
        """Return the log lines of one kind, from every life of this replica."""
        lines = self.log.read_text().split("\n")[:-1]
        return [event for line in lines if line.startswith("{") and (event := json.loads(line))["event"] == name]


class Deployment:
    """Replicas that share one environment."""

    def __init__(self, logs: Path, variables: Mapping[str, str], program: Sequence[str | Path] = FIELDCAST) -> None:
        self.logs, self.variables, self.program = logs, variables, program
        self.replicas: list[ServiceProcess] = []

    def __getitem__(self, name: str) -> ServiceProcess:
        return next(replica for replica in self.replicas if replica.name == name)

    def add(self, name: str, **variables: str) -> ServiceProcess:
        """Start one more replica."""
        log = self.logs / f"{name}-{1 + sum(replica.name == name for replica in self.replicas)}.log"
        self.replicas.append(replica := ServiceProcess(self.program, name, log, {**self.variables, **variables}))
        replica.launch()
        return replica

    def start(self, names: Sequence[str] = tuple(SERVICES)) -> None:
        """Start a replica of each service, and wait until all are ready."""
        for replica in [self.add(name) for name in names]:
            replica.wait_until(lambda replica=replica: replica.ready, f"readiness of {replica.name}")

    def revive(self) -> None:
        """Start again whatever has died, as an orchestrator would."""
        for replica in self.replicas:
            if not replica.running:
                replica.launch()

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        with ThreadPoolExecutor(len(self.replicas) or 1) as threads:
            list(threads.map(lambda replica: replica.stop(how), self.replicas))
