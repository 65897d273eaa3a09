"""Regions, their forecasts and their layers."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query

from fieldcast.errors import InputError
from fieldcast.issuing.manifests import forecast_id, published
from fieldcast.serving.catalogue import Latest
from fieldcast.serving.forecast import MINIMUM, Forecast, Layer
from fieldcast.serving.legend import legend, value_range
from fieldcast.serving.reader import Reader
from fieldcast.serving.timeline import LONGEST_SPAN, Timeline
from fieldcast_services.api import models
from fieldcast_services.api.downloads import file_names
from fieldcast_services.api.shared import OfRegion, OfRun, Reading

router = APIRouter(prefix="/v1/regions", tags=["Regions"])
Day = Annotated[date | None, Query(ge=date(1901, 1, 1), le=date(2199, 1, 1))]
LISTED = timedelta(days=7)


@router.get("")
def regions(reader: Reading) -> list[models.Region]:
    """Every region that has a forecast."""
    return [_region(latest) for latest in reader.catalogue.regions().values()]


@router.get("/{region}")
def region(latest: OfRegion) -> models.Region:
    """A region and its latest forecast."""
    return _region(latest)


@router.get("/{region}/runs")
def runs(reader: Reading, latest: OfRegion, start_date: Day = None, end_date: Day = None) -> list[models.Run]:
    """The forecasts of the runs on some UTC days, the latest first. The default is the week to the latest run."""
    manifest = latest.forecast.manifest
    end_date = end_date or (start_date + LISTED if start_date else manifest.init_time.date())
    start_date = start_date or end_date - LISTED
    if not timedelta(0) <= end_date - start_date <= LONGEST_SPAN:
        raise InputError(f"end_date must not be before start_date, and within {LONGEST_SPAN.days} days of it.")
    span = datetime.combine(start_date, time.min, UTC), datetime.combine(end_date, time.max, UTC)
    keys = reversed(published(reader.store, manifest.region, *span))
    return [models.Run(id=forecast_id(key), **key.model_dump(exclude={"region"})) for key in keys]


@router.get("/{region}/runs/{run}")
def run(forecast: OfRun) -> models.RunDetail:
    """One forecast: what it was made from, what it lacked, and its files."""
    return _run(forecast)


@router.get("/{region}/layers/{layer}")
def layer(reader: Reading, latest: OfRegion, layer: str) -> models.LayerDetail:
    """All that a map of a layer needs: its legend, its times with the forecast that covers each, and the stations."""
    found, line = latest.forecast.layer(layer), reader.timeline(latest.forecast)
    low, high = value_range(reader, latest.forecast, found)
    tables = {name: reader.at_stations(line, found, name) for name in ("value", "raw") if name in found.statistics}
    if found.threshold is not None:
        minima = reader.at_stations(line, latest.forecast.layer(MINIMUM), "raw")
        tables["raw"] = (minima < found.threshold).astype(float).mask(minima.isna())
    stations = {
        name: dict(zip(table.index, table.to_numpy().round(models.DECIMALS).tolist(), strict=True))
        for name, table in tables.items()
    }
    steps = _steps(reader, line, found, tables["value"].max().tolist())
    return models.LayerDetail(
        **_summary(found), low=low, high=high, legend=legend(found, low, high), steps=steps, stations=stations
    )


def _steps(reader: Reader, line: Timeline, layer: Layer, highest_at_stations: list[float]) -> list[models.Step]:
    steps = []
    for (at, forecast, band), highest in zip(line.axis(nightly=layer.nightly).steps, highest_at_stations, strict=True):
        frost, ref = forecast.manifest.frost, forecast.maps.get((layer.name, "value"))
        if layer.threshold is not None and ref:
            highest = np.fmax(highest, reader.rasters.highest(ref, band))
        night = frost.nights[band] if layer.nightly and frost else None
        chance = None if layer.threshold is None else round(float(highest), models.DECIMALS)
        steps.append(models.Step(time=at, night=night, run=forecast.id, band=band + 1, highest=chance))
    return steps


def _region(latest: Latest) -> models.Region:
    manifest = latest.forecast.manifest
    ground = manifest.ground
    return models.Region(
        name=manifest.region,
        timezone=manifest.timezone,
        bbox=ground and ground.bbox,
        resolution=ground and ground.resolution,
        credit=ground and ground.credit,
        stale=latest.stale,
        expired=manifest.expires_at < datetime.now(UTC),
        layers=[models.LayerSummary(**_summary(layer)) for layer in latest.forecast.layers.values()],
        latest=_run(latest.forecast),
    )


def _run(forecast: Forecast) -> models.RunDetail:
    return models.RunDetail(**dict(forecast.manifest), id=forecast.id, files=file_names(forecast))


def _summary(layer: Layer) -> dict[str, Any]:
    return {name: value for name, value in vars(layer).items() if name != "variable"} | {"unit": layer.variable.unit}
