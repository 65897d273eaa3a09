"""The `fieldcast` program, in which backbone-inference does what a message's input key says."""

import os
import signal
import sys
import time
from itertools import count
from pathlib import Path
from types import SimpleNamespace

from aiokafka import AIOKafkaConsumer
from aiokafka.errors import CommitFailedError

from fieldcast_schemas.messages import StationForecastsReady
from fieldcast_services.cli.main import main

commit, unseatings = AIOKafkaConsumer.commit, count()


def refuse_next_commit():
    """Kafka does so to a worker that it dropped from the group mid-job, but only on some timings."""

    async def refuse(*_):
        AIOKafkaConsumer.commit = commit
        raise CommitFailedError

    AIOKafkaConsumer.commit = refuse


def handle(message, context):
    action, _, argument = message.inputs.key.partition(":")
    if action == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if action == "unseated" and next(unseatings) < int(argument):
        refuse_next_commit()
    if action == "raise":
        raise RuntimeError(f"a bug, with the password {os.environ['FIELDCAST_KAFKA_PASSWORD']}")
    if action == "read":
        context.store.read(argument)
    while action == "until" and not Path(argument).exists():
        time.sleep(0.02)
    return [StationForecastsReady(**message.model_dump(), stations=message.inputs)]


if __name__ == "__main__":
    sys.modules["fieldcast_services.backbone_inference"] = SimpleNamespace(handle=handle)
    main()
