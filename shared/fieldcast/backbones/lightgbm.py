"""The superresolution paper's LightGBM: the library's default settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from lightgbm import Booster

from fieldcast.backbones.base import Examples, Inputs
from fieldcast.backbones.trees import fit_fold_trees, fit_trees, predict_trees
from fieldcast.common.arrays import Floats

TREES = 100


@dataclass(frozen=True)
class LightGbm:
    """Boosted trees on every feature."""

    trees: Booster

    @classmethod
    def fit(cls, examples: Examples) -> tuple[Self, Floats]:
        settings = {"objective": "l1" if examples.variable.estimate == "median" else "l2"}
        features = examples.inputs.features
        _, held_out = fit_fold_trees(features, examples.target, examples.fold, settings, TREES, stop_early=False)
        return cls(fit_trees(features, examples.target, settings, TREES)), held_out

    def predict(self, inputs: Inputs) -> Floats:
        return predict_trees(self.trees, inputs.features)

    def to_files(self) -> dict[str, bytes]:
        return {"trees.txt": self.trees.model_to_string().encode()}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        return cls(Booster(model_str=files["trees.txt"].decode()))
