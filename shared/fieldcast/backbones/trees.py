"""Gradient-boosted trees with held-out predictions."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import lightgbm
import numpy as np

from fieldcast.arrays import Floats, Ints

PATIENCE = 10
# One thread a fit: the trees are then the same on every machine, and OpenMP does not spin on a busy one.
_ALWAYS = {"verbose": -1, "deterministic": True, "force_col_wise": True, "num_threads": 1, "seed": 0}


def fit_trees(
    features: Floats, target: Floats, fold: Ints, settings: dict[str, Any], rounds: int, *, stop_early: bool
) -> tuple[lightgbm.Booster, Floats]:
    """Return trees fitted on all rows, and a prediction of each row from the other folds.

    With `stop_early`, the number of trees is the one that does best over all folds together.
    """
    settings = settings | _ALWAYS
    data = lightgbm.Dataset(features, target, params=settings).construct()
    rows = [np.flatnonzero(fold == each) for each in np.unique(fold)]
    boosters = [
        lightgbm.Booster(settings, data.subset(np.flatnonzero(fold != fold[each[0]]).tolist())) for each in rows
    ]
    for booster, each in zip(boosters, rows, strict=True):
        booster.add_valid(data.subset(each.tolist()), "held out")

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
        final = pool.submit(lightgbm.train, settings, data, count)
        held_out = np.empty(len(target))
        for booster, each in zip(boosters, rows, strict=True):
            held_out[each] = booster.predict(features[each], num_iteration=count, num_threads=1)
        return final.result(), held_out


def predict_trees(trees: lightgbm.Booster, features: Floats) -> Floats:
    """Return the trees' value for each row."""
    return np.asarray(trees.predict(features, num_threads=1), np.float32)
