"""Web Mercator tiles as PNG. Both they and the maps have north up, so rows and columns are resampled apart."""

import math
from dataclasses import dataclass
from io import BytesIO

import numpy as np
from matplotlib.colors import to_rgba_array
from numpy.typing import NDArray
from PIL import Image
from rasterio.windows import Window

from fieldcast.common.arrays import Floats, Ints, Mask
from fieldcast.errors import NotPublishedError
from fieldcast.serving.legend import Legend
from fieldcast.serving.rasters import Rasters
from fieldcast_schemas.base import ObjectRef
from fieldcast_schemas.manifest import Ground

SHADE_BAND = 1
SHADE_LEVELS = 48
SHADOW, LIGHT = (0.10, 0.12, 0.20, 0.36), (1, 1, 1, 0.26)
"""Red, green, blue, and the opacity at full strength."""


@dataclass(frozen=True)
class Tile:
    """In the XYZ scheme: y counts from the north."""

    z: int
    x: int
    y: int
    pixels: int

    def __post_init__(self) -> None:
        if max(self.x, self.y) >= 2**self.z:
            raise NotPublishedError(f"At zoom {self.z}, x and y end at {2**self.z - 1}.")

    def lat_lon(self) -> tuple[Floats, Floats]:
        """Return the latitude of each row of pixels and the longitude of each column."""
        x, y = ((start + (np.arange(self.pixels) + 0.5) / self.pixels) / 2**self.z for start in (self.x, self.y))
        return np.degrees(np.arctan(np.sinh(np.pi * (1 - 2 * y)))), 360 * x - 180


def sample(rasters: Rasters, ground: Ground, ref: ObjectRef, band: int, tile: Tile) -> Floats:
    """Return a band at each pixel, interpolated between cell centres; NaN where the pixel's own cell is blank."""
    grid, (lat, lon) = rasters.grid(ground.relief), tile.lat_lon()
    rows, columns = grid.row_column(lat, np.full_like(lat, ground.bbox[0]))[0], grid.row_column(0 * lon, lon)[1]
    down, across = _Span.of(rows, grid.height), _Span.of(columns, grid.width)
    values = np.full((tile.pixels, tile.pixels), np.nan, np.float32)
    if down and across:
        with rasters.open(ref) as raster:
            window = Window(across.start, down.start, across.cells, down.cells)
            cells = raster.read(band + 1, window=window, out_shape=(down.samples, across.samples))
        values[np.ix_(down.inside, across.inside)] = down.blend(across.blend(cells.T).T)
    return values


def coloured(values: Floats, legend: Legend) -> bytes:
    """Return values in a legend's colours."""
    levels = np.zeros(values.shape, np.uint8)
    for edge in legend.edges[1:-1]:
        levels += values >= np.float32(edge)
    return _png(levels, np.isnan(values), to_rgba_array(legend.colours))


def shaded(rasters: Rasters, ground: Ground, tile: Tile) -> bytes:
    """Return the hill shade as shadow and light that let the colours below show through."""
    shade = sample(rasters, ground, ground.relief, SHADE_BAND, tile)
    strengths = np.linspace(-1, 1, 2 * SHADE_LEVELS + 1)
    palette = np.where(strengths[:, None] < 0, SHADOW, LIGHT)
    palette[:, 3] *= np.abs(strengths)
    return _png(np.rint((np.nan_to_num(shade) + 1) * SHADE_LEVELS).astype(np.uint8), np.isnan(shade), palette)


def _png(levels: NDArray[np.uint8], blank: Mask, palette: Floats) -> bytes:
    levels[blank] = len(palette)
    image = Image.fromarray(levels)
    image.putpalette(np.rint(255 * np.vstack([palette, np.zeros(4)])).astype(np.uint8).tobytes(), "RGBA")
    with BytesIO() as file:
        image.save(file, "PNG", compress_level=3)
        return file.getvalue()


@dataclass(frozen=True)
class _Span:
    """The cells that a tile needs along one axis, and how its pixels lie among the samples taken of them."""

    inside: Mask
    start: int
    cells: int
    samples: int
    near: Ints
    far: Ints
    weight: Floats
    """Of the farther sample."""

    @classmethod
    def of(cls, at: Floats, size: int) -> "_Span | None":
        if not (inside := (at >= -0.5) & (at < size - 0.5)).any():
            return None
        # Whole steps from the map's edge, so that neighbouring tiles take the same samples, and GDAL an overview.
        step = 2 ** int(math.log2(max(float(np.median(np.abs(np.diff(at)))), 1)))
        start = max(0, (int(at[inside].min()) // step - 1) * step)
        cells = min(size, (int(at[inside].max()) // step + 2) * step) - start
        samples = math.ceil(cells / step)
        position = ((at[inside] - start + 0.5) * samples / cells - 0.5).clip(0, samples - 1)
        near = np.rint(position).astype(int)
        far = near + np.sign(position - near).astype(int)
        return cls(inside, start, cells, samples, near, far, np.abs(position - near).astype(np.float32))

    def blend(self, values: Floats) -> Floats:
        """Interpolate along the first axis."""
        near, slope = values[self.near], values[self.far] - values[self.near]
        slope[np.isnan(slope)] = 0
        return near + slope * self.weight[:, None]
