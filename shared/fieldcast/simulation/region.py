"""A simulated region as the files that a user would bring: GRIB2, CSV, GeoTIFF and a region file."""

import json
import math
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from fieldcast.common.times import iso
from fieldcast.simulation import sensors, weather
from fieldcast.simulation.grib import ModelGrid, gfs_grid, hrrr_grid, to_grib
from fieldcast.simulation.landscape import BOX, TIME_ZONE, Landscape
from fieldcast.terrain.grid import grid_for
from fieldcast.terrain.settings import Box, GridSettings

LAST_RUN = datetime(2025, 4, 15, 12, tzinfo=UTC)
LATENCY = timedelta(hours=4)
DAWN_UTC = timedelta(hours=11)


class Source(NamedTuple):
    """What differs between the simulated weather models."""

    grid: Callable[[Box], ModelGrid]
    latency: timedelta
    headings: dict[str, str]
    """Of the stations' readings, where they are not the variables' names."""


SOURCES = {
    "gfs": Source(gfs_grid, LATENCY, {}),
    "hrrr": Source(hrrr_grid, timedelta(hours=2), sensors.MESONET_HEADINGS),
}

REGION_FILE = """\
# SIMULATED: the hills are real, and the weather, the model runs and the stations are made up.
name = {name}
simulated = true
timezone = "{zone}"
targets = {targets}

[forecast]
source = "{source}"
path = "grib"
latency = "{hours:g}h"

[stations]
path = "stations.csv"

[[observations]]
source = "table"
path = "observations.csv"
"""
GRID_SECTION = """
[grid]
bbox = {box}
resolution = {resolution}
dem = "dem.tif"
"""


def write_simulated_region(
    folder: str | Path,
    *,
    days: int = 4,
    leads: int = 6,
    runs_per_day: int = 1,
    cells: int | None = 20,
    stations: int = 9,
    seed: int = 0,
    name: str = "simulated",
    targets: Sequence[str] = ("temperature",),
    last_run: datetime = LAST_RUN,
    source: str = "gfs",
    backbone: str | None = None,
    fields: int = 0,
) -> Path:
    """Write a simulated region and return its region file. The same arguments give the same files.

    Args:
        folder: Gets region.toml, stations.csv, observations.csv, dem.tif and grib/, one file a run.
        days: Of history. Hourly readings go on until the last run's issue time.
        leads: Hourly, from 1.
        runs_per_day: 1, 2 or 4, and for hrrr any divisor of 24.
        cells: Along each side of the map, as nearly as cells of whole metres allow; None for a region without a map.
        stations: How many. `sensors` names those at fault.
        seed: Chooses the weather and the stations' places.
        name: The region's name.
        targets: Any of temperature, dew_point, wind_speed and precipitation.
        last_run: On a whole hour. The night after it brings frost to the valleys.
        source: gfs, or hrrr for a Lambert grid and readings under a mesonet's headings.
        backbone: For the region file, in place of the default.
        fields: How many parcels, from a valley floor up to a ridge. They need a map.
    """
    folder, (grid_around, latency, headings) = Path(folder), SOURCES[source]
    (folder / "grib").mkdir(parents=True, exist_ok=True)
    placing, regional, local, drifting = np.random.default_rng(seed).spawn(4)
    runs = pd.date_range(end=last_run, periods=days * runs_per_day, freq=timedelta(days=1) / runs_per_day).tz_convert(
        UTC
    )
    hours = pd.date_range(runs[0], runs[-1] + max(timedelta(hours=leads), latency), freq="h")
    state = weather.regional_weather(hours, (runs[-1] + latency - DAWN_UTC).ceil("D") + DAWN_UTC, regional)

    landscape = Landscape.load()
    landscape.write(folder / "dem.tif")
    places = landscape.place_stations(stations, placing)
    places[["lat", "lon", "elevation"]].to_csv(folder / "stations.csv")

    past = state[: runs[-1] + latency]
    readings = sensors.readings(weather.at_stations(past, places, local), past.index, places.index)
    readings["time"] = readings["time"].map({time: iso(time) for time in past.index})
    readings.rename(columns=headings).to_csv(folder / "observations.csv", index=False, float_format="%.1f")

    grid = grid_around(BOX)
    for run in runs:
        values = weather.model_run(state[run:].iloc[1 : leads + 1], grid.lat, grid.lon, drifting)
        (folder / "grib" / f"simulated.{run:%Y%m%d.t%H}z.grib2").write_bytes(to_grib(values, grid, run))

    quoted = {"name": json.dumps(name, ensure_ascii=False), "targets": json.dumps(list(targets))}
    text = REGION_FILE.format(zone=TIME_ZONE, source=source, hours=latency / timedelta(hours=1), **quoted)
    if cells:
        text += GRID_SECTION.format(box=list(BOX), resolution=_resolution(cells))
    if fields:
        (folder / "fields.geojson").write_text(json.dumps(landscape.parcels(fields)), encoding="utf-8")
        text += '\n[frost]\nfields = "fields.geojson"\n'
    if backbone:
        text += f'\n[model]\nbackbone = "{backbone}"\n'
    (folder / "region.toml").write_text(text, encoding="utf-8")
    return folder / "region.toml"


def _resolution(cells: int) -> int:
    fine = grid_for(GridSettings(bbox=BOX, resolution=10))
    return math.ceil(10 * max(fine.shape) / cells)
