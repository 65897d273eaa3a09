"""A block of a few maps, packed without loss so that one cell's values are read in microseconds."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fieldcast.common.arrays import Floats
from fieldcast.products.geotiff import STEPS_PER_UNIT

CHUNK_BANDS = 8
"""So that an earlier run's first hours are read without the rest."""


@dataclass(frozen=True, slots=True)
class Chunk:
    """Maps are whole numbers of steps. Counted from each band's lowest, a spread of 15 °C takes 11 bits, not 32."""

    cells: bytes
    width: int
    cell_bytes: int
    bits: int
    lowest: list[float]
    """By band."""

    @classmethod
    def of(cls, bands: Floats) -> Self:
        """Pack a few maps, given as (band, row, column)."""
        values = bands.reshape(len(bands), -1)
        lowest = np.nan_to_num(np.fmin.reduce(values, axis=1)).astype(float)
        spread = np.nan_to_num(np.fmax.reduce(values, axis=1)) - lowest
        bits = int(spread.max() * STEPS_PER_UNIT + 1).bit_length()
        planes = np.zeros(((len(values) * bits + 7) // 8, values.shape[1]), np.uint8)
        for band, (layer, low) in enumerate(zip(values, lowest, strict=True)):
            # Step 0 is a blank.
            steps = np.fmax((layer - low) * STEPS_PER_UNIT + 1, 0).astype(np.uint64)
            first, shift = divmod(band * bits, 8)
            for byte in range((shift + bits + 7) // 8):
                planes[first + byte] |= (steps << shift >> 8 * byte).astype(np.uint8)
        return cls(planes.T.tobytes(), bands.shape[2], len(planes), bits, lowest.tolist())

    def at(self, row: int, column: int) -> list[float]:
        """Return a cell's value in each band."""
        start, mask = (row * self.width + column) * self.cell_bytes, (1 << self.bits) - 1
        cell = int.from_bytes(self.cells[start : start + self.cell_bytes], "little")
        return [
            low + (steps - 1) / STEPS_PER_UNIT if (steps := cell >> band * self.bits & mask) else np.nan
            for band, low in enumerate(self.lowest)
        ]
