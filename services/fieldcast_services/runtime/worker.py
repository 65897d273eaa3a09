"""A service's one job at a time: off the event loop, patient with outages, and mindful of SIGTERM."""

import asyncio
import gc
import os
import signal
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from threading import Timer
from typing import Any, TypeVar

from fieldcast.common.kafka import BusUnavailableError
from fieldcast.errors import SinkUnavailableError, StoreUnavailableError
from fieldcast_services.runtime.job_metrics import OUTAGE_WAITS
from fieldcast_services.runtime.logs import cause_of, log
from fieldcast_services.runtime.memory import return_memory
from fieldcast_services.runtime.settings import RuntimeSettings

T = TypeVar("T")

DEPENDENCIES = {BusUnavailableError: "kafka", StoreUnavailableError: "store", SinkUnavailableError: "receiver"}
LONGEST_PAUSE_S = 10
# After the grace, this long is left to release the message and leave the group.
LEAVING_S = 5
IDLE_AFTER_S = 0.5


class ReleasedError(Exception):
    """The work in hand is left for this service's next start, or for another replica."""


def backoff() -> Iterator[float]:
    """Yield pauses, in seconds, that double up to a limit."""
    seconds = 0.25
    while True:
        yield seconds
        seconds = min(2 * seconds, LONGEST_PAUSE_S)


async def first_of(*events: asyncio.Event, seconds: float) -> None:
    """Wait until one of the events is set, or the time is up."""
    waits = [asyncio.create_task(event.wait()) for event in events]
    try:
        await asyncio.wait(waits, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for wait in waits:
            wait.cancel()


class Worker:
    """Made inside the event loop, whose heartbeats go on while a job runs."""

    def __init__(self, settings: RuntimeSettings) -> None:
        self.settings = settings
        self.stopping = asyncio.Event()
        self.yielding = asyncio.Event()
        """Set while the consumer group waits for this replica. A job is finished first; a pause is cut short."""
        self._overdue = asyncio.Event()
        self._thread = ThreadPoolExecutor(1, "job")
        self._loop = asyncio.get_running_loop()
        # The imported modules stay for good, so no collection need look at them.
        gc.freeze()
        self._idling = self._idle_soon()
        for number in (signal.SIGTERM, signal.SIGINT):
            self._loop.add_signal_handler(number, self._stop)

    async def do(self, job: Callable[..., T], *arguments: Any) -> T:
        """Return what a blocking call returns."""
        self._idling.cancel()
        finished = asyncio.Event()
        result = self._loop.run_in_executor(self._thread, copy_context().run, job, *arguments)
        result.add_done_callback(lambda _: finished.set())
        await first_of(finished, self._overdue, seconds=self.settings.job_timeout.total_seconds())
        if result.done():
            self._idling = self._idle_soon()
            return result.result()
        if self._overdue.is_set():
            raise ReleasedError
        # A thread cannot be stopped. Dying counts against the message, as a crash would.
        log.critical("job outlasted FIELDCAST_JOB_TIMEOUT; exiting")
        os._exit(1)

    async def pause(self, seconds: float, *wakers: asyncio.Event) -> None:
        """Wait, unless the work in hand should be released."""
        await first_of(self.stopping, self.yielding, *wakers, seconds=seconds)
        if self.stopping.is_set() or self.yielding.is_set():
            raise ReleasedError

    async def patiently(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Try for as long as Kafka, the store or a sink's receiver is out."""
        pauses = backoff()
        while True:
            try:
                return await attempt()
            except (BusUnavailableError, StoreUnavailableError, SinkUnavailableError) as error:
                dependency = next(name for kind, name in DEPENDENCIES.items() if isinstance(error, kind))
                OUTAGE_WAITS.labels(dependency).inc()
                log.warning("waiting", dependency=dependency, cause=cause_of(error))
            await self.pause(next(pauses))

    def _idle_soon(self) -> asyncio.TimerHandle:
        return self._loop.call_later(IDLE_AFTER_S, self._thread.submit, return_memory)

    def _stop(self) -> None:
        log.info("stopping")
        self.stopping.set()
        grace = self.settings.shutdown_grace.total_seconds()
        self._loop.call_later(grace, self._overdue.set)
        # Neither a released job's thread nor a broker that is down may hold up the exit.
        deadline = Timer(grace + LEAVING_S, os._exit, [0])
        deadline.daemon = True
        deadline.start()
