"""The region file's `[stations]` and `[[observations]]` sections."""

from datetime import timedelta
from typing import Literal

from fieldcast.sections import Duration, RegionPath, Section


class StationListSettings(Section):
    """Where the stations are."""

    path: RegionPath


class ObservationSettings(Section):
    """One source of readings."""

    source: Literal["table"] = "table"
    path: RegionPath
    delay: Duration = timedelta(0)
