"""A region's history, from the store or straight from its tables."""

from dataclasses import replace
from datetime import datetime

import pandas as pd
import pyarrow as pa

from fieldcast.features.history import History
from fieldcast.features.sequences import STATION_FIELDS
from fieldcast.features.surroundings import surroundings
from fieldcast.nwp.at_stations import at_stations
from fieldcast.nwp.forecasts import Forecasts
from fieldcast.nwp.stored import StoredRun
from fieldcast.nwp.table import read_forecast_table
from fieldcast.region import Region
from fieldcast.stations.health import recent_observations
from fieldcast.stations.history import stored_readings
from fieldcast.stations.hourly import LOOKBACK, hourly
from fieldcast.stations.long_table import usable
from fieldcast.stations.readings import read_local_readings
from fieldcast.stations.station_list import read_station_list
from fieldcast.store.base import Store
from fieldcast.terrain.ground import Terrain, build_terrain, load_terrain, station_sites, stored_terrain


def stored_sites(region: Region, store: Store) -> pd.DataFrame:
    """Return the station list with the terrain at each station."""
    terrain = stored_terrain(region, store)
    return _sites(region, load_terrain(store, terrain) if terrain else None, store)


def history_from_store(
    region: Region, store: Store, runs: list[StoredRun], until: datetime, *, issuing: bool = False
) -> History:
    """Return some stored runs, with the readings up to a time. With `issuing`, the last run is issued at that time."""
    sites = stored_sites(region, store)
    start = min((run.init_time for run in runs), default=until) - LOOKBACK
    observations = _observations(region, sites, stored_readings(region, store, start, until))
    recent, observations = recent_observations(observations, region.targets, until), usable(observations)
    forecasts = at_stations(region, store, runs, sites)
    if not issuing:
        forecasts = forecasts.without_empty_runs()
    return replace(History.of(region, sites, forecasts, observations, until if issuing else None), recent=recent)


def history_from_tables(region: Region) -> History:
    """Return all that a region's own tables hold, without a store."""
    sites = _sites(region, build_terrain(region.grid) if region.grid else None)
    forecasts = Forecasts.of_table(pa.table(read_forecast_table(region)), sites.index)
    return History.of(region, sites, forecasts, usable(_observations(region, sites, read_local_readings(region))))


def _sites(region: Region, terrain: Terrain | None, store: Store | None = None) -> pd.DataFrame:
    sites = station_sites(region, read_station_list(region), terrain, store)
    return sites.assign(**surroundings(sites, terrain)) if terrain and region.model.reads_windows else sites


def _observations(region: Region, sites: pd.DataFrame, readings: pd.DataFrame) -> pd.DataFrame:
    variables = [*region.targets, *(STATION_FIELDS if region.model.reads_windows else ())]
    variables += ["temperature_min"] * ("temperature" in region.targets)
    return hourly(readings, sites, variables)
