"""The superresolution paper's memory of the past: lagged forecast fields, and the station's newest observations."""

import numpy as np

from fieldcast.common.arrays import Floats, Ints
from fieldcast.features.history import History
from fieldcast.features.panel import Panel
from fieldcast.features.steps import Steps, at_frames
from fieldcast.variables import Variable

FORECAST_LAGS, OBSERVED_LAGS = 2, 4
PAPER_SITE = ("lat", "lon", "elevation", "slope_north", "slope_east")


def lag_features(variable: Variable, history: History, chosen: Panel, run: Ints, lead: Ints) -> dict[str, Floats]:
    """Return the lags of some (run, lead) pairs as (moment, station), counted in the steps of `Steps`."""
    steps, moments, columns = Steps(history), chosen.moments, {}
    for lag, frames in enumerate(steps.before(run, lead, moments.valid_time, FORECAST_LAGS).T[::-1], 1):
        for name, cube in history.fields.items():
            if f"nwp.{name}" in chosen.columns:
                columns[f"lag.nwp_{lag}.{name}"] = at_frames(cube, frames)
    for lag, frames in enumerate(steps.before(run, lead, moments.issue_time + 1, OBSERVED_LAGS).T[::-1], 1):
        slot = history.slot.take(frames)
        known = (frames >= 0)[:, None] & (history.known_at[variable.name][slot] <= moments.issue_time[:, None])
        columns[f"lag.observed_{lag}"] = np.where(known, history.observed[variable.name][slot], np.nan)
    # A reading that has not arrived is better told by the one before it than by the training mean.
    for lag in range(OBSERVED_LAGS - 1, 0, -1):
        own = columns[f"lag.observed_{lag}"]
        np.copyto(own, columns[f"lag.observed_{lag + 1}"], where=np.isnan(own))
    return columns


def paper_inputs(variable: Variable, panel: Panel) -> list[str]:
    """Return the names of the paper's features. It takes the model's value as given, with no adjustment for height."""
    fields = [name for name in panel.names("nwp") if name not in ("nwp.relief", f"nwp.{variable.name}")]
    return ["raw", *fields, *panel.names("lag"), *(f"site.{name}" for name in PAPER_SITE)]
