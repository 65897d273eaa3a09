"""What an outside program sees of the topics, and can put on them."""

import os
import re
import subprocess

from aiokafka import TopicPartition

from fieldcast_services.runtime.bus import on_bus
from fieldcast_services.runtime.dead_letters import records
from infra.deployment import FIELDCAST


def read(kind):
    """Return a topic's records, in order within each partition."""
    return on_bus(lambda bus: records(bus, kind.topic))


def messages(kind):
    return [kind.model_validate_json(record.value) for record in read(kind)]


def send(*outgoing):
    """Send messages, or (kind, key, bytes) for what no service would send."""

    async def work(bus):
        for one in outgoing:
            await (bus.send(one[0].topic, *one[1:], {}) if isinstance(one, tuple) else bus.announce(one))

    on_bus(work)


def offsets(service):
    return on_bus(lambda bus: bus.admin.list_consumer_group_offsets(bus.named(f"fieldcast.{service}")))


def committed(service, record):
    """Return whether a service's group has passed a record."""
    partition = TopicPartition(record.topic, record.partition)
    return offsets(service).get(partition, (0,))[0] > record.offset


def caught_up(service, kind):
    """Return whether a service's group has passed all that its topic holds."""
    ends = {TopicPartition(record.topic, record.partition): record.offset + 1 for record in read(kind)}
    return ends == {partition: found.offset for partition, found in offsets(service).items()}


def metric(replica, name):
    """Return the value of one series, written with its labels."""
    found = re.search(rf"^{re.escape(name)} (\S+)$", replica.get("/metrics").text, re.MULTILINE)
    return float(found[1]) if found else 0.0


def fieldcast(*arguments, **variables):
    """Run a command as a user would."""
    return subprocess.run(
        [*FIELDCAST, *map(str, arguments)], env=os.environ | variables, capture_output=True, text=True, timeout=300
    )
