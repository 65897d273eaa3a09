"""Interpolation from stations that are not the same at every moment."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from fieldcast.common.arrays import Floats, Ints
from fieldcast.features.panel import Panel


class Interpolator(Protocol):
    """Carries rows of values from one set of stations elsewhere, with a relative variance per place."""

    def predict(self, values: Floats, places: Panel) -> tuple[Floats, Floats]: ...

    def leave_one_out(self, values: Floats) -> tuple[Floats, Floats]: ...


class Method(Protocol):
    """Makes the interpolator of a set of stations."""

    def on(self, stations: Panel) -> Interpolator: ...


class Field:
    """Layers of (moment, station), ready for any number of places. A station counts where its layers are finite."""

    def __init__(self, method: Method, stations: Panel, layers: Floats) -> None:
        self._shape = layers.shape[:2]
        self._parts = [
            (moments, method.on(stations.at_places(sources)), _rows(layers, moments, sources))
            for moments, sources in _alike(layers, fewest=1)
        ]

    def at(self, places: Panel) -> tuple[Floats, Floats]:
        """Return (layer, moment, place) values and (moment, place) variances; NaN at a moment with no station."""
        count = len(places.site("lat"))
        values = np.full((*self._shape, count), np.nan, np.float32)
        variance = np.full(values.shape[1:], np.nan, np.float32)
        for moments, interpolator, rows in self._parts:
            result, variance[moments] = interpolator.predict(rows, places)
            values[:, moments] = result.reshape(len(values), len(moments), count)
        return values, variance


def leave_one_out(method: Method, stations: Panel, layers: Floats) -> tuple[Floats, Floats]:
    """Return what `Field.at` would give at each station had it not been there; NaN where it has no value or company."""
    values, variance = np.full(layers.shape, np.nan, np.float32), np.full(layers.shape[1:], np.nan, np.float32)
    for moments, sources in _alike(layers, fewest=2):
        rows, interpolator = moments[:, None], method.on(stations.at_places(sources))
        result, variance[rows, sources] = interpolator.leave_one_out(_rows(layers, moments, sources))
        values[:, rows, sources] = result.reshape(len(layers), len(moments), len(sources))
    return values, variance


def _alike(layers: Floats, fewest: int) -> Iterator[tuple[Ints, Ints]]:
    """Yield the moments that share a set of stations, and that set."""
    present = np.isfinite(layers.sum(axis=0))
    groups: dict[bytes, list[int]] = {}
    for moment, row in enumerate(present):
        groups.setdefault(row.tobytes(), []).append(moment)
    for moments in groups.values():
        if len(sources := np.flatnonzero(present[moments[0]])) >= fewest:
            yield np.array(moments), sources


def _rows(layers: Floats, moments: Ints, sources: Ints) -> Floats:
    return layers[:, moments[:, None], sources].reshape(-1, len(sources))
