"""Why a stored run may wait before it is issued: for the station poll, and then for a training that is due.

One process does these in that order. Waiting for both gives the services the same forecasts. Each wait is counted from
the run's announcement, so a backlog waits once, and a service that is down only delays forecasts.
"""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime

from fieldcast.common.times import stamp
from fieldcast.errors import StoreUnavailableError
from fieldcast.issuing.schedule import awaits_poll
from fieldcast.models.promotions import training_is_due
from fieldcast.store.base import day_prefix
from fieldcast_schemas.base import Message
from fieldcast_schemas.messages import NwpReady, ObservationsReady
from fieldcast_services.context import Context
from fieldcast_services.runtime.bus import Bus
from fieldcast_services.runtime.logs import log
from fieldcast_services.runtime.worker import Worker

RECHECK_S = 1


class Holds:
    """Every replica hears every poll, outside any group, and looks in the store at once."""

    def __init__(self, context: Context, bus: Bus, worker: Worker) -> None:
        self.context, self.worker = context, worker
        self._polled = asyncio.Event()
        bus.subscriber(ObservationsReady.topic)(self._hear)

    async def for_poll(self, run: NwpReady, announced: datetime) -> None:
        """Return once the stations were polled after the issue time."""
        await self._while(_awaits_poll, run, announced + self.worker.settings.poll_grace, "station poll")

    async def for_poll_and_training(self, run: NwpReady, announced: datetime) -> None:
        """Return once the trainer, too, has done what is due for this run."""
        await self.for_poll(run, announced)
        await self._while(_awaits_training, run, announced + self.worker.settings.training_grace, "trainer")

    async def _while(
        self, waiting: Callable[[NwpReady, Context], bool], run: NwpReady, deadline: datetime, what: str
    ) -> None:
        told = False
        while await self.worker.do(waiting, run, self.context):
            if datetime.now(UTC) >= deadline:
                log.warning(f"going ahead without the {what}")
                return
            if not told:
                log.info(f"waiting for the {what}")
                told = True
            await self.worker.pause(RECHECK_S, self._polled)
            self._polled.clear()

    async def _hear(self, _: object) -> None:
        self._polled.set()


def train(run: NwpReady, context: Context) -> list[Message]:
    """The trainer's handler. It leaves a mark, so that nobody waits for a training that failed or fell due later."""
    from fieldcast_services.trainer import train_if_due

    try:
        if card := train_if_due(context.region(run.region), context.store, run.init_time):
            log.info("trained", model=card.version)
    except StoreUnavailableError:
        raise
    except Exception:
        context.store.create(_mark(run), b"")
        raise
    context.store.create(_mark(run), b"")
    return []


def _mark(run: NwpReady) -> str:
    return f"{day_prefix(run.region, 'trainer', run.init_time)}/{stamp(run.init_time)}"


def _awaits_poll(run: NwpReady, context: Context) -> bool:
    return awaits_poll(context.region(run.region), context.store, run.issue_time)


def _awaits_training(run: NwpReady, context: Context) -> bool:
    if _mark(run) in context.store.children(_mark(run).rpartition("/")[0]):
        return False
    return training_is_due(context.region(run.region), context.store, run.init_time)
