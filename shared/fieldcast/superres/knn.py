"""The superresolution paper's KNN: every station, weighted by inverse distance in standardised terrain features."""

from typing import Literal

import numpy as np

from fieldcast.common.arrays import Floats
from fieldcast.common.geometry import distance_blocks, distances
from fieldcast.features.panel import Panel
from fieldcast_schemas.base import Record

FEATURES = ["lat", "lon", "elevation", "slope_north", "slope_east"]
_NEAREST = np.float32(1e-9)


class Knn(Record):
    """It has nothing to fit: the stations of each run set the scale of the features."""

    method: Literal["knn"] = "knn"

    def on(self, stations: Panel) -> "InverseDistance":
        return InverseDistance(stations)


class InverseDistance:
    """Interpolates from one set of stations. It knows nothing of its own error, so its variance is always 1."""

    def __init__(self, stations: Panel) -> None:
        self._meridian = stations.site("lon")[0]
        sites = self._sites(stations)
        varies = np.ptp(sites, axis=0) > 0
        self._scale = np.where(varies, sites.std(axis=0), np.inf)
        self._points = sites / self._scale

    def predict(self, values: Floats, places: Panel) -> tuple[Floats, Floats]:
        """Return each row of station values at the places, and a variance per place."""
        targets = self._sites(places) / self._scale
        result = np.empty((len(values), len(targets)), np.float32)
        with_ones = np.vstack([values, np.ones(values.shape[1])]).astype(np.float32)
        for block, apart in distance_blocks(targets, self._points):
            apart += _NEAREST
            sums = with_ones @ np.reciprocal(apart, out=apart)
            np.divide(sums[:-1], sums[-1], out=result[:, block])
        return result, np.ones(len(targets), np.float32)

    def leave_one_out(self, values: Floats) -> tuple[Floats, Floats]:
        """Return the same at each station, from the others."""
        weights = 1 / (distances(self._points, self._points).astype(float) + _NEAREST)
        np.fill_diagonal(weights, 0)
        return values @ weights / weights.sum(axis=0), np.ones(len(weights))

    def _sites(self, panel: Panel) -> Floats:
        sites = np.array([panel.site(name) for name in FEATURES], float)
        sites[1] -= 360 * np.rint((sites[1] - self._meridian) / 360)
        return sites.T
