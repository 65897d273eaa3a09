"""Past runs, forecast as live operation would have, retraining included."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from fieldcast.common.progress import progress
from fieldcast.common.times import iso
from fieldcast.errors import InputError
from fieldcast.features.builder import run_features
from fieldcast.features.history import WINDOW, History
from fieldcast.frost.features import with_night_so_far
from fieldcast.frost.nights import Nights
from fieldcast.frost.outlook import Outlook
from fieldcast.models.cards import retraining_time
from fieldcast.models.leaning import TrackRecord, leaned
from fieldcast.models.station_table import at_all_stations, in_order, station_table
from fieldcast.models.succession import challenge
from fieldcast.models.target import NIGHT, Models
from fieldcast.models.training import fit_models
from fieldcast.region import Region


def replay(
    region: Region, history: History, start: datetime, *, later: timedelta = timedelta(0), nights: bool = False
) -> pd.DataFrame:
    """Return the station forecasts of every run from `start`, beginning with a model trained up to then.

    With `later`, each run is issued that long after its usual time, as an update is. With `nights`, the rows are
    those of each night's minimum.
    """
    if not len(history.init_time) or history.init_time[-1] < start.timestamp():
        last = f"; the last is {iso(_time(history.init_time[-1]))}" if len(history.init_time) else ""
        raise InputError(f"'{region.name}' has no run at its stations from {iso(start)} on{last}.")
    issued, tables = history.issued(int(later.total_seconds())), []
    records = {name: TrackRecord(issued.runs(start.timestamp(), np.inf), name) for name in region.targets}
    for models, first, last_run in progress(reigns(region, history, start, nights), "Replaying runs"):
        own = forecast_runs(region, issued, first, last_run, [models], records, nights=nights)[0]
        tables += [table for table in own if "night_start" in table or not nights]
    if not tables:
        raise InputError(
            f"'{region.name}' has no nights to replay: they need temperature as a target, with leads in the night "
            "that are at most three hours apart."
        )
    return in_order(tables)


def forecast_runs(
    region: Region,
    history: History,
    first: int,
    last: int,
    variants: Sequence[Models],
    records: Mapping[str, TrackRecord] | None = None,
    *,
    nights: bool = False,
) -> list[list[pd.DataFrame]]:
    """Return each variant's tables of the runs within two times. The variants are those of one `fit_variants`.

    `records` hold the earlier runs' forecasts, and get these. `nights` adds a table of the nights, if there are any.
    """
    seen, stations = history.runs(first - WINDOW.total_seconds(), last), history.sites.index
    tables: list[list[pd.DataFrame]] = [[] for _ in variants]
    for name in region.targets:
        shared, record = variants[0].of(name), records[name] if records else TrackRecord(seen, name)
        panel = run_features(shared.variable, variants[0].settings, seen, first)
        record.add_moments(panel, full := shared.observed_stations(panel))
        panel = record.with_lessons(panel, variants[0].settings)
        observed = leaned(shared.variable, panel, full)
        found = Nights.of(region, panel.moments) if nights and name == "temperature" else None
        for own, models in zip(tables, variants, strict=True):
            everywhere = at_all_stations(models.of(name), panel, observed)
            own.append(station_table(name, stations, panel, observed, everywhere))
            if found:
                outlook = Outlook(region, found, models.of(NIGHT.name), with_night_so_far(region, seen, panel))
                own.append(outlook.table(stations, everywhere.value))
    return tables


def reigns(region: Region, history: History, start: datetime, nights: bool) -> Iterator[tuple[Models, int, int]]:
    """Yield each model in turn, with the first and last run that it serves."""
    runs = history.init_time[history.init_time >= start.timestamp()]
    models, trained = fit_models(region, history, start, nights=nights), start
    while True:
        served, runs = np.split(runs, [runs.searchsorted(retraining_time(trained, models.scores.values()).timestamp())])
        if len(served):
            yield models, served[0], served[-1]
        if not len(runs):
            return
        trained = _time(runs[0])
        if (new := challenge(region, history, models, trained, nights=nights)).won:
            models = new.models


def _time(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
