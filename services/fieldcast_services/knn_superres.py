"""knn-superres: carries the stations' correction to the map, and to the stations without observations."""

from fieldcast.issuing.manifests import key_fields, stem
from fieldcast.issuing.pins import Pins
from fieldcast.models.station_table import in_order
from fieldcast.products.grids import KIND, Products
from fieldcast.store.base import Store
from fieldcast.store.parquet import from_parquet
from fieldcast_schemas.base import Message
from fieldcast_schemas.messages import GridsReady, StationForecastsReady
from fieldcast_services.context import Context


def handle(message: StationForecastsReady, context: Context) -> list[Message]:
    """Make the maps, or announce again what an earlier delivery stored."""
    store, key = context.store, f"{stem(message, KIND)}.json"
    return [store.find(key, GridsReady) or store.record(key, _spread(message, store))]


def _spread(message: StationForecastsReady, store: Store) -> GridsReady:
    pins, forecasts = Pins.load(store, message.inputs), from_parquet(store.get(message.stations))
    products = Products(store, message, pins)
    tables, maps, frosts = zip(*(products.of(name, forecasts) for name in pins.region.targets), strict=True)
    return GridsReady(
        **key_fields(message),
        inputs=message.inputs,
        stations=products.put_table(in_order(list(tables)), "all"),
        maps=[file for files in maps for file in files],
        frost=next(filter(None, frosts), None),
    )
