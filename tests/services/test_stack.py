"""The compose file, and a second `make up`. tests/manual runs the first."""

import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import yaml

from fieldcast_services.runtime.catalogue import SERVICES, SINKS
from infra.processes import LOOPBACK
from infra.stack import Stack
from tests.servers import point_at
from tests.services import wire
from tests.services.conftest import FULL

ROOT = Path(__file__).parents[2]


def test_compose_runs_every_service_with_no_default_secret_and_no_open_port():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]

    commands = [service.get("command", [""]) for service in services.values()]
    assert {command[1] for command in commands if command[0] == "service"} == {*SERVICES, *SINKS}
    for service in services.values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        secrets = [
            value
            for name, value in service["environment"].items()
            if {*name.split("_")} & {"SECRET", "PASSWORD", "JAAS", "TOKEN"}
        ]
        assert secrets
        # Those of other platforms are empty unless the user gives them.
        assert all(":?run make up}" in value or value.endswith(":-}") for value in secrets)


@pytest.mark.skipif(not FULL, reason="starts a Kafka and an S3 of its own twice; `make test-faults` runs it")
def test_up_waits_for_kafka_and_the_api_even_if_an_earlier_start_has_published(tmp_path, monkeypatch):
    def stack(action):
        command = [sys.executable, "-m", "infra.stack", action, "--no-docker", "--root", tmp_path]
        subprocess.run(command, cwd=ROOT, check=True)

    point_at(monkeypatch, ("FIELDCAST_",), variables := Stack(tmp_path).variables())
    try:
        for action in ("up", "down", "up"):
            stack(action)
        assert httpx.get(f"http://{LOOPBACK}:{variables['STACK_API_PORT']}/readyz", trust_env=False).is_success
        assert wire.fieldcast("doctor").returncode == 0
    finally:
        stack("down")
