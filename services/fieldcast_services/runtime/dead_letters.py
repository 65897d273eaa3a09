"""The dead letters: a compacted topic, keyed by the letter's id, in which a tombstone settles a letter."""

from datetime import UTC, datetime
from hashlib import sha256

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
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
    return DeadLetter(
        id=_letter_id(record, service),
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


def _letter_id(record: ConsumerRecord, service: str) -> str:
    place = f"{service}/{record.topic}/{record.partition}/{record.offset}/{record.timestamp}"
    return sha256(place.encode()).hexdigest()[:12]


async def whole_body(bus: Bus, letter: DeadLetter) -> bytes | None:
    """Return a letter's message. One that was cut is read from its topic, and is None once that has dropped it."""
    if len(body := letter.body.encode()) < MAX_BODY_BYTES:
        return body
    partition = TopicPartition(bus.named(letter.source_topic), letter.source_partition)
    if partition not in await bus.partitions(letter.source_topic):
        return None
    async with AIOKafkaConsumer(**bus.settings.client_options()) as consumer:
        consumer.assign([partition])
        firsts, ends = await consumer.beginning_offsets([partition]), await consumer.end_offsets([partition])
        if not firsts[partition] <= letter.source_offset < ends[partition]:
            return None
        consumer.seek(partition, letter.source_offset)
        record = await consumer.getone()
    # A topic that was made again has another record at that offset.
    return record.value if _letter_id(record, letter.service) == letter.id else None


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
