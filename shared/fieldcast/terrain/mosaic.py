"""The mean of raster pieces over each cell of a grid."""

import math

import numpy as np
from affine import Affine
from pyproj import Transformer
from rasterio.enums import Resampling
from rasterio.transform import xy
from rasterio.warp import reproject

from fieldcast.common.arrays import Floats
from fieldcast.terrain.grid import Grid
from fieldcast.terrain.rasters import Piece


class Mosaic:
    """Sums pieces by the share of each cell that they cover, so that a seam between tiles leaves no trace."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.total = np.zeros(grid.shape, np.float32)
        self.covered = np.zeros(grid.shape, np.float32)

    def add(self, piece: Piece) -> None:
        """Take in a piece: averaged where it is finer than the grid, and interpolated where it is coarser."""
        cells = self._cells_under(piece)
        if self.total[cells].size == 0:
            return
        if piece.pixels_per_cell < 1:
            values = self._warp(piece.values, piece.transform, piece, cells, Resampling.cubic)
            total, covered = np.nan_to_num(values), np.isfinite(values)
        else:
            # GDAL averages only over the raster's extent, so a border of zeros stands for what lies beyond it.
            border = 2 * math.ceil(piece.pixels_per_cell)
            known = np.isfinite(piece.values)
            layers = np.pad([np.where(known, piece.values, 0), known], [(0, 0), (border, border), (border, border)])
            transform = piece.transform * Affine.translation(-border, -border)
            total, covered = np.nan_to_num(self._warp(layers, transform, piece, cells, Resampling.average))
        self.total[cells] += total
        self.covered[cells] += covered

    def mean(self) -> Floats:
        """Return each cell's mean, or NaN where no piece had data."""
        blank = np.full(self.grid.shape, np.nan, np.float32)
        return np.divide(self.total, self.covered, out=blank, where=self.covered > 1e-3)

    def _cells_under(self, piece: Piece) -> tuple[slice, slice]:
        # A lattice over the whole piece, since the outline of one that spans the globe says nothing of its inside.
        across, down = np.meshgrid(*(np.linspace(0, size, 33) for size in piece.values.shape[::-1]))
        to_grid = Transformer.from_crs(piece.crs, self.grid.crs, always_xy=True)
        x, y = to_grid.transform(*xy(piece.transform, down.ravel(), across.ravel(), offset="ul"))
        if not np.isfinite([x, y]).all():
            return slice(0, None), slice(0, None)
        column, row = ~self.grid.affine * (x, y)
        rows, columns = (
            slice(max(math.floor(at.min()) - 2, 0), max(math.ceil(at.max()) + 2, 0)) for at in (row, column)
        )
        return rows, columns

    def _warp(self, values: Floats, transform: Affine, piece: Piece, cells: tuple[slice, slice], how: int) -> Floats:
        warped = np.full(values.shape[:-2] + self.total[cells].shape, np.nan, np.float32)
        reproject(
            values,
            warped,
            src_transform=transform,
            src_crs=piece.crs,
            src_nodata=None if how == Resampling.average else np.nan,
            dst_transform=self.grid.affine * Affine.translation(cells[1].start, cells[0].start),
            dst_crs=self.grid.crs,
            dst_nodata=np.nan,
            resampling=how,
        )
        return warped
