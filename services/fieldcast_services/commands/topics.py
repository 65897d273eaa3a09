"""`fieldcast topics`: the topics that the services need."""

from aiokafka.admin import NewTopic
from aiokafka.errors import TopicAlreadyExistsError, for_code

from fieldcast.errors import InputError
from fieldcast_schemas.messages import DeadLetter
from fieldcast_schemas.topics import RETENTION
from fieldcast_services.runtime.bus import TOPICS, Bus, on_bus

MOST_COPIES = 3


def create_topics(*, partitions: int = 12, replication: int | None = None) -> dict[str, bool]:
    """Create the topics that are absent, and leave the others as they are. Return whether each was created.

    `partitions` bounds a stage's replicas. `replication` defaults to the number of brokers, up to three.
    """

    async def work(bus: Bus) -> dict[str, bool]:
        copies = replication or min(len((await bus.admin.describe_cluster())["brokers"]), MOST_COPIES)
        answer = await bus.admin.create_topics([_topic(bus, name, partitions, copies) for name in TOPICS])
        for name, code, *detail in answer.topic_errors:
            if code not in (0, TopicAlreadyExistsError.errno):
                raise InputError(f"Kafka did not create {name}: {detail[0] or for_code(code).__name__}")
        return {name: code == 0 for name, code, *_ in sorted(answer.topic_errors)}

    return on_bus(work)


def _topic(bus: Bus, name: str, partitions: int, copies: int) -> NewTopic:
    # A write that only one of several brokers holds is lost with that broker.
    durable = {"min.insync.replicas": str(max(copies - 1, 1))}
    if name == DeadLetter.topic:
        return NewTopic(bus.named(name), 1, copies, topic_configs=durable | {"cleanup.policy": "compact"})
    # Kafka deletes whole segments, so a long segment would keep messages past the retention, and past their maps.
    lifetime = {"retention.ms": str(int(RETENTION.total_seconds() * 1000)), "segment.ms": str(3600 * 1000)}
    return NewTopic(bus.named(name), partitions, copies, topic_configs=durable | lifetime)
