"""Past runs, forecast as live operation would have, retraining included."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd

from fieldcast.errors import InputError
from fieldcast.features.builder import run_features
from fieldcast.features.history import WINDOW, History
from fieldcast.models.cards import retraining_time
from fieldcast.models.station_table import in_order, station_table
from fieldcast.models.target import TargetModel
from fieldcast.models.training import Fitted, fit_targets
from fieldcast.progress import progress
from fieldcast.region import Region
from fieldcast.times import iso
from fieldcast.variables import VARIABLES


def replay(region: Region, history: History, start: datetime) -> pd.DataFrame:
    """Return the station forecasts of every run from `start`, beginning with a model trained up to then."""
    first = int(np.searchsorted(history.init_time, start.timestamp()))
    if first == len(history.init_time):
        last = f"; the last is {iso(datetime.fromtimestamp(history.init_time[-1], UTC))}" if first else ""
        raise InputError(f"'{region.name}' has no run at its stations from {iso(start)} on{last}.")
    cutoff, fitted, tables, done = start, fit_targets(region, history, start), [], first
    for run in progress(range(first, len(history.init_time)), "Replaying runs"):
        if run < done:
            continue
        issue_time = datetime.fromtimestamp(history.issue_time[run], UTC)
        if issue_time >= _due(cutoff, fitted) and (newer := fit_targets(region, history, issue_time)):
            cutoff, fitted = issue_time, newer
        # All the runs that this model serves are forecast together.
        done = max(run + 1, int(np.searchsorted(history.issue_time, _due(cutoff, fitted).timestamp())))
        tables += _forecasts(region, fitted, history, history.init_time[run], history.init_time[done - 1])
    return in_order(tables)


def _due(cutoff: datetime, fitted: dict[str, Fitted]) -> datetime:
    return retraining_time(cutoff, (each.scores for each in fitted.values()))


def _forecasts(region: Region, fitted: dict[str, Fitted], history: History, first: int, last: int) -> list[pd.DataFrame]:
    history, tables = history.runs(first - WINDOW.total_seconds(), last), []
    for name in region.targets:
        model = fitted[name].model if name in fitted else TargetModel.untrained(VARIABLES[name], region.model)
        panel = run_features(model.variable, history, first)
        observed = model.observed_stations(panel)
        tables.append(station_table(name, history.sites.index, panel, observed, model.corrector(panel, observed)))
    return tables
