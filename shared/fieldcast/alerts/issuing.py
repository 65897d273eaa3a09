"""A forecast's alerts, as the difference from the latest one before it."""

from datetime import datetime

import pandas as pd

from fieldcast.alerts.candidates import frost_states, model_error_states
from fieldcast.alerts.changes import next_alerts
from fieldcast.issuing.manifests import latest_manifest, stem, supersedes
from fieldcast.issuing.pins import Pins
from fieldcast.store.base import Store
from fieldcast.store.parquet import from_parquet
from fieldcast_schemas.alerts import AlertLog
from fieldcast_schemas.base import ObjectRef
from fieldcast_schemas.manifest import Manifest
from fieldcast_schemas.messages import GridsReady

KIND = "alerts"


def store_alerts(store: Store, pins: Pins, forecast: GridsReady, now: datetime) -> ObjectRef | None:
    """Store a forecast's `AlertLog`. One that is expired or already superseded has none."""
    latest, region = latest_manifest(store, forecast.region), pins.region
    if pins.run.valid_times[-1] <= now or supersedes(latest, forecast):
        return None
    places = pins.station_sites(store)[["lat", "lon"]]

    def located(ref: ObjectRef) -> pd.DataFrame:
        return from_parquet(store.get(ref)).join(places, on="station")

    states = list(model_error_states(region, located(forecast.stations), max(now, forecast.issue_time)))
    if frost := forecast.frost:
        states += frost_states(region, located(frost.stations), "station")
        states += frost_states(region, from_parquet(store.get(frost.fields)), "field") if frost.fields else []
    log = next_alerts(region.alerts, forecast, alert_log(store, latest).standing, states, now)
    return store.put(stem(forecast, KIND), ".json", log.model_dump_json().encode())


def alert_log(store: Store, manifest: Manifest | None) -> AlertLog:
    """Return a published forecast's alerts."""
    if manifest is None or manifest.alerts is None:
        return AlertLog(standing=[], sent=[])
    return AlertLog.model_validate_json(store.get(manifest.alerts))
