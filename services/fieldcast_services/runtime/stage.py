"""A handler as a Kafka consumer. An offset is committed only after the outputs are stored and announced."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

from aiokafka import ConsumerRebalanceListener, ConsumerRecord
from faststream import AckPolicy
from pydantic import ValidationError

from fieldcast.errors import InputError
from fieldcast.region import describe
from fieldcast_schemas.base import Message
from fieldcast_schemas.messages import ForecastPublished
from fieldcast_services.context import Context
from fieldcast_services.runtime import dead_letters, forecast_metrics, job_metrics
from fieldcast_services.runtime.agenda import Handler
from fieldcast_services.runtime.bus import Bus
from fieldcast_services.runtime.claims import Claim
from fieldcast_services.runtime.logs import about, cause_of, log, log_failure
from fieldcast_services.runtime.worker import ReleasedError, Worker

Hold = Callable[[Any, datetime], Awaitable[None]]
"""Gets a message and when it was announced, and returns when it may go ahead."""

RETRY_PAUSES_S = (0.5, 2)
# One death may be chance, and two a bad node.
MOST_DEATHS = 3


class Stage(ConsumerRebalanceListener):  # type: ignore[misc]
    """Takes one record at a time, and leaves each either handled, in the dead letters, or for the next worker."""

    def __init__(
        self,
        name: str,
        kind: type[Message],
        handle: Handler,
        context: Context,
        bus: Bus,
        worker: Worker,
        hold: Hold | None,
    ) -> None:
        self.name, self.kind, self.handle, self.hold = name, kind, handle, hold
        self.context, self.bus, self.worker = context, bus, worker
        self.group = bus.group(name)
        self.busy = asyncio.Lock()
        self._last_claims: dict[int, Claim] = {}
        session_ms = int(worker.settings.session_timeout.total_seconds() * 1000)
        job_ms = int(worker.settings.job_timeout.total_seconds() * 1000)
        self.subscriber = bus.subscriber(
            kind.topic,
            group_id=self.group,
            ack_policy=AckPolicy.MANUAL,
            auto_offset_reset="earliest",
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(session_ms // 5, 3000),
            max_poll_interval_ms=job_ms + session_ms,
            rebalance_timeout_ms=job_ms + session_ms,
            listener=self,
        )
        self.subscriber(self._receive)

    async def on_partitions_revoked(self, revoked: Any) -> None:
        # Heartbeats go on during this wait, so a running job keeps its partition and is not done twice.
        self.worker.yielding.set()
        async with self.busy:
            self.worker.yielding.clear()

    async def on_partitions_assigned(self, assigned: Any) -> None:
        job_metrics.LAG.clear()
        log.info("assigned", partitions=sorted(partition.partition for partition in assigned))

    async def _receive(self, record: ConsumerRecord) -> None:
        claim = Claim(self.bus, self.subscriber.consumer, self.group, record)
        async with self.busy:
            try:
                await self._settle(claim)
                await self.worker.patiently(claim.finish)
                return
            except ReleasedError:
                job_metrics.RELEASED.inc()
                log.info("released", partition=record.partition, offset=record.offset)
            except Exception as error:
                # FastStream would go on to the next record, whose commit would pass this one.
                log_failure("delivery failed", error)
            claim.rewind()
        await asyncio.sleep(RETRY_PAUSES_S[0])

    async def _settle(self, claim: Claim) -> None:
        record = claim.record
        if self.worker.stopping.is_set():
            raise ReleasedError
        await self._count_deaths(claim)
        if claim.partition not in claim.consumer.assignment():
            raise ReleasedError
        job_metrics.LAG.labels(record.partition).set(
            max((claim.consumer.highwater(claim.partition) or 0) - record.offset - 1, 0)
        )
        try:
            message = self._read(record)
        except InputError as error:
            return await self._give_up(record, None, str(error))
        with about(message):
            if cause := await self._attempts(claim, message):
                await self._give_up(record, message.region, cause)
        return None

    async def _count_deaths(self, claim: Claim) -> None:
        last = self._last_claims.get(claim.record.partition)
        if last and last.record.offset == claim.record.offset:
            # This worker lived through the record. An outage or a rebalance may have kept it from saying so.
            claim.deaths = last.deaths
        else:
            await self.worker.patiently(claim.count_deaths)
        self._last_claims[claim.record.partition] = claim

    def _read(self, record: ConsumerRecord) -> Message:
        # A public forecast carries its stations' values, and is bounded by Kafka's own limit.
        if self.kind is not ForecastPublished and len(record.value or b"") > dead_letters.MAX_BODY_BYTES:
            raise InputError(f"The message is over {dead_letters.MAX_BODY_BYTES:,} bytes, which no stage sends.")
        try:
            return self.kind.model_validate_json(record.value or b"")
        except ValidationError as error:
            raise InputError(f"Not a version 1 {self.kind.__name__} message: {describe(error)}.") from None

    async def _attempts(self, claim: Claim, message: Message) -> str | None:
        """Return why the message cannot succeed, or None once it has."""
        if claim.deaths >= MOST_DEATHS:
            return f"{claim.deaths} workers died or hung on this message; check their memory and logs."
        pauses = iter(RETRY_PAUSES_S)
        while True:
            try:
                await self.worker.patiently(partial(self._attempt, claim, message))
                return None
            except ReleasedError:
                raise
            except Exception as error:
                job_metrics.FAILED.inc()
                log_failure("failed", error)
                if (seconds := next(pauses, None)) is None:
                    return cause_of(error)
            await self.worker.pause(seconds)

    async def _attempt(self, claim: Claim, message: Message) -> None:
        if self.hold:
            await self.hold(message, datetime.fromtimestamp(claim.record.timestamp / 1000, UTC))
        await claim.begin()
        with job_metrics.measured(message):
            try:
                outputs = await self.worker.do(self.handle, message, self.context)
                for output in outputs:
                    await self.worker.patiently(partial(self.bus.announce, output))
                    forecast_metrics.expose(output)
            except Exception:
                await claim.take_back()
                raise

    async def _give_up(self, record: ConsumerRecord, region: str | None, cause: str) -> None:
        letter = dead_letters.letter_for(record, self.name, self.kind.topic, region, cause)
        await self.worker.patiently(partial(dead_letters.post, self.bus, letter))
        job_metrics.DEAD.inc()
        log.error("dead letter", letter=letter.id, cause=cause)
