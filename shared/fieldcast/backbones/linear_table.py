"""The error paper's last step: a straight line for each station and lead, from the network's error to the true one."""

from typing import Self

import numpy as np

from fieldcast.common.arrays import Floats, Ints
from fieldcast_schemas.base import Record


class LinearTable(Record):
    """Lists by station, then by lead."""

    slopes: list[list[float]]
    intercepts: list[list[float]]

    @classmethod
    def fit(
        cls, shape: tuple[int, int], station: Ints, lead: Ints, predicted: Floats, true: Floats, prior_rows: float
    ) -> tuple[Self, Floats]:
        """Return the table, and each row's value from a line fitted without that row.

        It is least squares, as if each cell also held `prior_rows` rows of the usual size that needed no change.
        Station 0 stands for those that training did not know, and gets no line.
        """
        cell, size = np.ravel_multi_index((station, lead), shape), shape[0] * shape[1]
        design = np.column_stack([predicted, np.ones(len(predicted))]) * (station > 0)[:, None]
        missed = true - predicted
        grams, moments = np.zeros((size, 2, 2)), np.zeros((size, 2))
        np.add.at(grams, cell, design[:, :, None] * design[:, None])
        np.add.at(moments, cell, design * missed[:, None])
        inverse = np.linalg.inv(grams + prior_rows * np.diag([np.mean(predicted**2) + 1e-9, 1]))
        change = np.einsum("cij,cj->ci", inverse, moments)
        leverage = np.einsum("ri,rij,rj->r", design, inverse[cell], design)
        left = missed - (design * change[cell]).sum(axis=1)
        slopes, intercepts = (change + np.array([1, 0])).T.reshape(2, *shape).tolist()
        return cls(slopes=slopes, intercepts=intercepts), true - left / (1 - leverage)

    def apply(self, station: Ints, lead: Ints, predicted: Floats) -> Floats:
        """Return each row's value on its own line."""
        value: Floats = np.array(self.slopes)[station, lead] * predicted + np.array(self.intercepts)[station, lead]
        return value.astype(np.float32)
