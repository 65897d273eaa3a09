"""Published GeoTIFFs: fetched once to a scratch file, and decoded in chunks as points ask for them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from threading import Lock
from typing import IO

import numpy as np
import rasterio
from rasterio.windows import Window

from fieldcast.common.arrays import Floats, Ints
from fieldcast.products.geotiff import BLOCK_CELLS
from fieldcast.serving.cache import Cache
from fieldcast.serving.chunks import CHUNK_BANDS, Chunk
from fieldcast.store.base import Store
from fieldcast.terrain.grid import Grid
from fieldcast_schemas.base import ObjectRef

LEAST_FILE_BYTES = 5_000_000
"""Each scratch file counts as this much at least, which bounds how many are open."""
THUMBNAIL_CELLS = 96


class Rasters:
    """`memory` holds what is decoded, and `disk` the scratch files, each of which goes when nothing uses it."""

    def __init__(self, store: Store, memory: Cache, disk: Cache) -> None:
        self.store, self.memory, self.disk = store, memory, disk
        # An object passes through memory on its way to disk.
        self._one_at_a_time = Lock()

    def scratch(self, key: str, write: Callable[[Path], object]) -> IO[bytes]:
        """Return a file that is written once. Its name holds for as long as the caller keeps it."""

        def load() -> tuple[IO[bytes], int]:
            file = NamedTemporaryFile(prefix="fieldcast-")  # noqa: SIM115
            write(path := Path(file.name))
            return file, max(path.stat().st_size, LEAST_FILE_BYTES)

        return self.disk.get(key, load)

    def fetched(self, ref: ObjectRef) -> IO[bytes]:
        """Return an object as a scratch file."""

        def write(path: Path) -> None:
            with self._one_at_a_time:
                path.write_bytes(self.store.get(ref))

        return self.scratch(ref.sha256, write)

    @contextmanager
    def open(self, ref: ObjectRef) -> Iterator[rasterio.DatasetReader]:
        file = self.fetched(ref)
        # GDAL would otherwise list the whole temporary folder in search of side files.
        with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"), rasterio.open(file.name, driver="GTiff") as raster:
            yield raster

    def grid(self, relief: ObjectRef) -> Grid:
        def load() -> tuple[Grid, int]:
            with self.open(relief) as raster:
                return Grid.model_validate_json(raster.tags()["grid"]), 2000

        return self.memory.get(("grid", relief.sha256), load)

    def at_cell(self, ref: ObjectRef, row: int, column: int, bands: Ints) -> Floats:
        """Return one cell's values in some ascending bands, counted from 0."""
        (down, row), (across, column) = divmod(row, BLOCK_CELLS), divmod(column, BLOCK_CELLS)
        # Of hourly runs, each but the latest gives only its first band. With seven more, a day's would fill the cache.
        last = int(bands[-1])
        first, depth = int(bands[0]) // CHUNK_BANDS * CHUNK_BANDS, CHUNK_BANDS if last else 1
        values: list[float] = []
        for start in range(first, last + 1, depth):
            values += self._chunk(ref, down, across, start, depth).at(row, column)
        return np.array(values)[bands - first]

    def thumbnails(self, ref: ObjectRef) -> Floats:
        """Return a sample of each band, as (band, row, column)."""

        def load() -> tuple[Floats, int]:
            with self.open(ref) as raster:
                shape = (min(side, THUMBNAIL_CELLS) for side in raster.shape)
                values: Floats = raster.read(out_shape=(raster.count, *shape))
            return values, values.nbytes

        return self.memory.get(("thumbnails", ref.sha256), load)

    def highest(self, ref: ObjectRef, band: int) -> float:
        """Return the greatest value in a band, counted from 0."""

        def load() -> tuple[float, int]:
            with self.open(ref) as raster:
                return float(np.fmax.reduce(raster.read(band + 1), axis=None)), 500

        return self.memory.get(("highest", ref.sha256, band), load)

    def _chunk(self, ref: ObjectRef, down: int, across: int, start: int, depth: int) -> Chunk:
        def load() -> tuple[Chunk, int]:
            with self.open(ref) as raster:
                window = Window(across * BLOCK_CELLS, down * BLOCK_CELLS, BLOCK_CELLS, BLOCK_CELLS)
                bands = raster.indexes[start : start + depth]
                chunk = Chunk.of(raster.read(bands, window=window.crop(*raster.shape)))
            return chunk, len(chunk.cells) + 1000

        return self.memory.get((ref.sha256, down, across, start, depth), load)
