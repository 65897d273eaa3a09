"""Ridge regression that outliers cannot steer, with its penalty chosen on held-out folds."""

import numpy as np

from fieldcast.arrays import Floats, Ints
from fieldcast_schemas.base import Record

PENALTIES = np.logspace(-3.5, 1.5, 11)
"""Per row, for features of variance 1."""
REWEIGHTINGS = 3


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
    design = np.column_stack([features, np.ones(len(target))])
    rows = [np.flatnonzero(fold == each) for each in np.unique(fold)]
    parts = [design[each] for each in rows]
    weights, held_out = np.ones(len(target)), np.empty((len(target), len(PENALTIES)))
    for _ in range(REWEIGHTINGS if robust else 1):
        roots = [np.sqrt(weights[each]) for each in rows]
        weighted = [part * root[:, None] for part, root in zip(parts, roots, strict=True)]
        grams = np.array([part.T @ part for part in weighted])
        moments = np.array([(target[each] * roots[i]) @ weighted[i] for i, each in enumerate(rows)])
        for i, each in enumerate(rows):
            held_out[each] = parts[i] @ _solve(grams.sum(axis=0) - grams[i], moments.sum(axis=0) - moments[i]).T
        best = int(np.argmin(loss(held_out - target[:, None], robust=robust)))
        solution = _solve(grams.sum(axis=0), moments.sum(axis=0))[best]
        weights = huber_weights(design @ solution - target)
    return Ridge(slopes=solution[:-1].tolist(), intercept=solution[-1]), held_out[:, best]


def _solve(gram: Floats, moment: Floats) -> Floats:
    """Return a row of coefficients for each penalty. The last feature is the constant, so gram's corner counts rows."""
    penalties = PENALTIES[:, None, None] * gram[-1, -1] * np.eye(len(gram))
    return np.linalg.solve(gram + penalties, moment[:, None])[..., 0]
