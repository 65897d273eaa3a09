"""Past runs, forecast as live operation would have, retraining included."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from fieldcast.errors import InputError
from fieldcast.features.builder import run_features
from fieldcast.features.history import WINDOW, History
from fieldcast.models.cards import retraining_time
from fieldcast.models.station_table import in_order, station_table
from fieldcast.models.succession import challenge
from fieldcast.models.target import Models
from fieldcast.models.training import fit_models
from fieldcast.progress import progress
from fieldcast.region import Region
from fieldcast.times import iso


def replay(region: Region, history: History, start: datetime) -> pd.DataFrame:
    """Return the station forecasts of every run from `start`, beginning with a model trained up to then."""
    if not len(history.init_time) or history.init_time[-1] < start.timestamp():
        last = f"; the last is {iso(_time(history.init_time[-1]))}" if len(history.init_time) else ""
        raise InputError(f"'{region.name}' has no run at its stations from {iso(start)} on{last}.")
    tables = []
    for models, first, last_run in progress(reigns(region, history, start), "Replaying runs"):
        tables += forecast_runs(region, history, first, last_run, [models])[0]
    return in_order(tables)


def forecast_runs(
    region: Region, history: History, first: int, last: int, variants: Sequence[Models]
) -> list[list[pd.DataFrame]]:
    """Return each variant's tables of the runs within two times. The variants are those of one `fit_variants`."""
    seen = history.runs(first - WINDOW.total_seconds(), last)
    tables: list[list[pd.DataFrame]] = [[] for _ in variants]
    for name in region.targets:
        shared = variants[0].of(name)
        panel = run_features(shared.variable, variants[0].settings, seen, first)
        observed = shared.observed_stations(panel)
        for own, models in zip(tables, variants, strict=True):
            own.append(station_table(models.of(name), seen.sites.index, panel, observed))
    return tables


def reigns(region: Region, history: History, start: datetime) -> Iterator[tuple[Models, int, int]]:
    """Yield each model in turn, with the first and last run that it serves."""
    runs = history.init_time[history.init_time >= start.timestamp()]
    models, trained = fit_models(region, history, start), start
    while True:
        served, runs = np.split(runs, [runs.searchsorted(retraining_time(trained, models.scores.values()).timestamp())])
        if len(served):
            yield models, served[0], served[-1]
        if not len(runs):
            return
        trained = _time(runs[0])
        if (new := challenge(region, history, models, trained)).won:
            models = new.models


def _time(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
