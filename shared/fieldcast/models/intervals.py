"""From a value to quantiles, calibrated on errors that the model made on held-out rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from fieldcast.common.arrays import Floats, Mask
from fieldcast.features.panel import Panel
from fieldcast.variables import Variable
from fieldcast_schemas.base import Record

LEVELS = {"q10": 0.1, "q50": 0.5, "q90": 0.9}
SLOPE_PENALTY = 0.02
OPTIMISM = 1.05
"""Held-out errors helped to choose the model, and most have training days on both sides, so they run small."""
_NORMAL = [NormalDist().inv_cdf(level) for level in LEVELS.values()]


def typical_deviation(variable: Variable) -> float:
    """Return the standard deviation of normal errors whose mean size is the variable's typical error."""
    return variable.typical_error * math.sqrt(math.pi / 2)


@dataclass(frozen=True)
class Estimate:
    """Arrays of (moment, place)."""

    value: Floats
    q10: Floats
    q50: Floats
    q90: Floats

    def deviation(self) -> Floats:
        """Return the standard deviation of a normal distribution with this interval."""
        return (self.q90 - self.q10) / np.float32(_NORMAL[-1] - _NORMAL[0])


class Term(Record):
    """How one clue widens the interval, within the range that training saw."""

    low: float
    mean: float
    high: float
    slope: float


class Intervals(Record):
    """Quantiles are the value plus a multiple of a scale. The scale is a prior one, adjusted log-linearly by clues.

    Unfitted, it gives a normal distribution of the prior scale.
    """

    terms: dict[str, Term] = {}
    multiples: list[float] = _NORMAL

    @classmethod
    def fit(cls, variable: Variable, value: Floats, truth: Floats, prior: Floats, clues: Mapping[str, Floats]) -> Self:
        """Calibrate on held-out values, wherever they and the truth are finite."""
        from sklearn.linear_model import GammaRegressor

        value = value.clip(*variable.valid_range)
        rows: Mask = np.isfinite(value + truth)
        errors, clues = ((truth - value) / prior)[rows], _with_amount(variable, value, clues)
        table = np.column_stack([np.broadcast_to(clue, rows.shape)[rows] for clue in clues.values()]).astype(float)
        mean, spread = table.mean(axis=0), table.std(axis=0) + 1e-3
        sizes = np.abs(errors) + 0.01 * np.abs(errors).mean() + 1e-9
        slopes = GammaRegressor(alpha=SLOPE_PENALTY).fit((table - mean) / spread, sizes).coef_ / spread
        terms = {
            name: Term(low=column.min(), mean=centre, high=column.max(), slope=slope)
            for name, column, centre, slope in zip(clues, table.T, mean, slopes, strict=True)
        }
        multiples = OPTIMISM * np.quantile(errors / np.exp((table - mean) @ slopes), list(LEVELS.values()))
        if variable.estimate == "median":
            multiples[1] = 0
        # The value stays within its interval, and so the quantiles cannot cross.
        return cls(terms=terms, multiples=[min(multiples[0], 0), multiples[1], max(multiples[2], 0)])

    def around(self, variable: Variable, value: Floats, prior: Floats, clues: Mapping[str, Floats]) -> Estimate:
        """Return a value with its quantiles, all within the variable's valid range."""
        value = value.astype(np.float32, copy=False).clip(*variable.valid_range)
        clues = _with_amount(variable, value, clues)
        log_scale: Floats = np.zeros((1, 1), np.float32)
        for name, term in self.terms.items():
            log_scale = log_scale + term.slope * (clues[name].clip(term.low, term.high) - term.mean)
        scale = (prior * np.exp(log_scale)).astype(np.float32, copy=False)
        return Estimate(value, *((value + multiple * scale).clip(*variable.valid_range) for multiple in self.multiples))


def clock_clues(panel: Panel) -> dict[str, Floats]:
    """Return the clues to an error's size that every place has."""
    return {name: panel.columns[name][:, :1] for name in ("time.lead", "time.day_sin", "time.day_cos")}


def uncertainty(variable: Variable, panel: Panel) -> tuple[Floats, dict[str, Floats]]:
    """Return the prior scale of errors, and the clues that adjust it. Recent errors are among both, so widths adapt."""
    if "scatter" not in panel.columns:
        return np.full((1, 1), typical_deviation(variable)), clock_clues(panel)
    scatters = {name: np.log(panel[name] + 1e-3) for name in panel.names("past") if "scatter" in name}
    return panel["scatter"], clock_clues(panel) | scatters | {"past.gap": panel["past.gap"]}


def _with_amount(variable: Variable, value: Floats, clues: Mapping[str, Floats]) -> Mapping[str, Floats]:
    """Errors of rain and wind grow with the amount."""
    if variable.valid_range[0] != 0:
        return clues
    return {**clues, "amount": np.log(value + 0.1 * variable.typical_error)}
