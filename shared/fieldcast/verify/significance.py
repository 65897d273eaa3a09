"""Whether one method's lead over another is more than chance.

All stations share a day's weather, and a day's is like the next one's. So the unit is a block of consecutive days.
Held-out stations are a sample of the places on a map, so there the choice of stations is part of chance too.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr, stdtrit

from fieldcast.common.arrays import Floats
from fieldcast.verify.metrics import RAW

CHANCE = 0.05
RESAMPLES = 4000
FEWEST_BLOCKS, FEWEST_STATIONS = 4, 3
MOST_STATION_GROUPS = 25
_TINY = 1e-6


@dataclass(frozen=True)
class Errors:
    """Forecast − observation, with a column per method."""

    errors: pd.DataFrame
    day: pd.Series
    power: int
    """1 compares MAE, and 2 RMSE."""
    station: pd.Series | None = None
    """Only where the stations stand for other places."""


class Gain(NamedTuple):
    """How much lower an error is than another. With too few days or stations, all but the gain are NaN."""

    gain: float
    low: float
    high: float
    p_value: float


class Contest:
    """Methods' errors on the same forecasts, as the mean over some parts, such as targets."""

    def __init__(self, parts: Sequence[Errors], *, relative: bool = False) -> None:
        """With `relative`, each part's errors are shares of the raw model's, so that units do not matter."""
        days = _distinct([part.day for part in parts])
        stations = _distinct([part.station for part in parts if part.station is not None])
        self.days, self.blocks = len(days), max(1, len(days) // math.ceil(round(len(days) ** (1 / 3), 6)))
        self._groups = min(len(stations), MOST_STATION_GROUPS)
        of_blocks, of_groups = _weights(self.blocks, self._groups)

        def resampled(part: Errors) -> pd.DataFrame:
            block = days.get_indexer(part.day) * self.blocks // self.days
            group = (
                np.full_like(block, -1) if part.station is None else stations.get_indexer(part.station) % self._groups
            )
            cells = (part.errors.astype(float).abs() ** part.power).groupby([block, group])
            sums, rows = cells.sum(), cells.size()
            weights = of_blocks[:, rows.index.get_level_values(0)] * of_groups[:, rows.index.get_level_values(1)]
            means = pd.DataFrame(weights @ sums.to_numpy(), columns=sums.columns).div(weights @ rows.to_numpy(), axis=0)
            means **= 1 / part.power
            return (means + _TINY).div(means[RAW] + _TINY, axis=0) if relative else means

        self._errors = pd.concat(map(resampled, parts)).groupby(level=0).mean()

    @property
    def errors(self) -> pd.Series:
        return self._errors.iloc[0]

    def gain(self, method: str, over: str) -> Gain:
        """Return a method's gain, with a 95% block-bootstrap interval and the p-value of a two-sided paired t-test."""
        gains = (self._errors[over] - self._errors[method]).to_numpy()
        (gain,), *left_out, drawn = np.split(gains, np.cumsum([1, self.blocks, self._groups]))
        if self.blocks < FEWEST_BLOCKS or 0 < self._groups < FEWEST_STATIONS:
            return Gain(gain, math.nan, math.nan, math.nan)
        # The jackknife's variance is the t-test's own, and also suits unequal blocks and RMSE.
        terms = [((len(each) - 1) * np.nanvar(each) + 1e-24, len(each) - 1) for each in left_out if len(each)]
        variance = sum(part for part, _ in terms)
        freedom = variance**2 / sum(part**2 / count for part, count in terms)  # Welch and Satterthwaite's.
        # With few blocks the plain percentiles are too close together, by the gap between the normal and t.
        tail = ndtr(math.sqrt(1 + 1 / freedom) * stdtrit(freedom, CHANCE / 2))
        low, high = np.nanquantile(drawn, [tail, 1 - tail])
        return Gain(gain, low, high, 2 * stdtr(freedom, -abs(gain) / math.sqrt(variance)))


def _distinct(columns: Sequence[pd.Series]) -> pd.Index:
    return pd.Index(sorted({value for column in columns for value in column.unique()}))


def _weights(blocks: int, groups: int) -> tuple[Floats, Floats]:
    """Return how often each block and each group of stations counts, in each resample.

    The first is the sample itself. Then each block is left out, then each group, and the rest are drawn at random.
    One more group, the last, always counts once.
    """
    random = np.random.default_rng(0)
    fixed = 1 - np.eye(1 + blocks + groups)
    drawn = [
        random.multinomial(n, np.full(n, 1 / n), RESAMPLES) if n else np.empty((RESAMPLES, 0)) for n in (blocks, groups)
    ]
    weights = np.vstack([fixed[:, 1:], np.hstack(drawn)])
    return weights[:, :blocks], np.column_stack([weights[:, blocks:], np.ones(len(weights))])


def holm(p_values: Floats) -> Floats:
    """Return p-values raised to allow for their number: among many methods, one looks best by luck."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)
