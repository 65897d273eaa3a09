"""Which times and stations a comparison holds out."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Mask
from fieldcast.features.history import NEVER, History
from fieldcast.models.training import verified

TRAINING, LATER = "training", "later"
SEEN, HELD_OUT = "seen", "held_out"
LATER_SHARE = 1 / 3
FOLDS = 5
ENOUGH_HELD_OUT = 50
"""Five stations can reverse a ranking, so by default fifths are held out in turn until this many have been."""
FEWEST_STATIONS = 3
"""With fewer, none is held out."""
SILENT_SHARES = (0.1, 0.3, 0.5)
MOST_ROWS = 300_000
"""Of one period and target. Whole runs are sampled down to this; every run still feeds the running biases."""
_END_OF_TIME = datetime(9999, 1, 1, tzinfo=UTC)


def scorable(history: History, target: str) -> Mask:
    """Return which forecasts of the future have an observation, as (run, lead, station)."""
    return verified(history, target, _END_OF_TIME)


def default_start(history: History, targets: list[str]) -> datetime | None:
    """Return the run that starts the last third of those that can be scored; None if there are none."""
    runs = history.init_time[np.any([scorable(history, name).any(axis=(1, 2)) for name in targets], axis=0)]
    return datetime.fromtimestamp(int(runs[int(len(runs) * (1 - LATER_SHARE))]), UTC) if len(runs) else None


def shuffled(history: History, stations: Mask) -> pd.Index:
    """Return some stations in a random order that is the same at every call."""
    order = np.random.default_rng(0).permutation(len(stations))
    return history.sites.index[order[stations[order]]]


def held_out_stations(history: History, later_rows: Mask, folds: int | None) -> list[pd.Index]:
    """Return a fifth of the stations that can be scored, for each fold."""
    stations = shuffled(history, np.asarray(later_rows.any(axis=(0, 1))))
    if len(stations) < FEWEST_STATIONS:
        return [stations[:0]]
    folds = folds or min(FOLDS, -(-ENOUGH_HELD_OUT * FOLDS // len(stations)))
    return [stations[fold::FOLDS] for fold in range(min(folds, len(stations)))]


def silent_stations(history: History, target: str) -> dict[float, pd.Index]:
    """Return those to silence for each share. Each set holds the one before it, and one station always reports."""
    stations = shuffled(history, np.asarray(np.isfinite(history.observed[target][np.unique(history.slot)]).any(axis=0)))
    counts = {share: min(max(1, round(share * len(stations))), len(stations) - 1) for share in SILENT_SHARES}
    return {share: stations[:count] for share, count in counts.items() if count > 0}


def without_observations(history: History, stations: pd.Index) -> History:
    """Return the history as if some stations had never reported."""
    hidden = history.sites.index.isin(stations)
    return replace(
        history,
        observed={name: np.where(hidden, np.float32("nan"), values) for name, values in history.observed.items()},
        known_at={name: np.where(hidden, NEVER, times) for name, times in history.known_at.items()},
    )


def sampled_runs(history: History, rows: Mask) -> Mask:
    """Return the runs that have some rows, or a random part of them where they are too large."""
    runs = np.flatnonzero(rows.any(axis=(1, 2)))
    count = -(-len(runs) * MOST_ROWS // max(1, int(history.given[runs].sum())))
    return np.isin(np.arange(len(rows)), np.random.default_rng(0).permutation(runs)[:count])
