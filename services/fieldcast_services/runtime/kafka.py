"""One service's life on Kafka: start, work, stop."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from fieldcast.common.kafka import KafkaSettings
from fieldcast.errors import FieldcastError
from fieldcast.region import Region
from fieldcast.store.opening import FORMAT_KEY, open_store
from fieldcast_services.context import Context
from fieldcast_services.runtime.agenda import Agenda, Handler
from fieldcast_services.runtime.bus import Bus
from fieldcast_services.runtime.catalogue import Service
from fieldcast_services.runtime.health import monitoring
from fieldcast_services.runtime.logs import log
from fieldcast_services.runtime.settings import RuntimeSettings
from fieldcast_services.runtime.stage import Hold, Stage
from fieldcast_services.runtime.worker import ReleasedError, Worker

CHECK_TIMEOUT_S = 5


class KafkaService:
    """Made inside the event loop."""

    def __init__(self, name: str, service: Service, regions: Mapping[str, Region], settings: RuntimeSettings) -> None:
        self.name, self.service, self.regions, self.settings = name, service, regions, settings
        self.bus, self.worker = Bus(KafkaSettings.load()), Worker(settings)
        self._loop = asyncio.get_running_loop()
        self._started: Context | None = None

    async def serve(self, handle: Handler, location: str) -> None:
        """Work until SIGTERM or SIGINT."""
        checks = {"/healthz": self._is_alive, "/readyz": self._is_ready}
        port = self.settings.monitor_port or self.service.port
        with monitoring(self.settings.monitor_host, port, checks), suppress(ReleasedError):
            store = await self.worker.patiently(partial(self.worker.do, open_store, location))
            context, feed = Context(store, self.regions), self.service.feed
            try:
                if issubclass(feed, Agenda):
                    await self._produce(feed(context, self.settings), handle)
                else:
                    await self._consume(
                        Stage(self.name, feed, handle, context, self.bus, self.worker, self._hold(context))
                    )
            finally:
                await self.bus.broker.stop()
        log.info("stopped")

    async def _start(self, context: Context) -> None:
        await self.worker.patiently(self.bus.start)
        self._started = context
        log.info("ready", store=context.store.location, regions=list(self.regions))

    async def _produce(self, agenda: Agenda, handle: Handler) -> None:
        await self._start(agenda.context)
        while True:
            for region in agenda.regions():
                for task in await self.worker.do(agenda.due, region):
                    await self.worker.pause(0)
                    for output in await self.worker.do(agenda.perform, task, handle):
                        await self.worker.patiently(partial(self.bus.announce, output))
            await self.worker.pause(agenda.seconds_to_next_check())

    async def _consume(self, stage: Stage) -> None:
        await self._start(stage.context)
        await self.worker.stopping.wait()
        async with stage.busy:
            pass

    def _hold(self, context: Context) -> Hold | None:
        if self.service.waits_for is None:
            return None
        from fieldcast_services.runtime.holds import Holds

        holds = Holds(context, self.bus, self.worker)
        return holds.for_poll if self.service.waits_for == "poll" else holds.for_poll_and_training

    def _is_alive(self) -> None:
        asyncio.run_coroutine_threadsafe(asyncio.sleep(0), self._loop).result(CHECK_TIMEOUT_S)

    def _is_ready(self) -> None:
        if self._started is None or self.worker.stopping.is_set():
            raise FieldcastError("Stopping." if self._started else "Starting; the log says what is awaited.")
        asyncio.run_coroutine_threadsafe(asyncio.wait_for(self.bus.check(), CHECK_TIMEOUT_S), self._loop).result()
        self._started.store.read(FORMAT_KEY)
