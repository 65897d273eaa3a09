"""The weather models with public archives: when they run, how far, and where their files are."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from math import ceil

from fieldcast.common.arrays import Floats
from fieldcast.nwp.geometry import ModelGrid

HRRR_GRID = ModelGrid(
    proj="+proj=lcc +lon_0=-97.5 +lat_0=38.5 +lat_1=38.5 +lat_2=38.5 +R=6371229",
    x0=-2697520.14,
    y0=-1587306.15,
    dx=3000,
    dy=3000,
    nx=1799,
    ny=1059,
)


@dataclass(frozen=True)
class WeatherModel:
    """One model's calendar and archive."""

    cycles: Sequence[int]
    """The hours, in UTC, at which runs start."""
    leads: Sequence[int]
    """Those of the longest run, in hours."""
    last_lead: Callable[[datetime], int]
    first_lead_min: float
    """When lead 0 is on the mirrors, in minutes after the run's start."""
    min_per_lead_hour: float
    first_run: datetime
    """The oldest run that the mirrors hold."""
    mirrors: Mapping[str, int | None]
    """In order of preference, each with the days for which it keeps a run (None: for good)."""
    keys: Callable[[datetime], Sequence[str]]
    """The templates that a run's files may be under."""
    connections: int
    """Leads that are fetched at once. Each holds a few of the model's messages in memory."""

    def leads_of(self, init_time: datetime) -> list[int]:
        """Return every lead of a run."""
        last = self.last_lead(init_time)
        return [lead for lead in self.leads if lead <= last]

    def latency(self, lead: int) -> timedelta:
        """Return how long after its start a run has reached a lead, rounded up to five minutes."""
        return timedelta(minutes=5 * ceil((self.first_lead_min + self.min_per_lead_hour * lead) / 5))


def hrrr_covers(lat: Floats, lon: Floats) -> bool:
    """Return whether HRRR has a value at all of these points."""
    return bool(HRRR_GRID.reaches(*HRRR_GRID.locate(lat, lon)).all())


def _gfs_keys(init_time: datetime) -> list[str]:
    # Version 16 added the folder `atmos` in the course of this day.
    day, change = init_time.date(), datetime(2021, 3, 22, tzinfo=UTC).date()
    folders = ["atmos/"] * (day >= change) + [""] * (day <= change)
    return [f"gfs.{{run:%Y%m%d/%H}}/{folder}gfs.t{{run:%H}}z.pgrb2.0p25.f{{lead:03d}}" for folder in folders]


def _hrrr_last_lead(init_time: datetime) -> int:
    if init_time < datetime(2016, 8, 23, 12, tzinfo=UTC):
        return 15
    if init_time.hour % 6 or init_time < datetime(2018, 7, 12, 12, tzinfo=UTC):
        return 18
    return 36 if init_time < datetime(2020, 12, 2, 12, tzinfo=UTC) else 48


MODELS = {
    "gfs": WeatherModel(
        cycles=range(0, 24, 6),
        leads=[*range(120), *range(120, 385, 3)],
        last_lead=lambda _: 384,
        first_lead_min=225,
        min_per_lead_hour=120 / 384,
        first_run=datetime(2021, 1, 1, tzinfo=UTC),
        mirrors={
            "https://noaa-gfs-bdp-pds.s3.amazonaws.com": None,
            "https://storage.googleapis.com/global-forecast-system": None,
            "https://noaagfs.blob.core.windows.net/gfs": 30,
            "https://nomads.ncep.noaa.gov/pub/data/nccf/com/gfs/prod": 10,
        },
        keys=_gfs_keys,
        connections=16,
    ),
    "hrrr": WeatherModel(
        cycles=range(24),
        leads=range(49),
        last_lead=_hrrr_last_lead,
        first_lead_min=82,
        min_per_lead_hour=1,
        first_run=datetime(2014, 7, 30, tzinfo=UTC),
        mirrors={
            "https://noaa-hrrr-bdp-pds.s3.amazonaws.com": None,
            "https://storage.googleapis.com/high-resolution-rapid-refresh": None,
            "https://noaahrrr.blob.core.windows.net/hrrr": None,
            "https://nomads.ncep.noaa.gov/pub/data/nccf/com/hrrr/prod": 2,
        },
        keys=lambda _: ["hrrr.{run:%Y%m%d}/conus/hrrr.t{run:%H}z.wrfsfcf{lead:02d}.grib2"],
        connections=8,
    ),
}
