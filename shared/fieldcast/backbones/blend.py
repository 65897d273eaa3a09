"""The default backbone: a weighted mean of the weather model, its running bias, two regressions, and trees."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import repeat
from typing import Self

import numpy as np
from lightgbm import Booster
from scipy.optimize import nnls

from fieldcast.backbones.base import Examples, Inputs
from fieldcast.backbones.levels import Levels
from fieldcast.backbones.ridge import Ridge, fit_ridge, huber_weights
from fieldcast.backbones.trees import fit_fold_trees, predict_trees
from fieldcast.common.arrays import Floats
from fieldcast_schemas.base import Record

MOST_TREES = 150
# Random cuts make smoother and more varied trees, which so few independent days call for.
TREES = {
    "extra_trees": True,
    "num_leaves": 31,
    "min_data_in_leaf": 20,
    "learning_rate": 0.15,
    "feature_fraction": 0.25,
    "max_bin": 31,
    "boost_from_average": False,
}
RUNNING_BIAS_ALONE = np.array([0.0, 1.0, 0.0, 0.0, 0.0])
LEARNERS_ALIKE = np.array([0.0, 0.0, 1.0, 1.0, 1.0]) / 3
"""The weights that did best are partly luck, so they are averaged with these."""
PRIOR_DAYS = 2
"""With this many days of history, the learners count as much as the running bias alone."""


class Linear(Record):
    """The blend's linear parts."""

    ridge: Ridge
    levels: Levels | None
    weights: list[float]
    """Of the weather model, the running bias, the ridge, the levels and the trees."""


@dataclass(frozen=True)
class Blend:
    """Each learner predicts what the running bias leaves, and the weights come from held-out errors."""

    linear: Linear
    trees: list[Booster]
    """One for each fold. Their mean is as good as a fit on all rows, and costs no further training."""

    @classmethod
    def fit(cls, examples: Examples) -> tuple[Self, Floats]:
        inputs, fold, robust = examples.inputs, examples.fold, examples.variable.estimate == "median"
        features, left = inputs.features, examples.target - inputs.guess
        ridge, regressed = fit_ridge(features, left, fold, robust=robust)
        levels, levelled = (
            Levels.fit(features, left, fold, inputs.network, robust=robust) if inputs.network else (None, regressed)
        )
        huber = {"objective": "huber", "alpha": max(float(np.mean(np.abs(left - regressed))), 1e-6), "metric": "l1"}
        settings = TREES | (huber if robust else {"objective": "l2"})
        trees, grown = fit_fold_trees(features, left, fold, settings, MOST_TREES, stop_early=True)
        members = _members(inputs, regressed, levelled, grown)
        row_weights = huber_weights(left - regressed) if robust else np.ones(1)
        learned = (_best_weights(members - examples.target[:, None], row_weights) + LEARNERS_ALIKE) / 2
        weights = (examples.days * learned + PRIOR_DAYS * RUNNING_BIAS_ALONE) / (examples.days + PRIOR_DAYS)
        return cls(Linear(ridge=ridge, levels=levels, weights=weights.tolist()), trees), members @ weights

    def predict(self, inputs: Inputs) -> Floats:
        regressed, levels = self.linear.ridge.predict(inputs.features), self.linear.levels
        levelled = levels.predict(inputs.features, inputs.network) if levels and inputs.network else regressed
        with ThreadPoolExecutor(len(self.trees)) as pool:
            grown = np.mean(list(pool.map(predict_trees, self.trees, repeat(inputs.features))), axis=0)
        return _members(inputs, regressed, levelled, grown) @ np.array(self.linear.weights, np.float32)

    def to_files(self) -> dict[str, bytes]:
        trees = {f"trees-{fold}.txt": each.model_to_string().encode() for fold, each in enumerate(self.trees)}
        return {"linear.json": self.linear.model_dump_json().encode()} | trees

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        trees = [Booster(model_str=files[name].decode()) for name in sorted(files) if name.startswith("trees-")]
        return cls(Linear.model_validate_json(files["linear.json"]), trees)


def _members(inputs: Inputs, *learned: Floats) -> Floats:
    return np.column_stack([inputs.unchanged, inputs.guess, *(inputs.guess + each for each in learned)])


def _best_weights(errors: Floats, row_weights: Floats) -> Floats:
    """Return the non-negative weights with sum 1 whose mix of the members' errors is least."""
    scaled = errors * np.sqrt(row_weights)[:, None]
    scaled /= max(float(np.linalg.norm(scaled)), 1e-12)
    # The extra row pulls the sum towards 1. It sets only the size of the solution, never the mix.
    weights: Floats = nnls(np.vstack([scaled, np.ones(errors.shape[1])]), np.append(np.zeros(len(errors)), [1]))[0]
    return weights / float(weights.sum())
