"""Raster files of any projection: finding them, and reading the part that lies on a grid."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from affine import Affine
from pyproj import Transformer
from pyproj.exceptions import ProjError
from rasterio.crs import CRS
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from fieldcast.common.arrays import Floats
from fieldcast.errors import InputError
from fieldcast.store.bucket_files import on_disk
from fieldcast.terrain.grid import Grid

RASTER_SUFFIXES = (".tif", ".tiff", ".hgt", ".hgt.zip", ".asc", ".img", ".bil", ".dem", ".dt1", ".dt2", ".nc")
# A hundred pixels give a cell's mean as well as all of them do, so a 1 m survey is read at the cost of a 50 m one.
PIXELS_PER_CELL_SIDE = 10
PIECE_PIXELS = 2048
# Cubic interpolation looks two pixels away.
EDGE_PIXELS = 3
MAX_BLOCK_PIXELS = 100_000_000
"""A strip or tile of a file is unpacked whole, however little of it is wanted."""
LAT_LON = CRS.from_epsg(4326)


class UnreadableRasterError(InputError):
    """A file's bytes are no whole raster."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(
            f"Cannot read {path} as a raster ({cause.rstrip('.')}); "
            "it may be cut short or of another format. Fetch it again, or convert it to GeoTIFF."
        )
        self.path = path


@dataclass(frozen=True)
class Piece:
    """A part of a raster that is small enough to hold in memory."""

    values: Floats
    """NaN where the file has no data."""
    transform: Affine
    crs: CRS
    pixels_per_cell: float
    """Along a cell's side."""


def raster_files(paths: Sequence[Path], key: str) -> list[Path]:
    """Return the files that the `[grid]` key names: each path is a file, a folder of tiles or a glob."""
    files: list[Path] = []
    for path in map(on_disk, paths):
        if path.is_file():
            found = [path]
        elif path.is_dir():
            found = [file for file in _visible(path, "**/*") if file.name.lower().endswith(RASTER_SUFFIXES)]
        else:
            folder = next(parent for parent in path.parents if parent.is_dir())
            found = _visible(folder, str(path.relative_to(folder)))
        if not found:
            raise InputError(f"There is no raster file at {path}; mend `{key}` under [grid] in the region file.")
        files += found
    return sorted(set(files))


def _visible(folder: Path, pattern: str) -> list[Path]:
    return [file for file in folder.glob(pattern) if file.is_file() and not file.name.startswith(".")]


@contextmanager
def open_raster(path: Path) -> Iterator[Any]:
    """Open a one-band raster. A failure to read it, then or later, is an `InputError` that names it."""
    try:
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            opened = rasterio.open(path)
        with opened as raster:
            if raster.count == 0 or (raster.count >= 3 and raster.dtypes[0] == "uint8"):
                raise InputError(f"{path} is a colour picture or a set of layers; give a raster of one band of values.")
            if raster.transform.is_identity:
                raise InputError(f"{path} does not say where it lies; give a georeferenced raster, such as a GeoTIFF.")
            if not raster.crs and (abs(raster.bounds.top) > 91 or abs(raster.bounds.left) > 360):
                raise InputError(
                    f"{path} names no projection, and its coordinates are not degrees; put its .prj file beside it, "
                    "or assign one with `rio edit-info --crs EPSG:CODE`."
                )
            if math.prod(raster.block_shapes[0]) > MAX_BLOCK_PIXELS:
                raise InputError(
                    f"{path} is stored in blocks of over {MAX_BLOCK_PIXELS:,} pixels; "
                    "write it again in tiles, with `rio convert --co tiled=true`."
                )
            yield raster
    except (RasterioError, ProjError) as error:
        raise UnreadableRasterError(path, str(error.__cause__ or error)) from None


def pixel_of(raster: Any, lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
    """Return the row and column of points in a raster; whole numbers are pixel corners, and NaN is off its globe."""
    crs = raster.crs or LAT_LON
    x, y = Transformer.from_crs(LAT_LON, crs, always_xy=True).transform(lon, lat)
    x, y = (np.where(np.isfinite(axis), axis, np.nan) for axis in (x, y))
    if crs.is_geographic:
        middle = (raster.bounds.left + raster.bounds.right) / 2
        x = (x - middle + 180) % 360 + middle - 180
    column, row = ~raster.transform * (x, y)
    return row, column


def read_window(raster: Any, window: Window, step: int = 1) -> Floats:
    """Return every `step`th pixel of a window, scaled as the file says, with NaN for no data."""
    shape = math.ceil(window.height / step), math.ceil(window.width / step)
    values: Floats = raster.read(1, window=window, out_shape=shape, masked=True, out_dtype="float32").filled(np.nan)
    with np.errstate(over="ignore"):
        return values * np.float32(raster.scales[0]) + np.float32(raster.offsets[0])


def pieces(raster: Any, grid: Grid) -> Iterator[Piece]:
    """Yield the parts of a raster that lie on a grid."""
    lat, lon = grid.padded(1).axes()
    picks = [np.linspace(0, len(axis) - 1, min(len(axis), 33)).round().astype(int) for axis in (lat, lon)]
    row, column = pixel_of(raster, *np.meshgrid(lat[picks[0]], lon[picks[1]], indexing="ij"))
    if np.isnan(row).all():
        return
    per_cell = float(np.nanmedian(np.hypot(np.diff(row, axis=0), np.diff(column, axis=0)) / np.diff(picks[0])[:, None]))
    step = max(1, int(per_cell / PIXELS_PER_CELL_SIDE))
    sides = _either_side_of_seam(raster, column)
    for rows in _spans(row, raster.height, PIECE_PIXELS * step):
        for columns in (span for side in sides for span in _spans(side, raster.width, PIECE_PIXELS * step)):
            window = Window.from_slices(rows, columns)
            values = read_window(raster, window, step)
            thinning = Affine.scale(window.width / values.shape[1], window.height / values.shape[0])
            yield Piece(values, raster.window_transform(window) * thinning, raster.crs or LAT_LON, per_cell / step)


def _either_side_of_seam(raster: Any, column: Floats) -> list[Floats]:
    """A grid across the edge of a raster that circles the globe needs a part from each of its ends."""
    if raster.crs and not raster.crs.is_geographic:
        return [column]
    turn = 360 / raster.res[0]
    return [np.unwrap(column, period=turn) + turns * turn for turns in (-1, 0, 1)]


def _spans(positions: Floats, size: int, length: int) -> list[tuple[int, int]]:
    first = max(math.floor(np.nanmin(positions)) - EDGE_PIXELS, 0)
    end = min(math.ceil(np.nanmax(positions)) + EDGE_PIXELS, size)
    return [(start, min(start + length, end)) for start in range(first, end, length)]
