"""Heights in metres from elevation rasters, on a grid or at points."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.warp import transform_bounds
from rasterio.windows import Window

from fieldcast.common.arrays import Floats
from fieldcast.errors import InputError
from fieldcast.terrain.grid import Grid
from fieldcast.terrain.mosaic import Mosaic
from fieldcast.terrain.rasters import LAT_LON, open_raster, pieces, pixel_of, read_window
from fieldcast.variables import VARIABLES

METRES_PER_FOOT = 0.3048


def heights_on(grid: Grid, files: Iterable[Path], unit: str | None = None) -> Floats:
    """Return each cell's mean height, or NaN where the files have none."""
    mosaic = Mosaic(grid)
    for file in files:
        with open_raster(file) as raster:
            factor = _metres_per_unit(raster, unit)
            for piece in pieces(raster, grid):
                mosaic.add(replace(piece, values=_on_land(piece.values * factor)))
    return mosaic.mean()


def heights_at(lat: Floats, lon: Floats, files: Iterable[Path], unit: str | None = None) -> Floats:
    """Return the height of the pixel under each point, or NaN where the files have none."""
    heights = np.full(len(lat), np.nan)
    for file in files:
        with open_raster(file) as raster:
            factor = _metres_per_unit(raster, unit)
            row, column = pixel_of(raster, lat, lon)
            inside = (row >= 0) & (row < raster.height) & (column >= 0) & (column < raster.width)
            for point in np.flatnonzero(inside & np.isnan(heights)):
                pixel = read_window(raster, Window(int(column[point]), int(row[point]), 1, 1))
                heights[point] = _on_land(pixel * factor).item()
    return heights


def describe_extent(file: Path) -> str:
    """Return a raster's bounds in the form of `bbox`."""
    with open_raster(file) as raster:
        edges = transform_bounds(raster.crs or LAT_LON, LAT_LON, *raster.bounds)
    return f"[{', '.join(f'{edge:.2f}' for edge in edges)}]"


def _on_land(metres: Floats) -> Floats:
    # Many files mark voids with -9999 or -32768 and do not declare it.
    low, high = VARIABLES["orography"].valid_range
    return np.where((metres > low) & (metres < high), metres, np.nan)


def _metres_per_unit(raster: Any, given: str | None) -> float:
    unit = (given or raster.units[0] or "").lower()
    if not unit and raster.crs and raster.crs.is_projected and _is_feet(raster.crs.linear_units):
        raise InputError(
            f"{raster.name} is laid out in feet and does not name the unit of its heights; "
            'add dem_unit = "ft" or dem_unit = "m" under [grid].'
        )
    return METRES_PER_FOOT if _is_feet(unit) else 1.0


def _is_feet(unit: str) -> bool:
    return any(word in unit.lower() for word in ("ft", "foot", "feet"))
