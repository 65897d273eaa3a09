"""Gradient-boosted trees with held-out predictions."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import lightgbm
import numpy as np

from fieldcast.common.arrays import Floats, Ints

PATIENCE = 10
# One thread a fit: the trees are then the same on every machine, and OpenMP does not spin on a busy one.
_ALWAYS = {"verbose": -1, "deterministic": True, "force_col_wise": True, "num_threads": 1, "seed": 0}
# With under 40 rows the filter drops every feature, and a booster without one fails.
_ALWAYS |= {"feature_pre_filter": False}


def fit_trees(features: Floats, target: Floats, settings: dict[str, Any], rounds: int) -> lightgbm.Booster:
    """Return trees fitted on all rows."""
    return lightgbm.train(settings | _ALWAYS, lightgbm.Dataset(features, target, params=settings | _ALWAYS), rounds)


def fit_fold_trees(
    features: Floats, target: Floats, fold: Ints, settings: dict[str, Any], rounds: int, *, stop_early: bool
) -> tuple[list[lightgbm.Booster], Floats]:
    """Return a booster for each fold, fitted on the other folds, and its prediction of its own.

    With `stop_early`, the number of trees is the one that does best over all folds together.
    """
    settings = settings | _ALWAYS
    data = lightgbm.Dataset(features, target, params=settings).construct()
    held = [fold == each for each in np.unique(fold)]
    boosters = [lightgbm.Booster(settings, data.subset(np.flatnonzero(~rows).tolist())) for rows in held]
    for booster, rows in zip(boosters, held, strict=True):
        booster.add_valid(data.subset(np.flatnonzero(rows).tolist()), "held out")

    def grow(booster: lightgbm.Booster) -> list[float]:
        # LightGBM keeps its verbosity by thread.
        booster.reset_parameter({"verbose": -1})
        losses = []
        for _ in range(PATIENCE):
            booster.update()
            losses.append(float(booster.eval_valid()[0][2]))
        return losses

    curve: list[float] = []
    with ThreadPoolExecutor(len(boosters)) as pool:
        while len(curve) < rounds and not (stop_early and curve and np.argmin(curve) < len(curve) - PATIENCE):
            curve.extend(np.mean(list(pool.map(grow, boosters)), axis=0))
        count = int(np.argmin(curve)) + 1 if stop_early else rounds
        kept = [lightgbm.Booster(model_str=booster.model_to_string(count)) for booster in boosters]
        held_out = np.empty(len(target))
        for rows, values in zip(held, pool.map(predict_trees, kept, (features[rows] for rows in held)), strict=True):
            held_out[rows] = values
    return kept, held_out


def predict_trees(trees: lightgbm.Booster, features: Floats) -> Floats:
    """Return the trees' value for each row."""
    return np.asarray(trees.predict(features, num_threads=1, verbose=-1), np.float32)
