"""A Kafka topic of raw readings. Its offsets are kept with the readings, so neither can get ahead of the other."""

import asyncio
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Any

import numpy as np
import pandas as pd
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError
from pydantic import AwareDatetime, Field, TypeAdapter, ValidationError, create_model

from fieldcast.common.kafka import KafkaSettings
from fieldcast.errors import InputError, SourceUnavailableError
from fieldcast.stations.long_table import FLAGS, ColumnRead, ReadAs, as_readings
from fieldcast.stations.settings import Flag, KafkaSource, Text
from fieldcast.stations.shapes import OBSERVED
from fieldcast.stations.sources.delivery import Cursor, Deliveries, Delivery, Request, feed_unit, fingerprint
from fieldcast.tables.timestamps import YEARS

MAX_POLL_MESSAGES, MAX_POLL_BYTES = 200_000, 30_000_000
"""A longer backlog takes several polls."""
MESSAGES_A_FETCH = 20
"""Few, since each may unpack to a megabyte."""
TIMEOUT_S = 30


def from_topic(source: KafkaSource, request: Request) -> Deliveries:
    """Yield the messages since the stored offsets. One that is no reading is reported and passed over."""
    origin, settings = f"kafka/{source.topic}", fingerprint(source)
    offsets = {
        int(key.rpartition("/")[2]): cursor.offset
        for key, cursor in request.cursors.items()
        if key.startswith(f"{origin}/") and cursor.settings == settings
    }
    try:
        records = asyncio.run(_consume(source.topic, offsets))
    except (KafkaError, OSError, TimeoutError) as error:
        raise SourceUnavailableError(
            f"Cannot read the Kafka topic {source.topic}: {type(error).__name__}. Check FIELDCAST_KAFKA_*."
        ) from None
    rows, faults = _parse(source, records)
    cursors = {f"{origin}/{each.partition}": Cursor(settings=settings, offset=each.offset + 1) for each in records}
    yield Delivery.of(origin, list(_readings(source, rows)), cursors)
    if faults:
        yield SourceUnavailableError(
            f"Passed over {len(faults)} messages of {source.topic} that are no readings, the first at {faults[0]}. "
            'A reading is like {"station": "a1", "time": "2024-04-20T06:00:00Z", "temperature": 3.5}.'
        )


async def _consume(topic: str, offsets: dict[int, int]) -> list[ConsumerRecord]:
    consumer = AIOKafkaConsumer(
        **KafkaSettings.load().client_options(),
        auto_offset_reset="earliest",
        enable_auto_commit=False,
        isolation_level="read_committed",
        request_timeout_ms=TIMEOUT_S * 1000,
    )
    try:
        await asyncio.wait_for(consumer.start(), TIMEOUT_S)
        if topic not in await consumer.topics():
            raise InputError(f"Kafka has no topic '{topic}' that this user may read; create it, or mend `topic`.")
        consumer.subscribe([topic])
        return await asyncio.wait_for(_to_the_end(consumer, offsets), 2 * TIMEOUT_S)
    finally:
        await consumer.stop()


async def _to_the_end(consumer: AIOKafkaConsumer, offsets: dict[int, int]) -> list[ConsumerRecord]:
    while not consumer.assignment():
        await asyncio.sleep(0.01)
    ends: dict[TopicPartition, int] = await consumer.end_offsets(list(consumer.assignment()))
    for partition, end in ends.items():
        # An offset past the end belongs to an earlier topic of this name.
        if 0 < (offset := offsets.get(partition.partition, 0)) <= end:
            consumer.seek(partition, offset)
    records: list[ConsumerRecord] = []
    size, deadline = 0, time.monotonic() + TIMEOUT_S
    while len(records) < MAX_POLL_MESSAGES and size < MAX_POLL_BYTES and time.monotonic() < deadline:
        if not (behind := [partition for partition, end in ends.items() if await consumer.position(partition) < end]):
            break
        room = min(MAX_POLL_MESSAGES - len(records), MESSAGES_A_FETCH)
        for batch in (await consumer.getmany(*behind, timeout_ms=500, max_records=room)).values():
            records += batch
            size += sum(len(record.value or b"") for record in batch)
    return records


def _parse(source: KafkaSource, records: list[ConsumerRecord]) -> tuple[pd.DataFrame, list[str]]:
    earliest, latest = (datetime(year, 1, 1, tzinfo=UTC) for year in YEARS)
    values: dict[str, Any] = {
        name: (Annotated[float, Field(gt=-1e30, lt=1e30)] | None, Field(None, alias=source.columns.get(name, name)))
        for name in OBSERVED
    }
    reading = create_model(
        "Reading",
        station=(Text, Field(min_length=1, max_length=200)),
        time=(AwareDatetime, Field(ge=earliest, le=latest)),
        flag=(Flag, "good"),
        **values,
    )
    one, several = TypeAdapter(reading), TypeAdapter(list[reading])
    rows, faults = [], []
    for record in records:
        text, place = (record.value or b"[]").strip(), f"partition {record.partition}, offset {record.offset}"
        try:
            parsed = several.validate_json(text) if text.startswith(b"[") else [one.validate_json(text)]
        except ValidationError as error:
            fault = error.errors()[0]
            faults.append(f"{place} ({' '.join(map(str, (*fault['loc'], fault['msg'])))})")
            continue
        if any(each.model_fields_set.isdisjoint(OBSERVED) for each in parsed):
            faults.append(f"{place} (it names no known variable; see `columns`)")
        rows += [each.model_dump(exclude_unset=True) for each in parsed]
    return pd.DataFrame(rows), faults


def _readings(source: KafkaSource, rows: pd.DataFrame) -> Iterator[ColumnRead]:
    if rows.empty:
        return
    stations = pd.Categorical(rows["station"].astype("str"))
    times = pd.to_datetime(rows["time"], utc=True).dt.tz_convert(None).to_numpy().astype("M8[s]")
    quality = np.maximum(pd.Index(FLAGS).get_indexer(rows["flag"]), 0) if "flag" in rows else 0
    for name in rows.columns.intersection(list(OBSERVED)):
        unit = feed_unit(source, name, OBSERVED[name].unit, f"The Kafka topic {source.topic}")
        values = rows[name].to_numpy(float) * unit.scale + unit.offset
        readings = as_readings(source, name, stations, times, values, quality=quality)
        yield ColumnRead(readings, ReadAs(name, "Kafka", source.columns.get(name, name), unit.name))
