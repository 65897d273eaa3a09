"""The one feature builder, for training, hindcasts and live runs."""

from dataclasses import replace

import numpy as np

from fieldcast.common.arrays import Floats, Ints
from fieldcast.features.history import WINDOW, History
from fieldcast.features.lags import lag_features
from fieldcast.features.panel import Panel
from fieldcast.features.past import past_features
from fieldcast.features.places import place_features
from fieldcast.features.sequences import windows_of
from fieldcast.models.settings import ModelSettings
from fieldcast.variables import Variable

STRETCH = 3 * WINDOW
"""Running means are taken over this much history at a time, and the window before it, which bounds their memory."""


def station_features(variable: Variable, settings: ModelSettings, history: History, run: Ints, lead: Ints) -> Panel:
    """Return every station's features for some (run, lead) pairs, as they were at each run's issue time."""
    fields = {name: values[run, lead] for name, values in history.fields.items()}
    chosen = place_features(variable, history.moments(run, lead), history.sites, fields)
    extra = _past(variable, history, run, lead) | {"given": history.given[run, lead].astype(np.float32)}
    if settings.reads_windows:
        sites = history.sites.filter(regex=r"^surroundings\.")
        extra |= {name: values.to_numpy(np.float32)[None] for name, values in sites.items()}
        chosen = replace(chosen, windows=windows_of(history, run, lead, settings.lstm.window))
    elif settings.features == "paper":
        extra |= lag_features(variable, history, chosen, run, lead)
    return replace(chosen, columns=chosen.columns | extra)


def _past(variable: Variable, history: History, run: Ints, lead: Ints) -> dict[str, Floats]:
    starts, parts = history.init_time[run], []
    if not len(cuts := np.flatnonzero(np.diff((starts - starts[:1]) // STRETCH.total_seconds())) + 1):
        return past_features(variable, history, run, lead)
    for own, leads in zip(np.split(starts, cuts), np.split(lead, cuts), strict=True):
        seen = history.runs(own.min() - WINDOW.total_seconds(), own.max())
        parts.append(past_features(variable, seen, seen.init_time.searchsorted(own), leads))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def run_features(variable: Variable, settings: ModelSettings, history: History, first_init: float) -> Panel:
    """Return the features of every lead of the runs from a time on."""
    wanted = history.given.any(axis=2) & (history.init_time >= first_init)[:, None]
    return station_features(variable, settings, history, *np.nonzero(wanted))
