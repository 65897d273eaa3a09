"""The dead letters: a compacted topic, keyed by the letter's id, in which a tombstone settles a letter."""

from datetime import UTC, datetime
from hashlib import sha256

from aiokafka import AIOKafkaConsumer, ConsumerRecord
from pydantic import ValidationError

from fieldcast_schemas.messages import DeadLetter
from fieldcast_services.runtime.bus import Bus

# A stage's message is a few kB. Even escaped, a letter with this much of one fits in a record.
MAX_BODY_BYTES = 64 * 1024
MAX_CAUSE_LENGTH = 4000
MAX_KEY_BYTES = 1024
JSON = {"content-type": "application/json"}


def letter_for(record: ConsumerRecord, service: str, topic: str, region: str | None, cause: str) -> DeadLetter:
    """Return the letter that says why a service gave up on a record."""
    place = f"{service}/{record.topic}/{record.partition}/{record.offset}/{record.timestamp}"
    return DeadLetter(
        id=sha256(place.encode()).hexdigest()[:12],
        service=service,
        cause=cause[:MAX_CAUSE_LENGTH].encode(errors="backslashreplace").decode(),
        failed_at=datetime.now(UTC),
        region=region,
        source_topic=topic,
        source_partition=record.partition,
        source_offset=record.offset,
        key=record.key[:MAX_KEY_BYTES].decode(errors="backslashreplace") if record.key else None,
        body=(record.value or b"")[:MAX_BODY_BYTES].decode(errors="backslashreplace"),
    )


async def post(bus: Bus, letter: DeadLetter) -> None:
    """Add a letter."""
    await bus.send(DeadLetter.topic, letter.id, letter.model_dump_json().encode(), JSON)


async def settle(bus: Bus, letter: DeadLetter) -> None:
    """Remove a letter."""
    await bus.send(DeadLetter.topic, letter.id, None, {})


async def pending(bus: Bus) -> list[DeadLetter]:
    """Return the letters that are not settled, oldest first."""
    await bus.check()
    letters: dict[bytes, DeadLetter] = {}
    for record in await records(bus, DeadLetter.topic):
        try:
            letters[record.key] = DeadLetter.model_validate_json(record.value or b"")
        except ValidationError:
            letters.pop(record.key, None)
    return sorted(letters.values(), key=lambda letter: letter.failed_at)


async def records(bus: Bus, topic: str) -> list[ConsumerRecord]:
    """Return all that a topic now holds."""
    partitions = await bus.partitions(topic)
    found: list[ConsumerRecord] = []
    async with AIOKafkaConsumer(**bus.settings.client_options(), auto_offset_reset="earliest") as consumer:
        consumer.assign(partitions)
        for partition, end in (await consumer.end_offsets(partitions)).items():
            while await consumer.position(partition) < end:
                found += (await consumer.getmany(partition, timeout_ms=500)).get(partition, [])
    return found
