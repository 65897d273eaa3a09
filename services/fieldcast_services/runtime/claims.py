"""A consumer group's hold on a record."""

from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError
from aiokafka.structs import OffsetAndMetadata

from fieldcast_services.runtime.bus import Bus
from fieldcast_services.runtime.worker import ReleasedError


@dataclass
class Claim:
    """Before a job starts, the record's own offset is committed with a count of starts, which passes nothing.

    A worker that lives takes its start back. So the count that the next worker finds is the number that died.
    """

    bus: Bus
    consumer: AIOKafkaConsumer
    group: str
    record: ConsumerRecord
    deaths: int = 0

    @property
    def partition(self) -> TopicPartition:
        return TopicPartition(self.record.topic, self.record.partition)

    async def count_deaths(self) -> None:
        """Find out how many workers died on this record."""
        with self.bus.reached():
            offsets = await self.bus.admin.list_consumer_group_offsets(self.group, partitions=[self.partition])
        offset, note = offsets.get(self.partition, (-1, ""))
        self.deaths = int(note) if offset == self.record.offset and (note or "").isdecimal() else 0

    async def begin(self) -> None:
        await self._commit(self.record.offset, str(self.deaths + 1))

    async def take_back(self) -> None:
        await self._commit(self.record.offset, str(self.deaths))

    async def finish(self) -> None:
        await self._commit(self.record.offset + 1, "")

    def rewind(self) -> None:
        """Have the record delivered again. If its partition has moved, the new owner starts at the last commit."""
        if self.partition in self.consumer.assignment():
            self.consumer.seek(self.partition, self.record.offset)

    async def _commit(self, offset: int, note: str) -> None:
        with self.bus.reached():
            try:
                # One partition only: committing all would wipe the others' counts.
                await self.consumer.commit({self.partition: OffsetAndMetadata(offset, note)})
            except (CommitFailedError, IllegalStateError):
                raise ReleasedError from None
