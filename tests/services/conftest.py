import os
import signal
import sys
from pathlib import Path

import pytest

from fieldcast.store.opening import open_store
from fieldcast_services.commands.topics import create_topics
from infra.deployment import FIELDCAST, Deployment

FULL = os.environ.get("FIELDCAST_TEST_FAULTS") == "full"
QUICK = {
    "FIELDCAST_CHECK_INTERVAL": "1s",
    "FIELDCAST_POLL_INTERVAL": "5s",
    "FIELDCAST_SESSION_TIMEOUT": "6s",
    "FIELDCAST_DEM_URL": "off",
    "OMP_NUM_THREADS": "1",
}


@pytest.fixture
def store(bucket):
    return open_store(bucket)


@pytest.fixture
def deploy(kafka, store, tmp_path):
    """Makes a deployment on this test's own topics and prefix. `program` names a file beside this one."""
    made = []

    def make(program=None, *, topics=True, **variables):
        if topics:
            create_topics(partitions=4)
        servers = {name: value for name, value in os.environ.items() if name.startswith("FIELDCAST_")}
        command = [sys.executable, Path(__file__).with_name(program)] if program else FIELDCAST
        settings = servers | QUICK | {"FIELDCAST_STORE": store.location} | variables
        made.append(Deployment(tmp_path / "logs", settings, command))
        return made[-1]

    yield make
    for deployment in made:
        deployment.stop(signal.SIGKILL)
    for log in sorted(tmp_path.glob("logs/*.log")):
        print(f"--- {log.name}\n{log.read_text()[-2500:]}")
