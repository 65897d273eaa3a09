"""What waits in Kafka, as the broker has it. Unlike a worker's own count, this grows while the worker is down."""

from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer

from fieldcast_schemas.base import Message
from fieldcast_services.runtime import dead_letters
from fieldcast_services.runtime.bus import Bus, on_bus
from fieldcast_services.runtime.catalogue import SERVICES, SINKS


@dataclass(frozen=True)
class Backlog:
    """Of one consumer."""

    waiting: int
    """Messages, with those in hand."""
    dead_letters: int


def backlogs() -> dict[str, Backlog]:
    """Return the backlog of each stage, and of each sink that has ever taken a message."""

    async def work(bus: Bus) -> dict[str, Backlog]:
        failed = [letter.service for letter in await dead_letters.pending(bus)]
        return {name: Backlog(count, failed.count(name)) for name, count in (await _waiting(bus)).items()}

    return on_bus(work)


async def _waiting(bus: Bus) -> dict[str, int]:
    waiting = {}
    async with AIOKafkaConsumer(**bus.settings.client_options()) as consumer:
        for name, service in (SERVICES | SINKS).items():
            if not issubclass(service.feed, Message):
                continue
            committed = await bus.admin.list_consumer_group_offsets(bus.group(name))
            if not committed and name in SINKS:
                continue
            partitions = await bus.partitions(service.feed.topic)
            firsts, ends = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
            done = {partition: found.offset for partition, found in committed.items()}
            waiting[name] = sum(ends[each] - max(firsts[each], done.get(each, 0)) for each in partitions)
    return waiting
