"""The one feature builder, for training, hindcasts and live runs."""

from dataclasses import replace

import numpy as np

from fieldcast.arrays import Floats, Ints
from fieldcast.features.history import WINDOW, History
from fieldcast.features.lags import lag_features
from fieldcast.features.panel import Panel
from fieldcast.features.past import past_features
from fieldcast.features.places import place_features
from fieldcast.features.sequences import windows_of
from fieldcast.models.settings import ModelSettings
from fieldcast.variables import Variable

STRETCH_VALUES = 3_000_000
"""Running means over a larger history are taken a stretch of runs at a time, which bounds their memory."""


def station_features(variable: Variable, settings: ModelSettings, history: History, run: Ints, lead: Ints) -> Panel:
    """Return every station's features for some (run, lead) pairs, as they were at each run's issue time."""
    chosen = _places(variable, history, run, lead)
    extra = _past(variable, history, run, lead) | {"given": history.given[run, lead].astype(np.float32)}
    if settings.reads_windows:
        sites = history.sites.filter(regex=r"^surroundings\.")
        extra |= {name: values.to_numpy(np.float32)[None] for name, values in sites.items()}
        chosen = replace(chosen, windows=windows_of(history, run, lead, settings.lstm.window))
    elif settings.features == "paper":
        extra |= lag_features(variable, history, chosen, run, lead)
    return replace(chosen, columns=chosen.columns | extra)


def _places(variable: Variable, history: History, run: Ints, lead: Ints) -> Panel:
    fields = {name: values[run, lead] for name, values in history.fields.items()}
    return place_features(variable, history.moments(run, lead), history.sites, fields)


def _past(variable: Variable, history: History, run: Ints, lead: Ints) -> dict[str, Floats]:
    def of(seen: History, run: Ints, lead: Ints) -> dict[str, Floats]:
        whole = _places(variable, seen, *np.indices(seen.given.shape[:2]).reshape(2, -1))
        return past_features(variable, seen, whole, run, lead)

    if not len(cuts := np.flatnonzero(np.diff(run * history.given[:1].size // STRETCH_VALUES)) + 1):
        return of(history, run, lead)
    parts = []
    for starts, leads in zip(np.split(history.init_time[run], cuts), np.split(lead, cuts), strict=True):
        seen = history.runs(starts.min() - WINDOW.total_seconds(), starts.max())
        parts.append(of(seen, seen.init_time.searchsorted(starts), leads))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def run_features(variable: Variable, settings: ModelSettings, history: History, first_init: float) -> Panel:
    """Return the features of every lead of the runs from a time on."""
    wanted = history.given.any(axis=2) & (history.init_time >= first_init)[:, None]
    return station_features(variable, settings, history, *np.nonzero(wanted))
