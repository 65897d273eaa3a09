"""The sinks without Kafka: each has a thread and a queue of its own, so that none holds up a forecast."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from threading import Event, Thread

from fieldcast.alerts.issuing import alert_log
from fieldcast.errors import SinkUnavailableError, StoreUnavailableError
from fieldcast.issuing.announcement import announcement
from fieldcast.issuing.manifests import latest_manifest
from fieldcast_schemas.base import Message
from fieldcast_services.context import Context
from fieldcast_services.runtime.agenda import Handler
from fieldcast_services.runtime.catalogue import SINKS
from fieldcast_services.runtime.logs import about, cause_of, log, log_failure
from fieldcast_services.runtime.worker import backoff

Post = Callable[[Iterable[Message]], None]


@contextmanager
def couriers(context: Context) -> Iterator[Post]:
    """Start the sinks that are set up, and yield a function that hands them public messages."""
    chosen = {name: sink for name, sink in SINKS.items() if os.environ.get(sink.switch)}
    handlers = {name: sink.load() for name, sink in chosen.items()}
    queues, stop = {name: SimpleQueue[Message | None]() for name in chosen}, Event()

    def post(messages: Iterable[Message]) -> None:
        for message in messages:
            for name, sink in chosen.items():
                if isinstance(message, sink.feed):
                    queues[name].put(message)

    def work(name: str) -> None:
        while (message := queues[name].get()) and not stop.is_set():
            with about(message):
                _deliver(name, handlers[name], message, context, stop)

    for name in chosen:
        Thread(target=work, args=(name,), name=name, daemon=True).start()
    try:
        # The queues do not outlive the process, so whatever still stands is offered again.
        for region in context.regions if chosen else ():
            if latest := latest_manifest(context.store, region):
                alerts = alert_log(context.store, latest)
                cleared = [alert for alert in alerts.sent if alert.status == "cleared"]
                post([announcement(context.store, latest), *alerts.standing, *cleared])
        yield post
    finally:
        stop.set()
        for queue in queues.values():
            queue.put(None)


def _deliver(name: str, handle: Handler, message: Message, context: Context, stop: Event) -> None:
    for pause in backoff():
        try:
            handle(message, context)
        except (SinkUnavailableError, StoreUnavailableError) as error:
            log.warning("waiting", dependency=name, cause=cause_of(error))
            if not stop.wait(pause):
                continue
        except Exception as error:
            log_failure(f"{name} failed", error)
        return
