"""Whether one method's lead over another is more than chance.

All stations share a day's weather, and a day's is like the next one's. So the unit is a block of consecutive days.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr, stdtrit

from fieldcast.arrays import Floats
from fieldcast.verify.metrics import RAW

CHANCE = 0.05
RESAMPLES = 4000
FEWEST_BLOCKS = 4
_TINY = 1e-6


@dataclass(frozen=True)
class DailyLosses:
    """The sums of |error| to a power, as (day, method), and the number of rows in each day's."""

    sums: pd.DataFrame
    rows: pd.Series
    power: int

    @classmethod
    def of(cls, values: pd.DataFrame, observed: pd.Series, day: pd.Series, power: int) -> Self:
        days = (values.sub(observed, axis=0).astype(float).abs() ** power).groupby(day)
        return cls(days.sum(), days.size(), power)


class Gain(NamedTuple):
    """How much lower an error is than another. With too few blocks, all but the gain are NaN."""

    gain: float
    low: float
    high: float
    p_value: float


class Contest:
    """Methods' errors on the same forecasts, as the mean over some parts, such as targets."""

    def __init__(self, parts: Sequence[DailyLosses], *, relative: bool = False) -> None:
        """With `relative`, each part's errors are shares of the raw model's, so that units do not matter."""
        days = pd.Index(np.unique(np.concatenate([part.rows.index for part in parts])))
        self.days, self.blocks = len(days), max(1, len(days) // math.ceil(round(len(days) ** (1 / 3), 6)))
        block_of_day = np.arange(self.days) * self.blocks // self.days
        draws = np.random.default_rng(0).multinomial(self.blocks, np.full(self.blocks, 1 / self.blocks), RESAMPLES)
        # How often each block counts: once; once but for one that is left out; as often as it is drawn.
        weights = np.vstack([np.ones(self.blocks), 1 - np.eye(self.blocks), draws])

        def errors(part: DailyLosses) -> pd.DataFrame:
            of_days = weights[:, block_of_day[days.get_indexer(part.rows.index)]]
            means = (of_days @ part.sums).div(of_days @ part.rows.to_numpy(), axis=0) ** (1 / part.power)
            return (means + _TINY).div(means[RAW] + _TINY, axis=0) if relative else means

        self._errors = pd.concat(map(errors, parts), join="inner").groupby(level=0).mean()

    @property
    def errors(self) -> pd.Series:
        """Of the methods that every part has."""
        return self._errors.iloc[0]

    def gain(self, method: str, over: str) -> Gain:
        """Return a method's gain, with a 95% block-bootstrap interval and the p-value of a two-sided paired t-test."""
        gains, blocks = (self._errors[over] - self._errors[method]).to_numpy(), self.blocks
        if blocks < FEWEST_BLOCKS:
            return Gain(gains[0], math.nan, math.nan, math.nan)
        # The jackknife's standard error is the t-test's own, and also suits unequal blocks and RMSE.
        spread = math.sqrt((blocks - 1) * np.nanvar(gains[1 : blocks + 1]))
        p_value = 2 * stdtr(blocks - 1, -abs(gains[0]) / (spread + 1e-12))
        # With few blocks the plain percentiles are too close together, by the gap between the normal and t.
        tail = ndtr(math.sqrt(blocks / (blocks - 1)) * stdtrit(blocks - 1, CHANCE / 2))
        low, high = np.nanquantile(gains[blocks + 1 :], [tail, 1 - tail])
        return Gain(gains[0], low, high, p_value)


def holm(p_values: Floats) -> Floats:
    """Return p-values raised to allow for their number: among many methods, one looks best by luck."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)
