"""Every method's map of one moment, with its lapse rate and spatial variance."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Floats
from fieldcast.common.seconds import to_seconds, to_times
from fieldcast.features.builder import station_features
from fieldcast.features.history import WINDOW, History
from fieldcast.features.places import place_features
from fieldcast.nwp.stored import StoredRun
from fieldcast.region import Region
from fieldcast.store.base import Store
from fieldcast.superres.backdrop import backdrop
from fieldcast.terrain.ground import Terrain
from fieldcast.verify.metrics import RAW
from fieldcast.verify.splits import LATER, without_observations
from fieldcast.verify.trials import Trial

MOST_CELLS = 40_000
"""A larger map is thinned to this, since `direct` runs its backbone in every cell."""
STATIONS = "observed at stations"


@dataclass(frozen=True)
class Maps:
    """One moment, on every `step`-th row and column of the terrain."""

    init_time: datetime
    valid_time: datetime
    coldest: bool
    """Whether the moment is that of the lowest observed mean, or of the highest."""
    gridded: bool
    terrain: Terrain
    step: int
    fields: dict[str, Floats]
    structure: pd.DataFrame
    """A row per map, and one for the observations."""


def draw_maps(
    region: Region,
    store: Store,
    history: History,
    trial: Trial,
    terrain: Terrain,
    run_at: Callable[[datetime], StoredRun],
) -> Maps:
    """Return the maps of the most extreme moment of later time."""
    variable = trial.variable
    coldest = variable.unit == "°C" and variable.hourly != "max"
    init, valid = _extreme_moment(trial.where(time=LATER).cases, lowest=coldest)
    seen = without_observations(history.runs(init - WINDOW.total_seconds(), init), trial.held_out)
    at = np.array([len(seen.init_time) - 1]), seen.leads.searchsorted([valid - init])
    run, features = run_at(datetime.fromtimestamp(init, UTC)), {}
    for method, model in trial.models.items():
        settings = region.model.model_copy(update={"backbone": model.at_stations.recipe.backbone})
        features[method] = station_features(variable, settings, seen, *at)

    step = math.ceil(math.sqrt(terrain.elevation.size / MOST_CELLS))
    thinned = np.arange(terrain.elevation.size).reshape(terrain.grid.shape)[::step, ::step]
    land = np.isfinite(terrain.elevation[::step, ::step])
    cells, lead = terrain.cells().take(thinned[land]), to_seconds(pd.DatetimeIndex(run.valid_times)) == valid
    given = backdrop(region, store, run, history.sites, variable.name)(cells)
    places = place_features(variable, seen.moments(*at), cells, {name: each[lead] for name, each in given.items()})
    values = {RAW: places[RAW][0]} | {
        method: model.corrector(features[method], model.observed_stations(features[method]))(places).value[0]
        for method, model in trial.models.items()
    }

    fields = {method: np.full(land.shape, np.nan, np.float32) for method in values}
    for method, field in fields.items():
        field[land] = values[method]
    rows = {method: structure(each, cells["elevation"].to_numpy()) for method, each in values.items()}
    observed = history.observed[variable.name][history.slot[history.init_time.searchsorted(init), at[1][0]]]
    row, column = terrain.grid.row_column(history.sites["lat"].to_numpy(), history.sites["lon"].to_numpy())
    inside = (row >= -0.5) & (row < terrain.grid.height - 0.5) & (column >= -0.5) & (column < terrain.grid.width - 0.5)
    rows[STATIONS] = structure(observed[inside], history.sites["elevation"].to_numpy()[inside])
    init_time, valid_time = to_times(np.array([init, valid]))
    table = pd.DataFrame(rows.values()).assign(method=list(rows), init_time=init_time, valid_time=valid_time)
    table = table.set_index(["method", "init_time", "valid_time"]).reset_index()
    return Maps(init_time, valid_time, coldest, run.gridded, terrain, step, fields, table)


def structure(values: Floats, elevation: Floats) -> dict[str, float]:
    """Return the least-squares slope of values on height, per km, and their variance."""
    both = np.isfinite(values + elevation)
    values, km = values[both].astype(float), elevation[both].astype(float) / 1000
    return {
        "places": len(values),
        "lapse_per_km": np.polyfit(km, values, 1)[0] if len(values) > 2 and np.ptp(km) > 0.001 else math.nan,
        "variance": values.var() if len(values) > 1 else math.nan,
    }


def _extreme_moment(cases: pd.DataFrame, *, lowest: bool) -> tuple[int, int]:
    """Of the runs that forecast it, the first is taken: that is the warning that there is time to act on."""
    moments = cases.groupby(["init_time", "valid_time"])["observed"].agg(["mean", "size"])
    means = moments.loc[moments["size"] >= moments["size"].max() / 2, "mean"]
    init_time, valid_time = means.idxmin() if lowest else means.idxmax()
    return int(init_time.timestamp()), int(valid_time.timestamp())
