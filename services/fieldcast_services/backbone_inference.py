"""backbone-inference: forecasts the stations that have observations."""

import pandas as pd

from fieldcast.issuing.manifests import key_fields, stem
from fieldcast.issuing.pins import Pins
from fieldcast.models.station_table import estimates_table
from fieldcast.models.versions import pinned_model
from fieldcast.store.base import Store
from fieldcast.store.parquet import to_parquet
from fieldcast.verify.live import KIND, MARK
from fieldcast_schemas.base import Message
from fieldcast_schemas.messages import FeaturesReady, StationForecastsReady
from fieldcast_services.context import Context


def handle(message: FeaturesReady, context: Context) -> list[Message]:
    """Forecast, or announce again what an earlier delivery stored."""
    store, key = context.store, f"{stem(message, KIND)}.json"
    return [store.find(key, StationForecastsReady) or store.record(key, _forecast(message, store))]


def _forecast(message: FeaturesReady, store: Store) -> StationForecastsReady:
    pins = Pins.load(store, message.inputs)
    panels = pins.panels_with_windows(store)
    ids = pins.station_sites(store).index
    table = pd.concat(estimates_table(ids, panel, pinned_model(store, pins, name)) for name, panel in panels.items())
    stations = store.put(f"{stem(message, KIND)}{MARK}", ".parquet", to_parquet(table))
    return StationForecastsReady(**key_fields(message), inputs=message.inputs, stations=stations)
