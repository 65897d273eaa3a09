"""Values at places, from whichever forecasts cover the times."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Floats
from fieldcast.common.geometry import on_globe_km
from fieldcast.errors import InputError, NotPublishedError
from fieldcast.serving.cache import Cache
from fieldcast.serving.catalogue import NOTHING_YET, Catalogue, Latest
from fieldcast.serving.forecast import COLDEST, MINIMUM, Forecast, Layer
from fieldcast.serving.rasters import Rasters
from fieldcast.serving.timeline import Stretch, Timeline, timeline
from fieldcast.store.base import Store
from fieldcast.store.parquet import from_parquet
from fieldcast_schemas.base import ObjectRef
from fieldcast_schemas.manifest import Ground

STATION_REACH_M = 1000
"""Off the maps, a point this near a station gets that station's forecast."""
_ELEVATION_BAND = np.array([0])


@dataclass(frozen=True, slots=True)
class Place:
    """A map cell or a station."""

    latest: Latest
    lat: float
    lon: float
    elevation: float
    station: str | None = None
    cell: tuple[int, int] | None = None
    """On the latest forecast's grid."""


class Reader:
    """Safe in any number of threads."""

    def __init__(self, store: Store, *, memory_bytes: int, disk_bytes: int, outage_grace: timedelta) -> None:
        self.store, self.memory = store, Cache(memory_bytes)
        self.rasters = Rasters(store, self.memory, Cache(disk_bytes))
        self.catalogue = Catalogue(store, self.memory, outage_grace)

    def timeline(self, latest: Forecast, first: datetime | None = None, last: datetime | None = None) -> Timeline:
        return timeline(self.catalogue, self.memory, latest, first, last)

    def table(self, ref: ObjectRef) -> pd.DataFrame:
        """Return a published table. Callers share it."""

        def load() -> tuple[pd.DataFrame, int]:
            table = from_parquet(self.store.get(ref))
            return table, int(table.memory_usage().sum()) + 10_000

        return self.memory.get(ref.sha256, load)

    def stations(self, forecast: Forecast) -> pd.DataFrame:
        """Return the stations' places and health."""
        ref = forecast.manifest.health
        return self.table(ref) if ref else pd.DataFrame(columns=["station", "lat", "lon", "elevation"], dtype=float)

    def locate(self, lat: float, lon: float, region: str | None = None) -> Place:
        """Return a point's cell, else the station beside it. Of several regions, a real, fresh and fine one wins."""
        regions = [self.catalogue.latest(region)] if region else list(self.catalogue.regions().values())
        if not regions:
            raise NotPublishedError(NOTHING_YET)
        for latest in sorted(regions, key=lambda each: _rank(each, lat, lon)):
            if place := self._mapped(latest, lat, lon) or self._beside(latest, lat, lon):
                return place
        raise InputError(
            f"No forecast covers latitude {lat:g}, longitude {lon:g}: it is on no region's map, and over "
            f"{STATION_REACH_M:,} m from every station. /v1/regions lists what is covered."
        )

    def station(self, latest: Latest, name: str) -> Place:
        sites = self.stations(latest.forecast)
        for site in sites[sites["station"] == name].itertuples():
            return Place(latest, site.lat, site.lon, site.elevation, station=name)
        raise NotPublishedError(f"'{latest.forecast.manifest.region}' has no station '{name}'.")

    def series(self, place: Place, line: Timeline, layer: Layer, statistic: str) -> Floats:
        """Return a value for each step of the layer's axis; NaN where there is none."""
        axis = line.axis(nightly=layer.nightly)
        values = np.full(len(axis.steps), np.nan)
        for stretch in axis.stretches:
            if place.station is None:
                values[stretch.places] = self._on_map(place, stretch, layer, statistic)
            elif place.station in (table := self._by_station(stretch.forecast, layer, statistic)).index:
                values[stretch.places] = table.loc[place.station].to_numpy()[stretch.bands]
        return values

    def at_stations(self, line: Timeline, layer: Layer, statistic: str) -> pd.DataFrame:
        """Return a row for each station, with a column for each step of the layer's axis."""
        axis, names = line.axis(nightly=layer.nightly), self.stations(line.latest)["station"]
        values = np.full((len(names), len(axis.steps)), np.nan)
        for stretch in axis.stretches:
            table = self._by_station(stretch.forecast, layer, statistic).reindex(names)
            values[:, stretch.places] = table.to_numpy()[:, stretch.bands]
        return pd.DataFrame(values, names)

    def _mapped(self, latest: Latest, lat: float, lon: float) -> Place | None:
        ground = latest.forecast.manifest.ground
        if not (ground and _holds(ground, lat, lon) and (cell := self._cell(ground, lat, lon))):
            return None
        (elevation,) = self.rasters.at_cell(ground.relief, *cell, _ELEVATION_BAND).tolist()
        return Place(latest, lat, lon, elevation, cell=cell) if math.isfinite(elevation) else None

    def _beside(self, latest: Latest, lat: float, lon: float) -> Place | None:
        sites = self.stations(latest.forecast)
        here = on_globe_km(np.array([lat]), np.array([lon]))
        metres = 1000 * np.linalg.norm(on_globe_km(sites["lat"].to_numpy(), sites["lon"].to_numpy()) - here, axis=1)
        near = len(metres) and metres.min() <= STATION_REACH_M
        return self.station(latest, sites["station"].iloc[metres.argmin()]) if near else None

    def _cell(self, ground: Ground, lat: float, lon: float) -> tuple[int, int] | None:
        grid = self.rasters.grid(ground.relief)
        row, column = grid.cell_at(lat, lon)
        return (row, column) if 0 <= row < grid.height and 0 <= column < grid.width else None

    def _on_map(self, place: Place, stretch: Stretch, layer: Layer, statistic: str) -> Floats | float:
        ground, ref = stretch.forecast.manifest.ground, stretch.forecast.maps.get((layer.name, statistic))
        if not (ground and ref):
            return np.nan
        latest = place.latest.forecast.manifest.ground
        same_grid = latest and latest.relief.sha256 == ground.relief.sha256
        cell = place.cell if same_grid else self._cell(ground, place.lat, place.lon)
        return self.rasters.at_cell(ref, *cell, stretch.bands) if cell else np.nan

    def _by_station(self, forecast: Forecast, layer: Layer, statistic: str) -> pd.DataFrame:
        def load() -> tuple[pd.DataFrame, int]:
            frost, times = forecast.manifest.frost, pd.DatetimeIndex(forecast.times(nightly=layer.nightly))
            rows = self.table(frost.stations if layer.nightly and frost else forecast.manifest.stations)
            rows = rows[rows["variable"] == (MINIMUM if layer.nightly else layer.name)]
            if layer.name == COLDEST:
                values = (rows["coldest_time"] - rows["night_start"]) / timedelta(hours=1)
            else:
                values = rows.get(statistic if layer.threshold is None else layer.name, np.nan)
            table = rows.assign(found=values).pivot(index="station", columns="valid_time", values="found")
            table = table.reindex(columns=times).astype(float)
            return table, int(table.memory_usage().sum()) + 10_000

        return self.memory.get((forecast.key, layer.name, statistic), load)


def _rank(latest: Latest, lat: float, lon: float) -> tuple[bool, bool, float]:
    manifest = latest.forecast.manifest
    fineness = manifest.ground.resolution if manifest.ground and _holds(manifest.ground, lat, lon) else math.inf
    return manifest.simulated, latest.stale, fineness


def _holds(ground: Ground, lat: float, lon: float) -> bool:
    west, south, east, north = ground.bbox
    return south <= lat <= north and (lon - west) % 360 <= east - west
