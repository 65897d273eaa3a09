"""What waits in Kafka, as the broker has it. Unlike a worker's own count, this grows while the worker is down."""

from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import GroupCoordinatorNotAvailableError
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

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
    read, done = {}, {}
    for name, service in (SERVICES | SINKS).items():
        if issubclass(service.feed, Message):
            done[name] = await _committed(bus, name)
            if done[name] or name in SERVICES:
                read[name] = await bus.partitions(service.feed.topic)
    every = list({partition for partitions in read.values() for partition in partitions})
    async with AIOKafkaConsumer(**bus.settings.client_options()) as consumer:
        # All at once: aiokafka can miss a topic that is named while it asks about another, and then waits in vain.
        consumer.assign(every)
        firsts, ends = await consumer.beginning_offsets(every), await consumer.end_offsets(every)
    return {
        name: sum(ends[each] - max(firsts[each], done[name].get(each, 0)) for each in partitions)
        for name, partitions in read.items()
    }


# A new cluster makes its topic of offsets when it is first asked for one.
@retry(
    retry=retry_if_exception_type(GroupCoordinatorNotAvailableError),
    wait=wait_fixed(0.2),
    stop=stop_after_delay(10),
    reraise=True,
)
async def _committed(bus: Bus, service: str) -> dict[TopicPartition, int]:
    offsets = await bus.admin.list_consumer_group_offsets(bus.group(service))
    return {partition: found.offset for partition, found in offsets.items()}
