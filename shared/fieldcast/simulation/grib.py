"""A simulated run as real GRIB2, under the parameter codes that NCEP uses."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import eccodes
import numpy as np

from fieldcast.common.arrays import Floats
from fieldcast.nwp.geometry import Extent
from fieldcast.nwp.models import HRRR_GRID
from fieldcast.terrain.settings import Box
from fieldcast.variables import VARIABLES, Grib

NCEP = 7
LAMBERT = 30
"""A grid definition template."""
INSTANT, WINDOW = 0, 8
"""Product definition templates."""
HOURLY_STATISTICS = {"radiation": 0, "precipitation": 1}
"""Code table 4.10: the mean and the total over the hour. Other fields are instants."""


@dataclass(frozen=True)
class ModelGrid:
    """A model's points in the order in which GRIB stores them, and the ecCodes keys that describe them."""

    lat: Floats
    lon: Floats
    keys: dict[str, int | float | str]
    north_angle: Floats | float = 0
    """How far the grid's y axis points east of north, in radians. Winds are stored along the grid's axes."""


def gfs_grid(box: Box, step: float = 0.25, margin: int = 3) -> ModelGrid:
    """Return the part of GFS's grid around a box: rows from the north, longitudes from 0 to 360."""
    west, south, east, north = (round(edge / step) for edge in box)
    lat = step * np.arange(north + margin, south - margin - 1, -1)
    lon = step * np.arange(west - margin, east + margin + 1)
    keys = {
        "Ni": len(lon),
        "Nj": len(lat),
        "shapeOfTheEarth": 6,
        "latitudeOfFirstGridPointInDegrees": float(lat[0]),
        "latitudeOfLastGridPointInDegrees": float(lat[-1]),
        "longitudeOfFirstGridPointInDegrees": float(lon[0] % 360),
        "longitudeOfLastGridPointInDegrees": float(lon[-1] % 360),
        "iDirectionIncrementInDegrees": step,
        "jDirectionIncrementInDegrees": step,
    }
    return ModelGrid(np.repeat(lat, len(lon)), np.tile(lon, len(lat)), dict(keys))


def hrrr_grid(box: Box) -> ModelGrid:
    """Return the part of HRRR's Lambert grid around a box, with rows from the south."""
    _, _, part = HRRR_GRID.window(Extent.holding(np.array(box[1::2]), np.array(box[::2])))
    lat, lon = (each.ravel() for each in part.lat_lon())
    keys = {
        "gridDefinitionTemplateNumber": LAMBERT,
        "shapeOfTheEarth": 6,
        "Nx": part.nx,
        "Ny": part.ny,
        "latitudeOfFirstGridPointInDegrees": float(lat[0]),
        "longitudeOfFirstGridPointInDegrees": float(lon[0] % 360),
        "LoVInDegrees": 262.5,
        **dict.fromkeys(["LaDInDegrees", "Latin1InDegrees", "Latin2InDegrees"], 38.5),
        "DxInMetres": part.dx,
        "DyInMetres": part.dy,
        "jScansPositively": 1,
        "uvRelativeToGrid": 1,
    }
    return ModelGrid(lat, lon, dict(keys), part.north_angle().ravel())


def to_grib(fields: dict[str, Floats], grid: ModelGrid, init_time: datetime) -> bytes:
    """Return a run's messages. Each field is (lead, point), for hourly leads from 1."""
    wind = (fields["wind_u"] + 1j * fields["wind_v"]) * np.exp(1j * grid.north_angle)
    fields = fields | {"wind_u": wind.real, "wind_v": wind.imag}
    return b"".join(message for name, values in fields.items() for message in _messages(name, values, grid, init_time))


def _messages(name: str, values: Floats, grid: ModelGrid, init_time: datetime) -> Iterator[bytes]:
    grib, over_hour = VARIABLES[name].grib, name in HOURLY_STATISTICS
    if not isinstance(grib, Grib):
        raise ValueError(f"{name} is no GRIB field")
    discipline, category, number = max(grib.parameters)
    keys = grid.keys | {
        "centre": NCEP,
        "discipline": discipline,
        "dataDate": int(f"{init_time:%Y%m%d}"),
        "dataTime": init_time.hour * 100,
        # Code table 1.3: "research products", so that the files themselves disclaim being a real forecast.
        "productionStatusOfProcessedData": 2,
        "productDefinitionTemplateNumber": WINDOW if over_hour else INSTANT,
        "parameterCategory": category,
        "parameterNumber": number,
        "typeOfFirstFixedSurface": grib.level.kind,
        "scaleFactorOfFirstFixedSurface": 0,
        "scaledValueOfFirstFixedSurface": int(grib.level.value),
        "bitsPerValue": 16,
    }
    if over_hour:
        keys |= {"typeOfStatisticalProcessing": HOURLY_STATISTICS[name], "indicatorOfUnitForTimeRange": 1}
    handle = eccodes.codes_grib_new_from_samples("regular_ll_sfc_grib2")
    try:
        for key, value in keys.items():
            eccodes.codes_set(handle, key, value)
        for lead, field in enumerate(values, 1):
            eccodes.codes_set(handle, "forecastTime", lead - over_hour)
            if over_hour:
                eccodes.codes_set(handle, "endStep", lead)
            eccodes.codes_set_values(handle, (field - grib.offset) / grib.scale)
            yield eccodes.codes_get_message(handle)
    finally:
        eccodes.codes_release(handle)
