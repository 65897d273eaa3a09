"""The default backbone: a weighted mean of the weather model, its running bias, a regression, and trees on top."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from lightgbm import Booster
from scipy.optimize import nnls

from fieldcast.arrays import Floats
from fieldcast.backbones.base import Examples, Inputs
from fieldcast.backbones.ridge import Ridge, fit_ridge, huber_weights
from fieldcast.backbones.trees import fit_trees, predict_trees
from fieldcast_schemas.base import Record

MOST_TREES = 150
SMALL_TREES = {"num_leaves": 15, "min_data_in_leaf": 40, "learning_rate": 0.1, "feature_fraction": 0.3, "max_bin": 31}
PRIOR_WEIGHTS = np.array([0.0, 1.0, 0.0, 0.0])
PRIOR_DAYS = 4
"""With this many days of history, the learned weights count as much as the running bias alone."""


class Linear(Record):
    """The blend's linear parts."""

    ridge: Ridge
    weights: list[float]
    """Of the weather model, the running bias, the regression, and the regression with its trees."""


@dataclass(frozen=True)
class Blend:
    """Each member learns what the one before it left, and the weights come from held-out errors."""

    linear: Linear
    trees: Booster

    @classmethod
    def fit(cls, examples: Examples) -> tuple[Self, Floats]:
        inputs, fold, robust = examples.inputs, examples.fold, examples.variable.estimate == "median"
        ridge, regressed = fit_ridge(inputs.features, examples.target - inputs.guess, fold, robust=robust)
        left = examples.target - inputs.guess - regressed
        huber = {"objective": "huber", "alpha": max(float(np.mean(np.abs(left))), 1e-6), "metric": "l1"}
        settings = SMALL_TREES | (huber if robust else {"objective": "l2"})
        trees, grown = fit_trees(inputs.features, left, fold, settings, MOST_TREES, stop_early=True)
        members = _members(inputs, regressed, grown)
        learned = _best_weights(members - examples.target[:, None], huber_weights(left) if robust else np.ones(1))
        weights = (examples.days * learned + PRIOR_DAYS * PRIOR_WEIGHTS) / (examples.days + PRIOR_DAYS)
        return cls(Linear(ridge=ridge, weights=weights.tolist()), trees), members @ weights

    def predict(self, inputs: Inputs) -> Floats:
        regressed, grown = self.linear.ridge.predict(inputs.features), predict_trees(self.trees, inputs.features)
        return _members(inputs, regressed, grown) @ np.array(self.linear.weights, np.float32)

    def to_files(self) -> dict[str, bytes]:
        trees = self.trees.model_to_string()
        return {"linear.json": self.linear.model_dump_json().encode(), "trees.txt": trees.encode()}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        return cls(Linear.model_validate_json(files["linear.json"]), Booster(model_str=files["trees.txt"].decode()))


def _members(inputs: Inputs, regressed: Floats, grown: Floats) -> Floats:
    return np.column_stack([inputs.unchanged, inputs.guess, inputs.guess + regressed, inputs.guess + regressed + grown])


def _best_weights(errors: Floats, row_weights: Floats) -> Floats:
    """Return the non-negative weights with sum 1 whose mix of the members' errors is least."""
    scaled = errors * np.sqrt(row_weights)[:, None]
    scaled /= max(float(np.linalg.norm(scaled)), 1e-12)
    # The extra row pulls the sum towards 1. It sets only the size of the solution, never the mix.
    weights: Floats = nnls(np.vstack([scaled, np.ones(errors.shape[1])]), np.append(np.zeros(len(errors)), 1))[0]
    return weights / float(weights.sum())
