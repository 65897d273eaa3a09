"""The error paper's classes of land cover, height and slope: k-means over what surrounds the stations."""

from typing import Self

import numpy as np

from fieldcast.common.arrays import Floats, Ints
from fieldcast.features.panel import Panel
from fieldcast_schemas.base import Record

GROUPS = ("cover", "height", "slope")
MOST_CLASSES = 7


class Classes(Record):
    """One group's classes, numbered from 1. A station that the rasters do not reach is of class 0."""

    columns: list[str] = []
    centres: list[list[float]] = []

    @classmethod
    def fit(cls, group: str, panel: Panel, stations: Ints) -> Self:
        from sklearn.cluster import KMeans

        if not (columns := panel.names(f"surroundings.{group}")):
            return cls()
        table = _table(panel, columns)[stations]
        table = table[np.isfinite(table).all(axis=1)]
        if not (count := min(MOST_CLASSES, len(np.unique(table, axis=0)))):
            return cls()
        return cls(
            columns=columns, centres=KMeans(count, n_init=4, random_state=0).fit(table).cluster_centers_.tolist()
        )

    def of(self, panel: Panel) -> Ints:
        """Return each place's class."""
        if not self.centres:
            return np.zeros(panel.shape[1], np.int64)
        apart = ((_table(panel, self.columns)[:, None] - np.array(self.centres)) ** 2).sum(axis=2)
        return np.where(np.isnan(apart[:, 0]), 0, 1 + apart.argmin(axis=1))


def _table(panel: Panel, columns: list[str]) -> Floats:
    return np.column_stack([panel[name][0] for name in columns]).astype(float)
