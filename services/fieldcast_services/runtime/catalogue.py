"""The services by name."""

from dataclasses import dataclass
from importlib import import_module
from typing import Literal

from fieldcast_schemas import messages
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


SERVICES = {
    "gfs-ingest": Service("gfs_ingest:handle", Runs, 9411),
    "station-feeder": Service("station_feeder:handle", Polls, 9412),
    "feature-assembler": Service("feature_assembler:handle", messages.NwpReady, 9413, waits_for="poll and training"),
    "backbone-inference": Service("backbone_inference:handle", messages.FeaturesReady, 9414, needs_regions=False),
    "knn-superres": Service("knn_superres:handle", messages.StationForecastsReady, 9415, needs_regions=False),
    "publisher": Service("publisher:handle", messages.GridsReady, 9416, needs_regions=False),
    "trainer": Service("runtime.holds:train", messages.NwpReady, 9417, waits_for="poll"),
}
