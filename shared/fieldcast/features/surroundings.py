"""What the land is like around each station. The LSTM sorts stations into classes by it."""

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Floats, Ints
from fieldcast.terrain.ground import Terrain

COVER_RADIUS_M, RELIEF_RADIUS_M = 12_000, 30_000
FLAT_BELOW, STEEP_FROM = 0.02, 0.1
"""In m/m."""
HEIGHTS = ["mean", "deviation", "lowest", "highest"]
SLOPES = ["flat", *(f"{kind}_{way}" for kind in ("gentle", "steep") for way in ("north", "east", "south", "west"))]


def surroundings(sites: pd.DataFrame, terrain: Terrain) -> pd.DataFrame:
    """Return the shares of land cover and of slopes by steepness and aspect, and heights in metres.

    Columns are named `surroundings.<group>.<name>`. Only ground on the map counts; a group with none is NaN.
    """
    names = [*(f"height.{name}" for name in HEIGHTS), *(f"slope.{name}" for name in SLOPES)]
    names += [f"cover.{code}" for code in terrain.land_cover]
    table = np.full((len(sites), len(names)), np.nan, np.float32)
    places = zip(*terrain.grid.row_column(sites["lat"].to_numpy(), sites["lon"].to_numpy()), strict=True)
    relief = len(HEIGHTS) + len(SLOPES)
    for values, (row, column) in zip(table, places, strict=True):
        if len(cells := _ground_within(terrain, row, column, RELIEF_RADIUS_M)):
            heights = terrain.elevation.take(cells)
            slopes = _slope_shares(terrain.slope_north.take(cells), terrain.slope_east.take(cells))
            values[:relief] = heights.mean(), heights.std(), heights.min(), heights.max(), *slopes
        if terrain.land_cover:
            cells = _ground_within(terrain, row, column, COVER_RADIUS_M)
            areas = np.array([np.nansum(share.take(cells)) for share in terrain.land_cover.values()])
            values[relief:] = areas / (areas.sum() or np.nan)
    return pd.DataFrame(table, sites.index, [f"surroundings.{name}" for name in names])


def _ground_within(terrain: Terrain, row: float, column: float, radius_m: float) -> Ints:
    """Return the flat indices of the cells with ground whose centres are near a point."""
    grid, reach = terrain.grid, radius_m / terrain.grid.resolution
    rows, columns = (
        np.flatnonzero(np.abs(np.arange(size) - at) <= reach)
        for size, at in zip(grid.shape, (row, column), strict=True)
    )
    inside = (rows[:, None] - row) ** 2 + (columns - column) ** 2 <= reach**2
    cells: Ints = (rows[:, None] * grid.width + columns)[inside]
    return cells[np.isfinite(terrain.elevation.take(cells))]


def _slope_shares(rise_north: Floats, rise_east: Floats) -> Floats:
    steepness = np.hypot(rise_north, rise_east)
    # A slope faces the way that it falls.
    way = np.rint(np.arctan2(-rise_east, -rise_north) / (np.pi / 2)).astype(int) % 4
    kind = np.where(steepness < FLAT_BELOW, 0, 1 + way + 4 * (steepness >= STEEP_FROM))
    return np.bincount(kind, minlength=len(SLOPES)) / len(kind)
