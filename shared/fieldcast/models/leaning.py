"""What a forecast learns from the ones before it: to follow a drift, and to lean back to the weather model."""

from dataclasses import replace
from datetime import timedelta

import numpy as np

from fieldcast.common.arrays import Floats
from fieldcast.features.history import History
from fieldcast.features.ledger import Grouping, Ledger, RunningSum
from fieldcast.features.panel import Panel
from fieldcast.models.intervals import Estimate
from fieldcast.models.settings import ModelSettings
from fieldcast.variables import VARIABLES, Variable

MEMORY = timedelta(days=7)
HALF_LIFE_DAYS = 1.5
INDEPENDENT_ERRORS = 4
"""However many hours were observed within the half-life, they tell as much as a few."""
DOUBT = 1.0
"""In standard errors."""
FOLLOWED = 0.4
LARGEST_MISS = 2
"""In typical errors."""


class TrackRecord:
    """What the first issue of each run made of one target, before any leaning, as arrays of (run, lead, station)."""

    def __init__(self, history: History, target: str) -> None:
        self._history, self._variable = history, VARIABLES[target]
        self._errors, self._correction = (np.full(history.given.shape, np.nan, np.float32) for _ in range(2))

    def add(self, at: tuple[np.ndarray, ...], base: Floats, correction: Floats) -> None:
        """Enter forecasts at their runs, leads and, unless they are whole moments, stations."""
        observed = self._history.observed[self._variable.name][self._history.slot[at[:2]], *at[2:]]
        self._errors[at], self._correction[at] = np.where(np.isnan(correction), correction, observed - base), correction

    def add_moments(self, panel: Panel, estimate: Estimate) -> None:
        """Enter the forecasts of a panel's moments."""
        self.add(self._history.places_of(panel.moments), panel["base"], estimate.value - panel["base"])

    def with_lessons(self, panel: Panel, settings: ModelSettings) -> Panel:
        """Return a panel with what the record teaches.

        `trust` is the share of the correction that a station's forecast keeps. `drift` is added to it.
        """
        starts = panel.moments.init_time
        span = starts.min() - MEMORY.total_seconds(), starts.max()
        history, recent = self._history.runs(*span), self._history.between(*span)
        verified = np.isfinite(self._errors[recent]) & history.ahead
        ledger = Ledger(history, self._variable.name, verified, history.places_of(panel.moments)[0], MEMORY)
        running = RunningSum(ledger, Grouping.by_station(ledger), HALF_LIFE_DAYS)
        correction, error = ledger.values(self._correction[recent]), ledger.values(self._errors[recent])
        trust = self._trust(running, correction, error, panel["scatter"])
        # The papers' backbones stay as published, and a drift in rain would be endless drizzle.
        follows = settings.backbone == "blend" and self._variable.estimate == "median"
        drift = np.broadcast_to(follows * self._drift(running, error - correction), panel.shape)
        return replace(panel, columns=panel.columns | {"trust": trust.astype("f4"), "drift": drift.astype("f4")})

    def _trust(self, running: RunningSum, correction: Floats, error: Floats, scatter: Floats) -> Floats:
        """A correction does harm when less than half of it comes true.

        The share that did is a regression of the weather model's errors on the corrections. It gets the benefit of
        the doubt, as leaning on thin evidence would throw away more good corrections than bad ones.
        """
        # One cloudburst is one case, however large.
        shrink = np.maximum(np.abs(correction) / self._variable.typical_error, 1)
        correction, error = correction / shrink, error / shrink
        weight, prior = INDEPENDENT_ERRORS / running.count.clip(INDEPENDENT_ERRORS), scatter**2
        evidence = weight * running.total(correction**2) + prior
        share = (weight * running.total(correction * error) + prior) / evidence
        trust: Floats = (2 * (share + DOUBT * np.sqrt(prior / evidence))).clip(0, 1)
        return trust

    def _drift(self, running: RunningSum, missed: Floats) -> Floats:
        """Return part of what the whole network has lately missed by. A model learns too slowly that things changed."""
        limit = LARGEST_MISS * self._variable.typical_error
        total, count = running.total(missed.clip(-limit, limit)), running.count
        stations = np.count_nonzero(count, axis=1, keepdims=True).clip(1)
        drift: Floats = FOLLOWED * total.sum(axis=1, keepdims=True) / (count.sum(axis=1, keepdims=True) + stations)
        return drift


def leaned(variable: Variable, panel: Panel, estimate: Estimate) -> Estimate:
    """Return a forecast with its drift, and only the trusted share of its correction."""
    shift = panel["trust"] * (estimate.value + panel["drift"] - panel["base"]) + panel["base"] - estimate.value
    return Estimate(*((each + shift).clip(*variable.valid_range) for each in vars(estimate).values()))
