"""The services by name."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import Literal

from fieldcast_schemas import messages
from fieldcast_schemas.alerts import Alert
from fieldcast_schemas.base import Message
from fieldcast_services.runtime.agenda import Agenda, Handler, Polls, Runs


@dataclass(frozen=True)
class Service:
    """A handler, and what feeds it: a topic or the clock."""

    handler: str
    """`module:function`. It is imported only by its own service."""
    feed: type[Message] | type[Agenda]
    port: int
    """Of its health and metrics, by default."""
    needs_regions: bool = True
    waits_for: Literal["poll", "poll and training"] | None = None

    def load(self) -> Handler:
        module, function = self.handler.split(":")
        handle: Handler = getattr(import_module(f"fieldcast_services.{module}"), function)
        return handle


@dataclass(frozen=True)
class Sink(Service):
    """An optional consumer of a public topic."""

    needs_regions: bool = False
    switch: str = field(kw_only=True)
    """The variable that turns it on in `fieldcast run`."""

    def load(self) -> Handler:
        """Also check the settings, so that a fault in them shows at the start."""
        import_module(f"fieldcast_services.{self.handler.partition(':')[0]}").Settings.load()
        return super().load()


SERVICES = {
    "gfs-ingest": Service("gfs_ingest:handle", Runs, 9411),
    "station-feeder": Service("station_feeder:handle", Polls, 9412),
    "feature-assembler": Service("feature_assembler:handle", messages.NwpReady, 9413, waits_for="poll and training"),
    "backbone-inference": Service("backbone_inference:handle", messages.FeaturesReady, 9414, needs_regions=False),
    "knn-superres": Service("knn_superres:handle", messages.StationForecastsReady, 9415, needs_regions=False),
    "publisher": Service("publisher:handle", messages.GridsReady, 9416, needs_regions=False),
    "trainer": Service("runtime.holds:train", messages.NwpReady, 9417, waits_for="poll"),
}
SINKS = {
    "senslog-sink": Sink("sinks.senslog:handle", messages.ForecastPublished, 9418, switch="FIELDCAST_SENSLOG_USER"),
    "webhook-sink": Sink("sinks.webhook:handle", Alert, 9419, switch="FIELDCAST_WEBHOOK_URL"),
}
