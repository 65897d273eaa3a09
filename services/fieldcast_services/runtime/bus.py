"""The connection to Kafka, through FastStream."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError, MessageSizeTooLargeError
from faststream.kafka import KafkaBroker, Topic
from faststream.kafka.message import FAKE_CONSUMER, KafkaMessage
from faststream.security import BaseSecurity, SASLPlaintext, SASLScram256, SASLScram512

from fieldcast.common.kafka import BusUnavailableError, KafkaSettings
from fieldcast.errors import InputError
from fieldcast_schemas.base import Message
from fieldcast_schemas.messages import DeadLetter
from fieldcast_schemas.topics import INTERNAL, PUBLIC, headers_of, key_of

T = TypeVar("T")

COMMAND_TIMEOUT_S = 120
LOGINS: dict[str, Any] = {"PLAIN": SASLPlaintext, "SCRAM-SHA-256": SASLScram256, "SCRAM-SHA-512": SASLScram512}
TOPICS = [*(kind.topic for kind in (*INTERNAL, *PUBLIC)), DeadLetter.topic]

# FastStream gives its logger a handler of its own, whose lines are neither JSON nor cleared of secrets.
faststream_log = logging.getLogger("faststream")
faststream_log.handlers.clear()
faststream_log.propagate = True
faststream_log.setLevel(logging.WARNING)
# aiokafka says this at every connection, and only a user who has turned TLS off by name would read it.
logging.getLogger("aiokafka.conn").addFilter(lambda record: record.msg != "Sending username and password in the clear")


def _security(settings: KafkaSettings) -> BaseSecurity:
    tls: dict[str, Any] = {"ssl_context": settings.ssl_context(), "use_ssl": settings.tls}
    if settings.password is None:
        return BaseSecurity(**tls)
    login: BaseSecurity = LOGINS[settings.mechanism](settings.username, settings.password.get_secret_value(), **tls)
    return login


async def _parse(record: ConsumerRecord) -> KafkaMessage:
    # FastStream's own parser skips a record whose headers are not text, and replies wherever a header asks it to.
    return KafkaMessage(raw_message=record, body=b"", consumer=FAKE_CONSUMER)


async def _decode(message: KafkaMessage) -> Any:
    return message.raw_message


class Bus:
    """Subscribers get raw records. Any failure of Kafka's is a `BusUnavailableError`."""

    def __init__(self, settings: KafkaSettings) -> None:
        self.settings = settings
        self.broker = KafkaBroker(
            settings.client_options()["bootstrap_servers"],
            security=_security(settings),
            client_id="fieldcast",
            acks="all",
            parser=_parse,
            decoder=_decode,
            apply_types=False,
            logger=faststream_log,
            log_level=logging.DEBUG,
        )

    @property
    def admin(self) -> Any:
        """The aiokafka admin client, once connected."""
        return self.broker.config.broker_config.admin_client

    def named(self, name: str) -> str:
        """Return a topic's or a group's name in this deployment."""
        return self.settings.prefix + name

    def group(self, service: str) -> str:
        """Return a service's consumer group."""
        return self.named(f"fieldcast.{service}")

    async def partitions(self, topic: str) -> list[TopicPartition]:
        """Return a topic's partitions."""
        (described,) = await self.admin.describe_topics([self.named(topic)])
        return [TopicPartition(self.named(topic), found["partition"]) for found in described["partitions"]]

    def subscriber(self, topic: str, **options: Any) -> Any:
        """Return a FastStream subscriber that neither creates its topic nor replies."""
        return self.broker.subscriber(Topic(self.named(topic), declare=False), no_reply=True, **options)

    @contextmanager
    def reached(self) -> Iterator[None]:
        """Return a scope for calls to Kafka."""
        try:
            yield
        except MessageSizeTooLargeError:
            raise InputError("The message is larger than Kafka takes.") from None
        except (KafkaError, OSError) as error:
            raise BusUnavailableError(
                f"Cannot use Kafka at {self.settings.servers}: {type(error).__name__}; check that it runs, and the "
                "FIELDCAST_KAFKA_* settings for TLS and credentials."
            ) from None

    async def start(self) -> None:
        """Connect, and start the subscribers."""
        try:
            with self.reached():
                await self.broker.connect()
                await self.check()
                await self.broker.start()
        except BusUnavailableError:
            await self.broker.stop()
            raise

    async def check(self) -> None:
        """Raise unless Kafka answers and has the topics."""
        with self.reached():
            present = await self.admin.list_topics()
        if absent := [name for name in map(self.named, TOPICS) if name not in present]:
            raise BusUnavailableError(f"Kafka has no topic {absent[0]}; run `fieldcast topics`.")

    async def send(self, topic: str, key: str | None, body: bytes | None, headers: dict[str, str]) -> None:
        """Return once every in-sync replica has the record."""
        with self.reached():
            await self.broker.publish(body, self.named(topic), key=key.encode() if key else None, headers=headers)

    async def announce(self, message: Message) -> None:
        """Send a message to its topic."""
        await self.send(message.topic, key_of(message), message.model_dump_json().encode(), headers_of(message))


def on_bus(work: Callable[[Bus], Awaitable[T]]) -> T:
    """Return the result of one command's work on Kafka. It fails rather than waits when Kafka is out."""

    async def connected() -> T:
        bus = Bus(KafkaSettings.load())
        try:
            with bus.reached():
                await bus.broker.connect()
                return await asyncio.wait_for(work(bus), COMMAND_TIMEOUT_S)
        finally:
            await bus.broker.stop()

    return asyncio.run(connected())
