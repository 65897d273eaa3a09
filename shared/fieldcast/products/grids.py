"""One target's products: its station table, its maps and, for temperature, the nights."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pandas as pd

from fieldcast.common.arrays import Floats
from fieldcast.common.blas import single_threaded
from fieldcast.common.seconds import to_times
from fieldcast.common.times import iso
from fieldcast.features.panel import Panel
from fieldcast.frost.field_table import field_table
from fieldcast.frost.fields import Fields
from fieldcast.frost.nights import Nights
from fieldcast.frost.outlook import COLDEST, Outlook
from fieldcast.issuing.manifests import stem
from fieldcast.issuing.pins import Pins
from fieldcast.models.intervals import Estimate
from fieldcast.models.station_table import at_all_stations, estimate_from, in_order, station_table
from fieldcast.models.target import NIGHT, TargetModel, variable_of
from fieldcast.models.versions import pinned_model
from fieldcast.products.geotiff import to_geotiff
from fieldcast.store.base import Store
from fieldcast.store.parquet import to_parquet
from fieldcast.superres.backdrop import backdrop
from fieldcast.superres.maps import Layer, forecast_maps
from fieldcast.terrain.grid import Grid
from fieldcast.terrain.ground import Terrain, load_terrain
from fieldcast_schemas.base import ForecastKey, ObjectRef
from fieldcast_schemas.manifest import Frost, MapFile, Night

KIND = "maps"
STATISTICS = ("value", "q10", "q90", "raw")
WRITERS = 2


@dataclass(frozen=True)
class Products:
    """Makes and stores the products of one forecast."""

    store: Store
    forecast: ForecastKey
    pins: Pins

    @single_threaded()
    def of(self, target: str, forecasts: pd.DataFrame) -> tuple[pd.DataFrame, list[MapFile], Frost | None]:
        """Return a target's station table, its stored maps and its nights, from backbone-inference's forecasts."""
        store, pins, stations = self.store, self.pins, self.pins.station_sites(self.store).index
        model, panel = pinned_model(store, pins, target), pins.panel(store, target)
        observed = estimate_from(forecasts, target, panel)
        everywhere = at_all_stations(model, panel, observed)
        table = station_table(target, stations, panel, observed, everywhere)
        nights = Nights.of(pins.region, panel.moments) if target == "temperature" else None
        outlook = Outlook(pins.region, nights, pinned_model(store, pins, NIGHT.name), panel) if nights else None
        terrain = load_terrain(store, pins.terrain) if pins.terrain else None
        maps = self._maps(model, panel, observed, outlook, terrain) if terrain else {}
        hourly = {layer: maps.pop(layer) for layer in list(maps) if layer[0] == target}
        files = self._write(hourly, terrain.grid, to_times(panel.moments.valid_time)) if terrain else []
        frost = self._frost(outlook, outlook.table(stations, everywhere.value), maps, terrain) if outlook else None
        return table, files, frost

    def put_table(self, table: pd.DataFrame, name: str) -> ObjectRef:
        """Store a table where it outlives the maps."""
        return self.store.put(f"{stem(self.forecast, 'stations')}-{name}", ".parquet", to_parquet(table))

    def _maps(
        self, model: TargetModel, panel: Panel, observed: Estimate, outlook: Outlook | None, terrain: Terrain
    ) -> dict[Layer, Floats]:
        pins, target, correct = self.pins, model.variable.name, model.corrector(panel, observed)

        def layers(places: Panel) -> dict[Layer, Floats]:
            hourly = vars(correct(places)) | {"raw": places["raw"]}
            found = {(target, name): hourly[name] for name in STATISTICS}
            if outlook:
                night = outlook.at(places, hourly["value"])
                found |= {(NIGHT.name, name): night[name] for name in STATISTICS}
                found |= {(name, "value"): night[name] for name in (COLDEST, *pins.region.frost.probability_names())}
            return found

        fields = backdrop(pins.region, self.store, pins.run, pins.station_sites(self.store), target)
        return forecast_maps(model.variable, panel.moments, terrain, fields, layers)

    def _frost(
        self, outlook: Outlook, table: pd.DataFrame, maps: dict[Layer, Floats], terrain: Terrain | None
    ) -> Frost:
        starts, ends, fields = to_times(outlook.nights.start), to_times(outlook.nights.end), None
        if self.pins.fields and terrain:
            by_name = {statistic if name == NIGHT.name else name: each for (name, statistic), each in maps.items()}
            outlines = Fields.model_validate_json(self.store.get(self.pins.fields))
            fields = self.put_table(field_table(outlines, terrain.grid, outlook, by_name), "fields")
        return Frost(
            nights=[
                Night(start=a, end=b, whole=whole) for a, b, whole in zip(starts, ends, outlook.whole(), strict=True)
            ],
            thresholds=self.pins.region.frost.probability_names(),
            stations=self.put_table(in_order([table]), "nights"),
            fields=fields,
            outlines=self.pins.fields,
            maps=self._write(maps, terrain.grid, ends) if terrain else [],
        )

    def _write(self, maps: Mapping[Layer, Floats], grid: Grid, times: pd.DatetimeIndex) -> list[MapFile]:
        forecast, region = self.forecast, self.pins.region
        tags = {"region": region.name, "simulated": region.simulated}
        tags |= {"init_time": iso(forecast.init_time), "issue_time": iso(forecast.issue_time)}
        units = dict.fromkeys(region.frost.probability_names(), "1") | {COLDEST: "h"}

        def write(layer: Layer) -> MapFile:
            name, statistic = layer
            about = {"variable": name, "statistic": statistic}
            data = to_geotiff(maps[layer], grid, list(times), units.get(name) or variable_of(name).unit, tags | about)
            return MapFile(**about, file=self.store.put(f"{stem(forecast, KIND)}-{name}-{statistic}", ".tif", data))

        with ThreadPoolExecutor(WRITERS) as pool:
            return list(pool.map(write, maps))
