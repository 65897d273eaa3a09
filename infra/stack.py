"""`make up` and `make down`: the services with their own Kafka and S3, fed with the simulated demo region."""

import argparse
import fcntl
import os
import secrets
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from threading import Event

from dotenv import dotenv_values

from fieldcast.common.kafka import BusUnavailableError
from fieldcast.errors import StoreUnavailableError
from fieldcast_services.runtime.catalogue import SERVICES, SINKS
from infra.deployment import API, Deployment
from infra.install import installed
from infra.processes import LOOPBACK, free_port, is_free, listens, wait_for
from infra.servers import BUCKET, USER, Kafka, SeaweedFs, write_private

REPOSITORY = Path(__file__).parents[1]
DEMO = "demo"


class Stack:
    """Its secrets are in `.env`, and its regions, and without Docker its data and logs, in `.stack/`."""

    def __init__(self, root: Path) -> None:
        self.root, self.folder = root.resolve(), root.resolve() / ".stack"
        self.env_file, self.pid_file = self.root / ".env", self.folder / "supervisor.pid"
        self.folder.mkdir(parents=True, exist_ok=True)

    def up(self, *, docker: bool) -> None:
        variables = self.variables()
        if not (self.folder / "regions").exists():
            self._write_demo()
        if docker:
            self._compose(self._sinks(), "up", "--build", "--detach")
        elif not self._supervisor():
            self._launch_supervisor()
        print("Waiting for the first forecast", flush=True)
        os.environ.update(variables)
        wait_for(lambda: self._is_serving(docker), "a forecast", seconds=900, every=1)
        print(
            f"Fieldcast is up, and has published a forecast to {variables['FIELDCAST_STORE']}.\n"
            f"  Map:        http://{LOOPBACK}:{variables['STACK_API_PORT']}/ (its token is in .env)\n"
            f"  Subscribe:  set -a; . {self.env_file}; {sys.executable} {REPOSITORY / 'examples/subscriber.py'}\n"
            f"  Logs:       {'docker compose logs' if docker else self.folder / 'logs'}\n"
            "  Stop:       make down"
        )

    def down(self, *, docker: bool) -> None:
        if pid := self._supervisor():
            os.kill(pid, signal.SIGTERM)
            wait_for(lambda: not self._supervisor(), "the stack to stop")
        elif docker and self.env_file.exists():
            self._compose(list(SINKS), "down")

    def variables(self) -> dict[str, str]:
        """Return the settings with which a program on this machine reaches the stack, made on first use."""
        if not self.env_file.exists():
            kafka, s3, api = (port if is_free(port) else free_port() for port in (9092, 8333, 8000))
            made = {
                "STACK_KAFKA_PORT": kafka,
                "STACK_S3_PORT": s3,
                "STACK_API_PORT": api,
                "FIELDCAST_API_TOKEN": secrets.token_hex(16),
                "FIELDCAST_KAFKA_SERVERS": f"{LOOPBACK}:{kafka}",
                "FIELDCAST_KAFKA_TLS": "false",
                "FIELDCAST_KAFKA_USERNAME": USER,
                "FIELDCAST_KAFKA_PASSWORD": secrets.token_hex(16),
                "FIELDCAST_STORE": f"s3://{BUCKET}",
                "FIELDCAST_S3_ENDPOINT": f"http://{LOOPBACK}:{s3}",
                "FIELDCAST_S3_ACCESS_KEY": USER,
                "FIELDCAST_S3_SECRET_KEY": secrets.token_hex(16),
            }
            write_private(self.env_file, "".join(f"{name}={value}\n" for name, value in made.items()))
        found = {name: value or "" for name, value in dotenv_values(self.env_file).items()}
        if "STACK_API_PORT" not in found:
            sys.exit(f"{self.env_file} was not written by `make up`, and may name a real deployment; move it aside.")
        return found

    def supervise(self) -> None:
        """Run everything as children of this process until SIGTERM, and restart what dies."""
        from fieldcast_services.commands.topics import create_topics

        stop, variables = Event(), self.variables()
        signal.signal(signal.SIGTERM, lambda *_: stop.set())
        os.environ.update(variables)
        servers = [
            Kafka(self.folder / "kafka", variables["FIELDCAST_KAFKA_PASSWORD"], int(variables["STACK_KAFKA_PORT"])),
            SeaweedFs(self.folder / "s3", variables["FIELDCAST_S3_SECRET_KEY"], int(variables["STACK_S3_PORT"])),
        ]
        own = {"FIELDCAST_REGIONS": str(self.folder / "regions"), "FIELDCAST_API_PORT": variables["STACK_API_PORT"]}
        services = Deployment(self.folder / "logs", variables | own)
        with ExitStack() as started:
            for server in servers:
                started.callback(server.stop)
                server.start()
            create_topics()
            started.callback(services.stop)
            services.start([*SERVICES, API, *self._sinks()])
            while not stop.wait(2):
                services.revive()

    def _sinks(self) -> list[str]:
        return [name for name, sink in SINKS.items() if self.variables().get(sink.switch)]

    def _launch_supervisor(self) -> None:
        installed()
        (self.folder / "logs").mkdir(exist_ok=True)
        with self.pid_file.open("w") as pid, (self.folder / "logs/supervisor.log").open("w") as log:
            # The supervisor inherits this lock, so the pid is never taken for that of some later process.
            fcntl.flock(pid, fcntl.LOCK_EX)
            command = [sys.executable, "-m", "infra.stack", "supervise", "--root", self.root]
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "pass_fds": [pid.fileno()]}
            pid.write(str(subprocess.Popen(command, cwd=REPOSITORY, start_new_session=True, **streams).pid))

    def _supervisor(self) -> int | None:
        with self.pid_file.open("a+") as pid:
            try:
                fcntl.flock(pid, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return int(self.pid_file.read_text())
        return None

    def _is_serving(self, docker: bool) -> bool:
        from fieldcast.issuing.manifests import latest_manifest
        from fieldcast.store.opening import open_store
        from fieldcast_services.runtime.bus import Bus, on_bus
        from fieldcast_services.runtime.regions import load_regions

        if not (docker or self._supervisor()):
            sys.exit(f"The stack did not start:\n{(self.folder / 'logs/supervisor.log').read_text()[-3000:]}")
        # A forecast of an earlier start says nothing of this one's Kafka or API.
        if not listens(int(os.environ["STACK_API_PORT"])):
            return False
        with suppress(StoreUnavailableError, BusUnavailableError):
            on_bus(Bus.check)
            store = open_store()
            return any(latest_manifest(store, name) for name in load_regions([self.folder / "regions"]))
        return False

    def _write_demo(self) -> None:
        from fieldcast.simulation.region import LATENCY, write_simulated_region
        from fieldcast_services.commands.demo import REGIONS

        print("Writing the simulated demo region", flush=True)
        shutil.rmtree(draft := self.folder / "draft", ignore_errors=True)
        # Its frost must lie ahead, since a forecast that has expired sends subscribers no alerts.
        last_run = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - LATENCY
        write_simulated_region(draft / DEMO, name=DEMO, last_run=last_run, **REGIONS["gfs"])
        draft.rename(self.folder / "regions")

    def _compose(self, profiles: list[str], *arguments: str) -> None:
        files = ["--file", REPOSITORY / "docker-compose.yml", "--env-file", self.env_file]
        environment = os.environ | self.variables() | {"STACK_REGIONS": str(self.folder / "regions")}
        environment["COMPOSE_PROFILES"] = ",".join(profiles)
        subprocess.run(["docker", "compose", *files, *arguments], env=environment, check=True)


def has_docker() -> bool:
    """Return whether a Docker engine answers, and has Compose."""
    probes = (["docker", "compose", "version"], ["docker", "info"])
    return bool(shutil.which("docker")) and not any(subprocess.run(p, capture_output=True).returncode for p in probes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["up", "down", "supervise"])
    parser.add_argument("--root", type=Path, default=REPOSITORY, help="where .env and .stack/ go")
    parser.add_argument("--no-docker", action="store_true", help="use plain processes even if Docker runs")
    given = parser.parse_args()
    if given.action == "supervise":
        Stack(given.root).supervise()
    else:
        getattr(Stack(given.root), given.action)(docker=not given.no_docker and has_docker())
