"""Leaning back to the weather model where the correction has lately made things worse."""

from dataclasses import replace
from datetime import timedelta

import numpy as np

from fieldcast.arrays import Floats
from fieldcast.features.history import History
from fieldcast.features.ledger import Grouping, Ledger, RunningSum
from fieldcast.features.panel import Panel
from fieldcast.models.intervals import Estimate
from fieldcast.variables import Variable

MEMORY = timedelta(days=7)
HALF_LIFE_DAYS = 1.5
INDEPENDENT_ERRORS = 4
"""However many hours were observed within the half-life, they tell as much as a few."""


class TrackRecord:
    """What the first issue of each run made of one target, before any leaning, as arrays of (run, lead, station)."""

    def __init__(self, history: History, target: str) -> None:
        self._history, self._target = history, target
        self._base, self._correction = (np.full(history.given.shape, np.nan, np.float32) for _ in range(2))

    def add(self, at: tuple[np.ndarray, ...], base: Floats, correction: Floats) -> None:
        """Enter forecasts at their runs, leads and, unless they are whole moments, stations."""
        self._base[at], self._correction[at] = base, correction

    def add_moments(self, panel: Panel, estimate: Estimate) -> None:
        """Enter the forecasts of a panel's moments."""
        self.add(self._history.places_of(panel.moments), panel["base"], estimate.value - panel["base"])

    def with_trust(self, panel: Panel) -> Panel:
        """Return a panel with `trust`: the share of the correction that each station's forecast keeps.

        A correction does harm when less than half of it comes true. The share that did is a regression of the
        weather model's errors on the corrections, drawn towards 1 as far as the errors scatter.
        """
        history, run = self._history, self._history.places_of(panel.moments)[0]
        ahead = history.init_time[:, None] + history.leads > history.issue_time[:, None]
        errors = history.observed[self._target] - self._base
        verified = np.isfinite(errors + self._correction) & ahead[..., None]
        ledger = Ledger(history, verified, history.known_at[self._target], MEMORY)
        running = RunningSum(ledger, run, Grouping.by_station(ledger, run), HALF_LIFE_DAYS)
        correction, error = ledger.values(self._correction), ledger.values(errors)
        weight, prior = INDEPENDENT_ERRORS / running.count.clip(INDEPENDENT_ERRORS), panel["scatter"] ** 2
        share = (weight * running.total(correction * error) + prior) / (weight * running.total(correction**2) + prior)
        return replace(panel, columns=panel.columns | {"trust": (2 * share).clip(0, 1).astype(np.float32)})


def leaned(variable: Variable, panel: Panel, estimate: Estimate) -> Estimate:
    """Return a forecast with only the trusted share of its correction."""
    shift = (panel["trust"] - 1) * (estimate.value - panel["base"])
    return Estimate(*((each + shift).clip(*variable.valid_range) for each in vars(estimate).values()))
