import json
from base64 import b64encode

import pytest

from infra.checks.containers import Node
from tests.servers import certificates, kafka_server, s3_server  # noqa: F401
from tests.standin import StandIn
from tests.stations.servers import SensLog


@pytest.fixture
def node(tmp_path):
    yield (node := Node(tmp_path))
    node.clear()


@pytest.fixture
def receivers():
    """The variables with which the sinks reach stand-ins."""
    with StandIn({"/hook": b"ok"}) as hook, SensLog({}, password="not-a-real-one") as senslog:
        yield {
            "FIELDCAST_WEBHOOK_URL": f"{hook.url}/hook",
            "FIELDCAST_WEBHOOK_SECRET": b64encode(bytes(32)).decode(),
            "FIELDCAST_SENSLOG_URL": senslog.url,
            "FIELDCAST_SENSLOG_USER": "farm",
            "FIELDCAST_SENSLOG_PASSWORD": "not-a-real-one",
            "FIELDCAST_SENSLOG_FORECAST_SENSORS": json.dumps({"temperature": 990001}),
        }
