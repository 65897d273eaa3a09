"""Where a weather model's cells are, and which of them a region needs."""

from functools import lru_cache
from math import ceil, floor
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from fieldcast.common.arrays import Floats, Ints, Mask
from fieldcast_schemas.base import Record

if TYPE_CHECKING:
    from pyproj import Proj

MARGIN_DEGREES = 0.25
"""Kept around a region, so that its history still serves when a station is added nearby."""
REACH_CELLS = 1
"""A point farther than this from the outermost cell centres is outside the grid."""


@lru_cache(maxsize=8)
def projection(definition: str) -> "Proj":
    """Return a PROJ string's projection. Regions on latitude-longitude grids never load PROJ."""
    from pyproj import Proj

    return Proj(definition)


def around(centre: float, lon: Floats) -> Floats:
    """Return longitudes turned to lie within 180° of a centre."""
    return np.asarray((lon - centre + 180) % 360 - 180 + centre)


class Extent(NamedTuple):
    """A box in degrees. Across the date line, `east` is above 180."""

    west: float
    south: float
    east: float
    north: float

    @classmethod
    def holding(cls, lat: Floats, lon: Floats) -> Self:
        """Return the narrowest box around points, with a margin, on multiples of that margin."""
        ordered = np.unique(around(0, lon))
        gaps = np.diff(ordered, prepend=ordered[-1] - 360)
        west, width = ordered[gaps.argmax()], 360 - gaps.max()
        low = [(floor(edge / MARGIN_DEGREES) - 1) * MARGIN_DEGREES for edge in (west, lat.min())]
        high = [(ceil(edge / MARGIN_DEGREES) + 1) * MARGIN_DEGREES for edge in (west + width, lat.max())]
        return cls(low[0], max(low[1], -90), high[0], min(high[1], 90))

    def covers(self, other: Self) -> bool:
        """Return whether another box lies within this one."""
        east = self.west + (other.west - self.west) % 360 + other.east - other.west
        return east <= self.east and self.south <= other.south and other.north <= self.north


class ModelGrid(Record):
    """Cell centres at `x0 + column * dx` and `y0 + row * dy`: degrees east and north, or a projection's metres."""

    proj: str | None
    x0: float
    y0: float
    dx: float
    dy: float
    nx: int
    ny: int

    @property
    def wraps(self) -> bool:
        """Whether the last column is next to the first."""
        return self.proj is None and abs(abs(self.dx) * self.nx - 360) < abs(self.dx) / 2

    def axes(self) -> tuple[Floats, Floats]:
        """Return the y of each row and the x of each column."""
        return self.y0 + self.dy * np.arange(self.ny), self.x0 + self.dx * np.arange(self.nx)

    def lat_lon(self) -> tuple[Floats, Floats]:
        """Return every cell's position."""
        y, x = np.meshgrid(*self.axes(), indexing="ij")
        if self.proj:
            x, y = projection(self.proj)(x, y, inverse=True)
        return y, around(0, x)

    def locate(self, lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
        """Return the fractional row and column of points."""
        lat, lon = np.asarray(lat, np.float64), np.asarray(lon, np.float64)
        if self.proj:
            x, y = projection(self.proj)(lon, lat)
        else:
            x, y = around(self.x0 + self.dx * (self.nx - 1) / 2, lon), lat
        return (y - self.y0) / self.dy, (x - self.x0) / self.dx

    def reaches(self, row: Floats, column: Floats, cells: float = REACH_CELLS) -> Mask:
        """Return which fractional rows and columns lie at most so many cells beyond the outermost centres."""
        rows = (row >= -cells) & (row <= self.ny - 1 + cells)
        return rows & (self.wraps | (column >= -cells) & (column <= self.nx - 1 + cells))

    def window(self, extent: Extent) -> tuple[Ints, Ints, Self]:
        """Return the rows and columns that interpolation within a box needs, and the grid that they form."""
        lat, lon = np.linspace(extent.south, extent.north, 65), np.linspace(extent.west, extent.east, 65)
        row, column = self.locate(*np.meshgrid(lat, lon))
        if self.wraps:
            column = (lon - self.x0) / self.dx
        rows, columns = _spanning(row, self.ny), _spanning(column, None if self.wraps else self.nx)
        x0 = self.x0 + self.dx * columns[0]
        corner = {"x0": float(x0 if self.proj else around(0, x0)), "y0": float(self.y0 + self.dy * rows[0])}
        return rows, columns % self.nx, self.model_copy(update=corner | {"nx": len(columns), "ny": len(rows)})

    def north_angle(self) -> Floats:
        """Return how far each cell's y axis points east of north, in radians."""
        if self.proj is None:
            return np.zeros((self.ny, self.nx))
        lat, lon = self.lat_lon()
        return np.asarray(np.radians(projection(self.proj).get_factors(lon, lat).meridian_convergence))

    def describe(self) -> str:
        """Return the grid's corners, for an error message."""
        first, last = (
            self.model_copy(update={"x0": self.x0 + self.dx * column, "y0": self.y0 + self.dy * row, "nx": 1, "ny": 1})
            for row, column in ((0, 0), (self.ny - 1, self.nx - 1))
        )
        return " to ".join(position(*(axis.item() for axis in corner.lat_lon())) for corner in (first, last))


def position(lat: float, lon: float) -> str:
    """Return a place as an error message shows it."""
    return f"{abs(lat):.2f}°{'S' if lat < 0 else 'N'} {abs(lon):.2f}°{'W' if lon < 0 else 'E'}"


def _spanning(positions: Floats, size: int | None) -> Ints:
    ends = np.array([np.floor(positions.min()), np.ceil(positions.max())])
    first, last = (ends if size is None else ends.clip(0, size - 1)).astype(int)
    return np.arange(first, last + 1)
