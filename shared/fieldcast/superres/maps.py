"""A target's forecast in every cell of the map."""

import numpy as np

from fieldcast.arrays import Floats
from fieldcast.features.panel import Panel
from fieldcast.features.places import place_features
from fieldcast.models.intervals import Estimate
from fieldcast.models.target import TargetModel
from fieldcast.superres.backdrop import Backdrop
from fieldcast.terrain.ground import Terrain
from fieldcast_schemas.manifest import Statistic

BLOCK_VALUES = 2**18
"""Cells are forecast some at a time, so that memory holds the results and little else."""


def forecast_maps(
    model: TargetModel, stations: Panel, observed: Estimate, terrain: Terrain, fields: Backdrop
) -> dict[Statistic, Floats]:
    """Return each statistic as (valid time, row, column). It is NaN where there is no ground or no forecast."""
    correct, moments, cells = model.corrector(stations, observed), stations.moments, terrain.cells()
    statistics: list[Statistic] = ["value", "q10", "q90", "raw"]
    maps = {name: np.full((len(moments), len(cells)), np.nan, np.float32) for name in statistics}
    land, size = np.flatnonzero(cells["elevation"].notna()), max(BLOCK_VALUES // len(moments), 1024)
    for start in range(0, len(land), size):
        block = land[start : start + size]
        places = place_features(model.variable, moments, sites := cells.take(block), fields(sites))
        layers = vars(correct(places)) | {"raw": places["raw"]}
        unbroken = block[-1] - block[0] + 1 == len(block)
        for name, values in maps.items():
            values[:, slice(block[0], block[-1] + 1) if unbroken else block] = layers[name]
    return {name: values.reshape(len(moments), *terrain.grid.shape) for name, values in maps.items()}
