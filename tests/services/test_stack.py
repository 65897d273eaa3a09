"""`make up` and `make down`."""

import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import yaml

from fieldcast_services.runtime.catalogue import SERVICES, SINKS
from infra.processes import LOOPBACK, Process, listens, wait_for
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


@pytest.mark.skipif(not FULL, reason="starts a second Kafka and S3; `make test-faults` runs it")
def test_up_publishes_the_demo_region_without_docker_and_down_ends_everything(tmp_path):
    def stack(action):
        command = [sys.executable, "-m", "infra.stack", action, "--no-docker", "--root", tmp_path]
        return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout

    try:
        assert "has published a forecast" in stack("up")
        variables = dict(line.split("=") for line in (tmp_path / ".env").read_text().splitlines())
        example = Process([sys.executable, ROOT / "examples/subscriber.py"], tmp_path / "example.log", variables)
        example.launch()
        try:
            example.wait_until(lambda: "°C" in example.log.read_text(), "forecast")
        finally:
            example.kill()
        address = f"http://{LOOPBACK}:{variables['STACK_API_PORT']}/v1/regions"
        with httpx.Client(trust_env=False) as client:
            assert client.get(address).status_code == 401
            wait_for(lambda: client.get(address, params={"apikey": variables["FIELDCAST_API_TOKEN"]}).json(), "the API")
        assert "has published a forecast" in stack("up")
    finally:
        stack("down")

    assert (tmp_path / ".env").stat().st_mode & 0o077 == 0
    assert not any(listens(int(variables[port])) for port in ("STACK_KAFKA_PORT", "STACK_S3_PORT", "STACK_API_PORT"))
    logs = "".join(log.read_text() for log in tmp_path.glob(".stack/logs/*"))
    assert logs.count('"stopped"') == len(SERVICES) + 1
    assert variables["FIELDCAST_KAFKA_PASSWORD"] not in logs
