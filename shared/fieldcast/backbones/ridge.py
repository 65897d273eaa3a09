"""Ridge regression that outliers cannot steer, averaged over the penalties that do well on held-out folds."""

import numpy as np
from scipy.special import softmax

from fieldcast.common.arrays import Floats, Ints
from fieldcast_schemas.base import Record

PENALTIES = np.logspace(-3.5, 2, 12)
"""Per row, for features of variance 1."""
REWEIGHTINGS = 3
AS_GOOD = 0.01
"""Held-out losses this close tell two penalties apart by chance, and the best alone would jump from fit to fit."""


class Ridge(Record):
    """A fitted linear model."""

    slopes: list[float]
    intercept: float

    def predict(self, features: Floats) -> Floats:
        return features @ np.array(self.slopes, np.float32) + np.float32(self.intercept)


def loss(errors: Floats, *, robust: bool) -> Floats:
    """Return the mean absolute error of each column, or where not `robust` the mean squared one."""
    means: Floats = np.mean(np.abs(errors) if robust else errors**2, axis=0)
    return means


def huber_weights(errors: Floats) -> Floats:
    """Return row weights under which least squares comes close to least absolute error."""
    corner = max(float(np.median(np.abs(errors))), 1e-6)
    return corner / np.maximum(np.abs(errors), corner)


def fit_ridge(features: Floats, target: Floats, fold: Ints, *, robust: bool) -> tuple[Ridge, Floats]:
    """Return the model, and its prediction of each row from the other folds."""
    design = _with_constant(features)
    weights: Floats = np.ones(len(target))
    for _ in range(REWEIGHTINGS if robust else 1):
        solutions, held_out = _path(design, target, fold, weights)
        shares = _shares(held_out - target[:, None], robust=robust)
        weights = huber_weights(design @ (shares @ solutions) - target)
    return _ridge(shares @ solutions), held_out @ shares


def fit_ridges(
    features: Floats, residual: Floats, fold: Ints, groups: dict[int, Ints], *, robust: bool
) -> tuple[dict[int, Ridge], Floats]:
    """Return a model for each group of rows, all with the same penalties. A row in no group is predicted as 0."""
    weights = huber_weights(residual) if robust else np.ones(len(residual))
    solutions, held_out = {}, np.zeros((len(residual), len(PENALTIES)))
    for key, rows in groups.items():
        design = _with_constant(features[rows])
        solutions[key], held_out[rows] = _path(design, residual[rows], fold[rows], weights[rows])
    shares = _shares(held_out - residual[:, None], robust=robust)
    return {key: _ridge(shares @ each) for key, each in solutions.items()}, held_out @ shares


def _shares(errors: Floats, *, robust: bool) -> Floats:
    """Return each penalty's weight, given a column of held-out errors for each."""
    losses = loss(errors, robust=robust) + 1e-12
    shares: Floats = softmax(-losses / (AS_GOOD * losses.min()))
    return shares


def _with_constant(features: Floats) -> Floats:
    return np.column_stack([features, np.ones(len(features))])


def _ridge(solution: Floats) -> Ridge:
    return Ridge(slopes=solution[:-1].tolist(), intercept=solution[-1])


def _path(design: Floats, target: Floats, fold: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """Return a row of coefficients and a column of held-out predictions for each penalty."""
    rows, roots = [np.flatnonzero(fold == each) for each in np.unique(fold)], np.sqrt(weights)
    weighted = [design[each] * roots[each, None] for each in rows]
    grams = np.array([part.T @ part for part in weighted])
    moments = np.array([(target * roots)[each] @ part for each, part in zip(rows, weighted, strict=True)])
    held_out = np.empty((len(target), len(PENALTIES)))
    for each, part, gram, moment in zip(rows, weighted, grams, moments, strict=True):
        held_out[each] = part @ _solve(grams.sum(axis=0) - gram, moments.sum(axis=0) - moment).T / roots[each, None]
    return _solve(grams.sum(axis=0), moments.sum(axis=0)), held_out


def _solve(gram: Floats, moment: Floats) -> Floats:
    """One decomposition serves every penalty. The last feature is the constant, so gram's corner counts the rows."""
    sizes, axes = np.linalg.eigh(gram)
    solutions: Floats = (moment @ axes) / (sizes + PENALTIES[:, None] * max(gram[-1, -1], 1e-9)) @ axes.T
    return solutions
