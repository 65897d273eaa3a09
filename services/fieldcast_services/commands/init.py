"""`fieldcast init`: write a region file from a box or a station file."""

import json
import os
import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError
from tzfpy import get_tz

from fieldcast.errors import InputError
from fieldcast.nwp.geometry import Extent, around
from fieldcast.nwp.models import hrrr_covers
from fieldcast.nwp.places import Places
from fieldcast.region import Region, describe
from fieldcast.stations.settings import StationListSettings
from fieldcast.stations.station_list import read_stations
from fieldcast.terrain.rasters import raster_files
from fieldcast.terrain.settings import MAX_LATITUDE, Box, CheckedBox, extent_m, width_degrees

RESOLUTIONS_M = (500, 1000, 2000, 5000, 10_000, 20_000, 50_000)
# A quarter of a gigabyte for each statistic at 48 leads, which a laptop holds.
COMFORTABLE_CELLS = 1_500_000
SMALL_BOX_M, SMALL_BOX_RESOLUTION_M = 5000, 100
MARGIN_SHARE, LEAST_MARGIN_DEGREES = 0.05, 0.05

SOURCE_LINES = {
    "gfs": 'source = "gfs"  # worldwide, 0.25°, four runs a day',
    "hrrr": 'source = "hrrr"  # 3 km, a run every hour\n'
    "# cycles = [0, 6, 12, 18]  # only these reach 48 h; the rest stop at 18",
}
REGION_FILE = """\
# Paths are relative to this file. docs/region.md lists every key.
name = {name}
timezone = "{zone}"
targets = ["temperature"]  # also wind_speed, precipitation, dew_point, ...

[forecast]
{source}
# path = "grib/"  # local GRIB2 files in place of the public archive

[grid]
bbox = {box}  # west, south, east, north
resolution = {resolution:g}  # metres
{dem}  # without it, the Copernicus DEM is fetched

# Stations and their readings correct the forecast.
{stations}

{observations}
"""
STATIONS = "[stations]\npath = {}  # station, lat, lon, elevation"
OBSERVATIONS = '[[observations]]\nsource = "table"\npath = {}  # station, time, a column for each variable'


def init(
    output: str | Path = "region.toml",
    *,
    bbox: str | Sequence[float] | None = None,
    stations: str | Path | None = None,
    observations: str | Path | None = None,
    dem: str | Path | None = None,
    name: str | None = None,
    resolution: float | None = None,
) -> Region:
    """Write a region file, and return its settings. It takes HRRR where that covers everything, else GFS.

    Args:
        output: The file to write. It must not exist.
        bbox: West, south, east and north in degrees. By default, a box around the stations.
        stations: A table of station, lat and lon.
        observations: A table of the stations' readings, or a glob.
        dem: An elevation raster, or a folder of tiles. By default, the Copernicus DEM is fetched on first use.
        name: By default the file's own name, or for region.toml the middle of the box.
        resolution: In metres. By default 500, and another where the box is very large or small.
    """
    output = Path(output)
    if output.exists():
        raise InputError(f"{output} exists and is left as it is; move it, or choose another file with --output.")
    if observations and not stations:
        raise InputError("Readings need their stations' positions; add --stations with a table of station, lat, lon.")
    if dem:
        raster_files([Path(dem).absolute()], "dem")
    listed = read_stations(StationListSettings(path=Path(stations))) if stations else None
    box = _box(bbox, listed)
    places = Places.of_box(box, listed)
    folder = output.resolve().parent
    text = REGION_FILE.format(
        name=_quoted(name or _name(output, box)),
        zone=_time_zone(places),
        source=SOURCE_LINES["hrrr" if hrrr_covers(places.lat, places.lon) else "gfs"],
        box=list(box),
        resolution=_resolution(box) if resolution is None else resolution,
        dem=_section("dem = {}", dem, "dem.tif", folder),
        stations=_section(STATIONS, stations, "stations.csv", folder),
        observations=_section(OBSERVATIONS, observations, "observations/*.csv", folder),
    )
    try:
        region = Region.model_validate(tomllib.loads(text), context={"folder": folder})
    except ValidationError as error:
        raise InputError(f"No region file was written: {describe(error)}.") from None
    folder.mkdir(parents=True, exist_ok=True)
    output.write_text(text, encoding="utf-8")
    return region


def _box(given: str | Sequence[float] | None, stations: pd.DataFrame | None) -> Box:
    edges: Sequence[str | float]
    if given is not None:
        edges = re.findall(r"[^\s,;\[\]()]+", given.replace("−", "-")) if isinstance(given, str) else list(given)
    elif stations is not None:
        edges = _around(Places.of_stations(stations))
    else:
        raise InputError("Say where to forecast: --bbox WEST,SOUTH,EAST,NORTH in degrees, --stations FILE, or both.")
    try:
        return TypeAdapter(CheckedBox).validate_python(edges)
    except ValidationError as error:
        subject = "The box around the stations" if given is None else f"--bbox {given}"
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise InputError(f"{subject} is no usable box: {cause}. Write it like --bbox 16.05,48.6,17.3,49.3") from None


def _around(stations: Places) -> list[float]:
    extent = Extent.holding(stations.lat, stations.lon)
    lon = around((extent.west + extent.east) / 2, stations.lon)
    margin = max(MARGIN_SHARE * np.ptp(stations.lat), LEAST_MARGIN_DEGREES)
    west, east = around(0, np.array([lon.min() - margin, lon.max() + margin]))
    south, north = np.clip([stations.lat.min() - margin, stations.lat.max() + margin], -MAX_LATITUDE, MAX_LATITUDE)
    return [round(float(edge), 2) for edge in (west, south, east, north)]


def _name(output: Path, box: Box) -> str:
    if output.stem != "region":
        return output.stem
    # The name keys the store, so two regions that share one must not both be called "region".
    lat, lon = (box[1] + box[3]) / 2, (box[0] + width_degrees(box) / 2 + 180) % 360 - 180
    return f"{abs(lat):.2f}{'S' if lat < 0 else 'N'}-{abs(lon):.2f}{'W' if lon < 0 else 'E'}"


def _time_zone(places: Places) -> str:
    """Return the zone of most places on land; the sea's zones know no summer time."""
    zones = Counter(map(get_tz, around(0, places.lon).tolist(), places.lat.tolist()))
    return max(filter(None, zones), key=lambda zone: (not zone.startswith("Etc/"), zones[zone]), default="UTC")


def _resolution(box: Box) -> float:
    width, height = extent_m(box)
    if min(width, height) < SMALL_BOX_M:
        return SMALL_BOX_RESOLUTION_M
    return next(metres for metres in RESOLUTIONS_M if width * height / metres**2 <= COMFORTABLE_CELLS)


def _section(template: str, path: str | Path | None, example: str, folder: Path) -> str:
    """Return lines that name a file as seen from the region's folder, or an example of them as a comment."""
    if path is None:
        return "\n".join(f"# {line}" for line in template.format(_quoted(example)).splitlines())
    path = Path(path).expanduser()
    if not path.is_absolute():
        path = Path(os.path.relpath(path.parent.resolve() / path.name, folder))
    return template.format(_quoted(path.as_posix()))


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
