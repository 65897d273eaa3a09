"""Points, stations, fields, alerts and live scores, as they stand now."""

from datetime import UTC, datetime

import pandas as pd
from fastapi import APIRouter

from fieldcast.serving.reader import Place, Reader
from fieldcast_schemas.alerts import Alert, AlertLog
from fieldcast_services.api import models
from fieldcast_services.api.shared import Latitude, Longitude, OfRegion, Reading

router = APIRouter(prefix="/v1/regions/{region}", tags=["Places"])
AVERAGED = ["mae", "raw_mae", "bias", "coverage"]


@router.get("/point")
def point(reader: Reading, region: str, latitude: Latitude, longitude: Longitude) -> models.Point:
    """Every layer and statistic at a point, from the latest run on."""
    return _point(reader, reader.locate(latitude, longitude, region))


@router.get("/stations")
def stations(reader: Reading, latest: OfRegion) -> list[models.Station]:
    """Where the stations are, and how they were doing at the issue time."""
    return models.records(reader.stations(latest.forecast))


@router.get("/stations/{station:path}")
def station(reader: Reading, latest: OfRegion, station: str) -> models.Point:
    """A station's own forecast, and its recent observations."""
    return _point(reader, reader.station(latest, station))


@router.get("/fields")
def fields(reader: Reading, latest: OfRegion) -> list[models.FieldNight]:
    """Each field's nights, by night and then by risk. The outlines are the forecast's file `fields.geojson`."""
    rows = []
    for end, forecast, _ in reader.timeline(latest.forecast).nights.steps:
        if (frost := forecast.manifest.frost) and frost.fields:
            table, order = reader.table(frost.fields), dict.fromkeys(frost.thresholds, False) | {"value": True}
            night = table[table["valid_time"] == end].sort_values(list(order), ascending=list(order.values()))
            rows += models.records(night)
    return rows


@router.get("/alerts")
def alerts(reader: Reading, latest: OfRegion) -> list[Alert]:
    """The alerts that are active now."""
    if (ref := latest.forecast.manifest.alerts) is None:
        return []
    log = reader.memory.get(ref.sha256, lambda: (AlertLog.model_validate_json(reader.store.get(ref)), 8 * ref.size))
    return [alert for alert in log.standing if alert.end > datetime.now(UTC)]


@router.get("/scores")
def scores(reader: Reading, latest: OfRegion) -> models.Scores:
    """How good the forecasts were lately, beside the weather model as given."""
    manifest = latest.forecast.manifest
    by_lead, by_station = (
        models.records(_totals(reader.table(manifest.scores), key)) if manifest.scores else []
        for key in ("lead_hours", "station")
    )
    return models.Scores(skill=manifest.skill, by_lead=by_lead, by_station=by_station)


def _totals(table: pd.DataFrame, key: str) -> pd.DataFrame:
    weighted = table[AVERAGED].mul(table["count"], axis=0).assign(count=table["count"])
    sums = weighted.groupby([table["variable"], table[key]]).sum()
    return sums[AVERAGED].div(sums["count"], axis=0).assign(count=sums["count"]).reset_index()


def _point(reader: Reader, place: Place) -> models.Point:
    latest = place.latest.forecast
    line, observed = reader.timeline(latest), place.station is not None and latest.manifest.observations
    layers = {
        name: {
            each: reader.series(place, line, layer, each).round(models.DECIMALS).tolist() for each in layer.statistics
        }
        for name, layer in latest.layers.items()
    }
    table = reader.table(observed) if observed else None
    return models.Point(
        latitude=place.lat,
        longitude=place.lon,
        elevation=round(place.elevation, 1),
        fieldcast=models.origin(place, line),
        times=line.hours.times,
        nights=line.nights.nights(),
        layers=layers,
        observations=[] if table is None else models.records(table[table["station"] == place.station]),
    )
