"""Ordinary kriging with an exponential kernel in distance and height, and linear drifts in the terrain."""

from typing import Literal

import numpy as np
import scipy

from fieldcast.common.arrays import Floats
from fieldcast.common.geometry import distance_blocks, distances, on_globe_km
from fieldcast.features.panel import Panel
from fieldcast_schemas.base import Record

# So much larger than the field's own variance that the mean is as good as unknown.
MEAN_VARIANCE = 100.0
JITTER = 1e-4


class Kernel(Record):
    """How alike two places are, in units of the variance of the smooth field. The defaults are the prior's centre."""

    method: Literal["kriging"] = "kriging"
    range_km: float = 100.0
    range_m: float = 1000.0
    """The difference in height that counts as much as `range_km`."""
    nugget: float = 1.0
    """The variance that a station shares with no other place."""
    drift_per_km: float = 0.5
    """The usual size of a moment's trend with height. It lets an inversion tilt the whole map."""
    drift_per_100m_position: float = 0.5
    """The same for height above the surrounding ground, which marks the hollows where cold air pools."""

    def on(self, stations: Panel) -> "Kriging":
        return Kriging(self, stations)

    def points(self, places: Panel) -> Floats:
        """Return coordinates in which the kernel is exp(−distance)."""
        globe = on_globe_km(places.site("lat"), places.site("lon")) / self.range_km
        return np.column_stack([globe, places.site("elevation") / self.range_m])

    def drifts(self, places: Panel) -> Floats:
        """Return the terrain features whose effect is linear, a row each."""
        height, position = places.site("elevation") / 1000, places.site("position_far") / 100
        return np.array([self.drift_per_km * height, self.drift_per_100m_position * position])

    def covariance(self, stations: Panel) -> Floats:
        """Return the covariance among stations."""
        points, drifts = self.points(stations), self.drifts(stations).astype(float)
        drifts -= drifts.mean(axis=1, keepdims=True)
        own = (self.nugget + JITTER) * np.eye(len(points))
        smooth: Floats = np.exp(-distances(points, points), dtype=float) + drifts.T @ drifts + MEAN_VARIANCE
        return smooth + own


class Kriging:
    """Interpolates from one set of stations. The weights depend only on geometry, so all moments share them."""

    def __init__(self, kernel: Kernel, stations: Panel) -> None:
        self._kernel, self._points, self._drifts = kernel, kernel.points(stations), kernel.drifts(stations)
        root = scipy.linalg.cholesky(kernel.covariance(stations), lower=True, check_finite=False)
        self._whiten = scipy.linalg.solve_triangular(root, np.eye(len(root)), lower=True, check_finite=False)

    def predict(self, values: Floats, places: Panel) -> tuple[Floats, Floats]:
        """Return each row of station values at the places, and a variance per place."""
        mean = values.mean(axis=1, keepdims=True, dtype=float)
        weights = (values - mean) @ self._whiten.T @ self._whiten
        # One product gives the values, and below them the whitened covariances whose squares make the variance.
        smooth = np.vstack([weights, self._whiten])
        linear = smooth @ self._linear(self._drifts).T
        linear[: len(values), -1:] += mean / np.sqrt(MEAN_VARIANCE)
        both = np.hstack([smooth, linear]).astype(np.float32)
        targets, terms = self._kernel.points(places), self._linear(self._kernel.drifts(places)).astype(np.float32)
        result = np.empty((len(values), len(targets)), np.float32)
        variance = 1 + self._kernel.nugget + np.einsum("ij,ij->j", terms, terms)
        for block, apart in distance_blocks(targets, self._points):
            likeness = np.empty((both.shape[1], apart.shape[1]), np.float32)
            np.exp(np.negative(apart, out=apart), out=likeness[: len(apart)])
            likeness[len(apart) :] = terms[:, block]
            product = both @ likeness
            result[:, block] = product[: len(values)]
            variance[block] -= np.einsum("ij,ij->j", product[len(values) :], product[len(values) :])
        return result, variance.clip(0)

    def leave_one_out(self, values: Floats) -> tuple[Floats, Floats]:
        """Return the same at each station, from the others, in closed form."""
        precision = self._whiten.T @ self._whiten
        centred = values - values.mean(axis=1, keepdims=True, dtype=float)
        return values - centred @ precision / np.diag(precision), 1 / np.diag(precision)

    def _linear(self, drifts: Floats) -> Floats:
        """Return the drifts and a constant. A trend is followed only as far as the stations go."""
        low, high, mean = (reduce(self._drifts, axis=1, keepdims=True) for reduce in (np.min, np.max, np.mean))
        return np.vstack([drifts.clip(low, high) - mean, np.full(drifts.shape[1], np.sqrt(MEAN_VARIANCE))])
