"""Maps as cloud-optimised GeoTIFFs, with one band per valid time."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import numpy as np
import rasterio
import rasterio.shutil
from rasterio.enums import Resampling
from rasterio.io import MemoryFile

from fieldcast.common.arrays import Floats
from fieldcast.common.times import iso
from fieldcast.errors import CorruptObjectError
from fieldcast.terrain.grid import Grid

# A power of two leaves each float's last bits zero, which compresses as well as scaled integers do.
STEPS_PER_UNIT = 128
BLOCK_CELLS = 256
# The layout that GDAL's COG driver writes, but band by band, so that one valid time is read without the others.
LAYOUT = {"tiled": True, "copy_src_overviews": True, "interleave": "band"}
COMPRESSION = {"compress": "deflate", "zlevel": 1, "predictor": 3}


def to_geotiff(
    values: Floats, grid: Grid, valid_times: Sequence[datetime], unit: str, tags: Mapping[str, object]
) -> bytes:
    """Return values of shape (time, y, x) as float32 in their real unit, to 1/128 of it, with NaN for no data."""
    return bands_to_geotiff(values, grid, [iso(time) for time in valid_times], [unit] * len(valid_times), tags)


def bands_to_geotiff(
    values: Floats, grid: Grid, names: Sequence[str], units: Sequence[str], tags: Mapping[str, object]
) -> bytes:
    """Return the same for bands that each have a name and a unit."""
    if values.shape != (len(names), *grid.shape):
        raise ValueError(f"values of shape {values.shape} are not {len(names)} maps of shape {grid.shape}")
    profile = grid.geotiff_profile(len(values)) | {"driver": "MEM"}
    with rasterio.open("", "w+", **profile) as draft, MemoryFile() as file:
        draft.descriptions, draft.units = names, units
        draft.update_tags(**tags)
        for band, layer in enumerate(values, 1):
            draft.write(_rounded(layer), band)
        if factors := [2**level for level in range(1, 16) if max(grid.shape) > BLOCK_CELLS * 2 ** (level - 1)]:
            draft.build_overviews(factors, Resampling.nearest)
        rasterio.shutil.copy(draft, file.name, driver="GTiff", bigtiff="if_safer", **LAYOUT, **COMPRESSION)
        data = bytes(file.read())
    if not np.array_equal(read_band(data, len(values) - 1), _rounded(values[-1]), equal_nan=True):
        raise CorruptObjectError("A map did not read back as it was written; check that the machine has free memory.")
    return data


def read_band(data: bytes, index: int) -> Floats:
    """Return the map of one valid time, counted from 0."""
    with MemoryFile(data) as file, file.open() as raster:
        band: Floats = raster.read(index + 1)
    return band


def _rounded(layer: Floats) -> Floats:
    rounded: Floats = np.rint(np.asarray(layer, np.float32) * STEPS_PER_UNIT) / STEPS_PER_UNIT
    return rounded
