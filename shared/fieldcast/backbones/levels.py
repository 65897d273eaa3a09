"""A regression in three levels: what all stations share at a moment, how they differ, and what is one station's own.

The shared part has as many independent cases as there are days, and the differences have far more, so one penalty for
both would be too weak for the first or too strong for the second.
"""

from typing import Self

import numpy as np
import pandas as pd

from fieldcast.backbones.base import Network
from fieldcast.backbones.ridge import Ridge, fit_ridge, fit_ridges
from fieldcast.common.arrays import Floats, Ints
from fieldcast_schemas.base import Record

FEWEST_OWN_ROWS = 100


class Levels(Record):
    """A station that was not in training has only the first two."""

    shared: Ridge
    between: Ridge
    own: dict[int, Ridge]

    @classmethod
    def fit(
        cls, features: Floats, target: Floats, fold: Ints, network: Network, *, robust: bool
    ) -> tuple[Self, Floats]:
        """Return the model, and its prediction of each row from the other folds."""
        means, mean_target = _moment_means(features, network), _moment_means(target[:, None], network)[:, 0]
        shared, first = fit_ridge(means, mean_target, fold, robust=robust)
        between, second = fit_ridge(features - means, target - mean_target, fold, robust=robust)
        stations = {key: rows for key, rows in _by_station(network).items() if len(rows) >= FEWEST_OWN_ROWS}
        own, third = fit_ridges(features, target - mean_target - second, fold, stations, robust=robust)
        return cls(shared=shared, between=between, own=own), first + second + third

    def predict(self, features: Floats, network: Network) -> Floats:
        means = _moment_means(features, network)
        values = self.shared.predict(means) + self.between.predict(features - means)
        for key, rows in _by_station(network).items():
            if key in self.own:
                values[rows] += self.own[key].predict(features[rows])
        return values


def _moment_means(values: Floats, network: Network) -> Floats:
    _, starts, counts = np.unique(network.moment, return_index=True, return_counts=True)
    means = np.add.reduceat(values, starts, dtype=float) / counts[:, None]
    return np.repeat(means.astype(np.float32), counts, axis=0)


def _by_station(network: Network) -> dict[int, Ints]:
    return {int(key): rows for key, rows in pd.Series(network.station).groupby(network.station).indices.items()}
