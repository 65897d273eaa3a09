"""`fieldcast monitor`: what the store and Kafka hold, as metrics that outlive any worker's restart."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from threading import Event

from prometheus_client import Gauge

from fieldcast.common.kafka import KafkaSettings
from fieldcast.issuing.manifests import latest_manifest
from fieldcast.issuing.schedule import next_issue
from fieldcast.region import Region
from fieldcast.stations.history import last_poll
from fieldcast.store.base import Store
from fieldcast.store.opening import store_at
from fieldcast_services.runtime.backlog import backlogs
from fieldcast_services.runtime.forecast_metrics import expose
from fieldcast_services.runtime.health import monitoring
from fieldcast_services.runtime.logs import log, log_failure
from fieldcast_services.runtime.regions import load_regions
from fieldcast_services.runtime.settings import RuntimeSettings

PORT = 9410
DUE = Gauge("fieldcast_forecast_due_timestamp_seconds", "When the first run after the latest is due", ["region"])
POLLED = Gauge("fieldcast_station_poll_timestamp_seconds", "The last poll of a region that has stations", ["region"])
WAITING = Gauge("fieldcast_waiting_messages", "Messages that a consumer has not finished", ["consumer"])
LETTERS = Gauge("fieldcast_dead_letters", "Letters that are neither replayed nor discarded", ["consumer"])
BLIND = Gauge("fieldcast_monitor_blind", "1 if the last look failed, so that the other values are old", ["dependency"])


def monitor(
    regions: Sequence[str | Path | Region], *, store: str | Path | Store | None = None, stop: Event | None = None
) -> None:
    """Serve the metrics that the alert rules read, until `stop` is set. It writes nothing."""
    settings, stop, started = RuntimeSettings.load(), stop or Event(), datetime.now(UTC)
    served, source = load_regions(regions), store_at(store)
    KafkaSettings.load()
    looks: dict[str, list[Callable[[], None]]] = {
        "kafka": [_look_at_kafka],
        "store": [partial(_look_at_region, region, source, started) for region in served.values()],
    }
    # Ready through an outage too, which is when its metrics are wanted.
    checks = {"/healthz": lambda: None, "/readyz": lambda: None}
    with monitoring(settings.monitor_host, settings.monitor_port or PORT, checks):
        log.info("ready", store=source.location, regions=list(served))
        while not stop.is_set():
            for dependency, own in looks.items():
                BLIND.labels(dependency).set(sum(_fails(look) for look in own if not stop.is_set()) > 0)
            stop.wait(settings.check_interval.total_seconds())


def _fails(look: Callable[[], None]) -> bool:
    try:
        look()
    except Exception as error:
        log_failure("cannot look", error)
        return True
    return False


def _look_at_kafka() -> None:
    for name, backlog in backlogs().items():
        WAITING.labels(name).set(backlog.waiting)
        LETTERS.labels(name).set(backlog.dead_letters)


def _look_at_region(region: Region, store: Store, started: datetime) -> None:
    """What a region has never had counts as due since this process started."""
    if latest := latest_manifest(store, region.name):
        expose(latest)
    DUE.labels(region.name).set((next_issue(region, store, latest.init_time) if latest else started).timestamp())
    if region.observations:
        POLLED.labels(region.name).set((last_poll(region, store) or started).timestamp())
