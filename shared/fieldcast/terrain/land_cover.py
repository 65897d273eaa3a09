"""The share of each cell that each class of a land-cover raster takes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fieldcast.common.arrays import Floats
from fieldcast.errors import InputError
from fieldcast.terrain.dem import describe_extent
from fieldcast.terrain.grid import Grid
from fieldcast.terrain.mosaic import Mosaic
from fieldcast.terrain.rasters import open_raster, pieces

# CORINE, the richest common scheme, has 44.
MAX_CLASSES = 64


def class_shares(grid: Grid, files: Sequence[Path]) -> dict[int, Floats]:
    """Return shares from 0 to 1 by the files' own class codes. They sum to 1, or are NaN where no file reaches."""
    mosaics: dict[int, Mosaic] = {}
    for file in files:
        with open_raster(file) as raster:
            for piece in pieces(raster, grid):
                codes = np.unique(piece.values[np.isfinite(piece.values)])
                if (codes % 1).any() or len({*mosaics, *codes[: MAX_CLASSES + 1]}) > MAX_CLASSES:
                    raise InputError(
                        f"{file} does not hold land-cover classes, which are whole numbers, at most {MAX_CLASSES} "
                        "different ones; mend `land_cover` under [grid]."
                    )
                for code in map(int, codes):
                    if code not in mosaics:
                        mosaics[code] = Mosaic(grid)
                    mosaics[code].add(replace(piece, values=(piece.values == code).astype(np.float32)))
    areas = {code: mosaic.total.clip(0) for code, mosaic in sorted(mosaics.items()) if mosaic.total.max() > 0}
    if not areas:
        raise InputError(
            f"The land cover {files[0]} covers {describe_extent(files[0])} and has no data in the box; "
            "mend or remove `land_cover` under [grid]."
        )
    total = np.sum(list(areas.values()), axis=0)
    return {code: area / np.where(total > 0, total, np.nan) for code, area in areas.items()}
