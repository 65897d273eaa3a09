"""Forecasts in every cell of the map."""

from collections.abc import Callable

import numpy as np

from fieldcast.common.arrays import Floats
from fieldcast.errors import InputError
from fieldcast.features.panel import Moments, Panel
from fieldcast.features.places import place_features
from fieldcast.superres.backdrop import Backdrop
from fieldcast.terrain.ground import Terrain
from fieldcast.variables import Variable

MAX_MAP_VALUES = 500_000_000
"""2 GB for each statistic."""
BLOCK_VALUES = 2**18
"""Cells are forecast some at a time, so that memory holds the results and little else."""

Layer = tuple[str, str]
"""A variable and a statistic."""


def forecast_maps(
    variable: Variable,
    moments: Moments,
    terrain: Terrain,
    fields: Backdrop,
    layers: Callable[[Panel], dict[Layer, Floats]],
) -> dict[Layer, Floats]:
    """Return what `layers` makes of the cells' features, as (band, row, column) with NaN where there is no ground."""
    if terrain.elevation.size * len(moments) > MAX_MAP_VALUES:
        raise InputError(
            f"{terrain.elevation.size:,} cells × {len(moments):,} leads is over the limit of {MAX_MAP_VALUES:,} values "
            "a map; take fewer leads, shrink [grid] bbox or raise its resolution."
        )
    cells = terrain.cells()
    maps: dict[Layer, Floats] = {}
    land, size = np.flatnonzero(cells["elevation"].notna()), max(BLOCK_VALUES // len(moments), 1024)
    for start in range(0, len(land), size):
        block = land[start : start + size]
        where = slice(block[0], block[-1] + 1) if block[-1] - block[0] + 1 == len(block) else block
        places = place_features(variable, moments, sites := cells.take(block), fields(sites))
        for name, values in layers(places).items():
            if name not in maps:
                maps[name] = np.full((len(values), len(cells)), np.nan, np.float32)
            maps[name][:, where] = values
    return {name: values.reshape(-1, *terrain.grid.shape) for name, values in maps.items()}
