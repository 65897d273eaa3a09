"""The region file's `[forecast]` section."""

from datetime import datetime, timedelta
from typing import Literal

from fieldcast.sections import Duration, RegionPath, Section


class ForecastSettings(Section):
    """Where the weather model's runs come from."""

    source: Literal["gfs", "hrrr", "table"]
    path: RegionPath | None = None
    latency: Duration = timedelta(hours=4)
    sampling: Literal["bilinear", "nearest"] = "bilinear"

    def issue_time(self, init_time: datetime) -> datetime:
        """Return when a run is first issued."""
        return init_time + self.latency
