"""The shape of the ground, from a grid of heights in metres whose rows run southwards."""

import numpy as np
import scipy
from rasterio.fill import fillnodata

from fieldcast.common.arrays import Floats

SMALL_VOID_M2, SMALL_VOID_CELLS = 10e6, 9
SMALL_VOID_SHARE = 0.01
# A gap whose rim comes down to this height is a bay or a sound.
SHORE_M = 20


def fill_voids(heights: Floats, resolution: float) -> Floats:
    """Return heights with voids filled from their rims. The sea, and what lies beyond the DEM, stay NaN."""
    blank = np.isnan(heights)
    gaps, count = scipy.ndimage.label(blank, np.ones((3, 3)))
    if count == 0:
        return heights
    lowest_rim = np.full(count + 1, np.inf)
    lowest_near = scipy.ndimage.minimum_filter(np.where(blank, np.inf, heights), 3, mode="constant", cval=-np.inf)
    np.minimum.at(lowest_rim, gaps[blank], lowest_near[blank])
    small = np.bincount(gaps.ravel()) <= min(
        max(SMALL_VOID_M2 / resolution**2, SMALL_VOID_CELLS), SMALL_VOID_SHARE * heights.size
    )
    # A gap that reaches the grid's edge has an endlessly low rim.
    void = blank & (small | (lowest_rim > SHORE_M))[gaps]
    if not void.any():
        return heights
    return np.where(void, fillnodata(heights.copy(), ~blank, max_search_distance=max(heights.shape)), heights)


def slopes(heights: Floats, cell_size: Floats) -> tuple[Floats, Floats]:
    """Return the rise in m/m towards the north and the east. `cell_size` is in metres, by row."""
    per_metre = np.isfinite(heights) / cell_size[:, None]
    return -_rise(heights) * per_metre, _rise(heights.T).T * per_metre


def _rise(heights: Floats) -> Floats:
    """Return the change per row: centred, or one-sided beside a blank."""
    steps = np.diff(heights, axis=0, prepend=np.nan, append=np.nan)
    known, steps = np.isfinite(steps).astype(np.float32), np.nan_to_num(steps)
    rise: Floats = (steps[1:] + steps[:-1]) / np.maximum(known[1:] + known[:-1], 1)
    return rise


def position(heights: Floats, radius: int) -> Floats:
    """Return the height above the mean of the ground within `radius` cells: negative in valleys."""
    total, known = (
        scipy.ndimage.uniform_filter(layer.astype(float), 2 * radius + 1, mode="constant")
        for layer in (np.nan_to_num(heights), np.isfinite(heights))
    )
    above: Floats = heights - total / np.maximum(known, 1e-9)
    return np.nan_to_num(above)
