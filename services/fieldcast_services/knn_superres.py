"""knn-superres: carries the stations' correction to the map, and to the stations without observations."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from fieldcast.arrays import Floats
from fieldcast.manifests import key_fields, stem
from fieldcast.models.station_table import estimate_from, in_order, station_table
from fieldcast.models.versions import pinned_model
from fieldcast.pins import Pins
from fieldcast.products.geotiff import to_geotiff
from fieldcast.store.base import Store
from fieldcast.store.parquet import from_parquet, to_parquet
from fieldcast.superres.backdrop import backdrop
from fieldcast.superres.maps import forecast_maps
from fieldcast.terrain.grid import Grid
from fieldcast.terrain.ground import load_terrain
from fieldcast.times import iso
from fieldcast.variables import VARIABLES
from fieldcast_schemas.base import ForecastKey, Message
from fieldcast_schemas.manifest import MapFile, Statistic
from fieldcast_schemas.messages import GridsReady, StationForecastsReady
from fieldcast_services.context import Context

KIND = "maps"
WRITERS = 2


def handle(message: StationForecastsReady, context: Context) -> list[Message]:
    """Make the maps, or announce again what an earlier delivery stored."""
    store, key = context.store, f"{stem(message, KIND)}.json"
    return [store.find(key, GridsReady) or store.record(key, _spread(message, store))]


def _spread(message: StationForecastsReady, store: Store) -> GridsReady:
    pins, forecasts = Pins.load(store, message.inputs), from_parquet(store.get(message.stations))
    sites, tables, files = pins.station_sites(store), [], []
    for name in pins.region.targets:
        model, panel = pinned_model(store, pins, name), pins.panel(store, name)
        observed = estimate_from(forecasts, name, panel)
        tables.append(station_table(model, sites.index, panel, observed))
        if pins.terrain:
            terrain, fields = load_terrain(store, pins.terrain), backdrop(pins.region, store, pins.run, sites, name)
            maps = forecast_maps(model, panel, observed, terrain, fields)
            files += _write(store, message, pins, terrain.grid, name, maps)
            del maps  # Before the next target's are made.
    stations = store.put(stem(message, "stations"), ".parquet", to_parquet(in_order(tables)))
    return GridsReady(**key_fields(message), inputs=message.inputs, stations=stations, maps=files)


def _write(
    store: Store, forecast: ForecastKey, pins: Pins, grid: Grid, variable: str, maps: Mapping[Statistic, Floats]
) -> list[MapFile]:
    times = {"init_time": iso(forecast.init_time), "issue_time": iso(forecast.issue_time)}
    tags = {"region": forecast.region, "variable": variable, "simulated": pins.region.simulated, **times}

    def write(statistic: Statistic) -> MapFile:
        unit, about = VARIABLES[variable].unit, tags | {"statistic": statistic}
        data = to_geotiff(maps[statistic], grid, pins.run.valid_times, unit, about)
        file = store.put(f"{stem(forecast, KIND)}-{variable}-{statistic}", ".tif", data)
        return MapFile(variable=variable, statistic=statistic, file=file)

    with ThreadPoolExecutor(WRITERS) as pool:
        return list(pool.map(write, maps))
