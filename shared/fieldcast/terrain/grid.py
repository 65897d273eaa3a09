"""The map's cells: squares on a Mercator projection that is true to scale at the middle of the box.

On it a box of latitudes and longitudes is a rectangle and north is up everywhere, so no cell is spent outside the
box, and gradients need no rotation.
"""

import math
from functools import lru_cache
from typing import Any, Self

import numpy as np
from affine import Affine
from pyproj import Proj

from fieldcast.common.arrays import Floats
from fieldcast.terrain.settings import GridSettings, width_degrees
from fieldcast_schemas.base import Record


class Grid(Record):
    """Rows run from north to south, and columns from west to east."""

    crs: str
    """A PROJ string."""
    transform: tuple[float, float, float, float, float, float]
    """From column and row to metres, in the order of `affine.Affine`."""
    height: int
    width: int
    resolution: float
    """In metres."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def affine(self) -> Affine:
        return Affine(*self.transform)

    def axes(self) -> tuple[Floats, Floats]:
        """Return the latitude of each row's centre and the longitude of each column's, in degrees."""
        rows, columns = np.arange(self.height, dtype=float), np.arange(self.width, dtype=float)
        _, lat = self._projection(*self._metres(rows, 0 * rows), inverse=True)
        lon, _ = self._projection(*self._metres(0 * columns, columns), inverse=True)
        return lat, lon

    def lat_lon(self) -> tuple[Floats, Floats]:
        """Return the latitude and longitude of every cell's centre, each of the grid's shape."""
        lat, lon = np.meshgrid(*self.axes(), indexing="ij")
        return lat, lon

    def row_column(self, lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
        """Return where points lie on the grid; whole numbers are cell centres."""
        x, y = self._projection(np.asarray(lon, float), np.asarray(lat, float))
        return (self.transform[5] - y) / self.resolution - 0.5, (x - self.transform[2]) / self.resolution - 0.5

    def cell_at(self, lat: float, lon: float) -> tuple[int, int]:
        """Return the row and column that hold a point between the poles; they may lie outside the grid."""
        x, y = self._projection(lon, lat)
        return int((self.transform[5] - y) // self.resolution), int((x - self.transform[2]) // self.resolution)

    def edges(self) -> tuple[float, float, float, float]:
        """Return west, south, east and north in degrees. East is above 180 for a grid across the date line."""
        corners = self._metres(np.array([self.height, 0]) - 0.5, np.array([0, self.width]) - 0.5)
        (west, east), (south, north) = (each.tolist() for each in self._projection(*corners, inverse=True))
        return west, south, east + 360 * (east < west), north

    def cell_size(self) -> Floats:
        """Return the side of each row's cells on the ground, in metres."""
        lat, lon = self.axes()
        scale: Floats = np.asarray(self._projection.get_factors(np.full_like(lat, lon[0]), lat).parallel_scale)
        return self.resolution / scale

    def padded(self, cells: int) -> Self:
        """Return the grid with more cells on every side."""
        transform = self.affine * Affine.translation(-cells, -cells)
        return self.model_copy(
            update={"transform": transform[:6], "height": self.height + 2 * cells, "width": self.width + 2 * cells}
        )

    def geotiff_profile(self, bands: int) -> dict[str, Any]:
        """Return what rasterio needs to write float32 bands on this grid."""
        size = {"count": bands, "height": self.height, "width": self.width}
        return size | {
            "driver": "GTiff",
            "dtype": "float32",
            "nodata": np.nan,
            "crs": self.crs,
            "transform": self.affine,
        }

    @property
    def _projection(self) -> Proj:
        return _projection(self.crs)

    def _metres(self, row: Floats, column: Floats) -> tuple[Floats, Floats]:
        return self.transform[2] + (column + 0.5) * self.resolution, self.transform[5] - (row + 0.5) * self.resolution


_projection = lru_cache(maxsize=32)(Proj)


def grid_for(settings: GridSettings) -> Grid:
    """Return the smallest grid that covers the box."""
    west, south, east, north = settings.bbox
    middle = (west + width_degrees(settings.bbox) / 2 + 180) % 360 - 180
    crs = f"+proj=merc +lat_ts={(south + north) / 2:.6f} +lon_0={middle:.6f} +datum=WGS84 +units=m"
    (left, right), (bottom, top) = _projection(crs)([west, east], [south, north])
    size = settings.resolution
    width, height = math.ceil((right - left) / size), math.ceil((top - bottom) / size)
    # Whole metres keep the grid the same on machines whose last digits differ.
    transform = (size, 0, round((left + right - width * size) / 2), 0, -size, round((bottom + top + height * size) / 2))
    return Grid(crs=crs, transform=transform, height=height, width=width, resolution=size)
