"""senslog-sink: writes station forecasts to SensLog, as readings of sensors that stand for them."""

from datetime import timedelta
from typing import Annotated

import pandas as pd
from pydantic import Field

from fieldcast.common.web import NotFoundError, WebError
from fieldcast.errors import InputError, SinkUnavailableError
from fieldcast.issuing.manifests import latest_manifest, supersedes
from fieldcast.sections import Duration
from fieldcast.stations.senslog import ForecastSensors, SensLogSettings, Session
from fieldcast.store.parquet import from_parquet
from fieldcast_schemas.base import Message
from fieldcast_schemas.messages import ForecastPublished
from fieldcast_services.context import Context
from fieldcast_services.runtime.logs import log

MOST_NAMED = 5


class Settings(SensLogSettings):
    """What the sink needs beyond the source's variables."""

    user: str
    forecast_sensors: Annotated[ForecastSensors, Field(min_length=1)]
    horizon: Annotated[Duration, Field(gt=timedelta(0))] = timedelta(hours=24)


def handle(forecast: ForecastPublished, context: Context) -> list[Message]:
    """Add the hours up to the horizon that SensLog lacks. It cannot replace a value, so each is written once."""
    settings, now = Settings.load(), context.now()
    if cause := _reason_to_skip(forecast, context):
        log.info("skipped", id=forecast.id, cause=cause)
        return []
    table = from_parquet(context.store.get(forecast.stations))
    table = table[(table["valid_time"] > now) & (table["valid_time"] <= forecast.issue_time + settings.horizon)]
    try:
        session, faults = Session(settings.user), list[str]()
        for unit, rows in table[table["station"].isin(session.units())].groupby("station"):
            faults += _write_unit(session, settings, unit, rows)
    except NotFoundError as error:
        raise InputError(f"SensLog: {error}; check FIELDCAST_SENSLOG_URL.") from None
    except WebError as error:
        hint = " It also answers so for an unknown FIELDCAST_SENSLOG_USER." if error.status == 500 else ""
        raise SinkUnavailableError(f"SensLog: {error}.{hint}") from None
    if faults:
        raise InputError(f"SensLog did not take {len(faults)} series: {'; '.join(faults[:MOST_NAMED])}.")
    return []


def _reason_to_skip(forecast: ForecastPublished, context: Context) -> str | None:
    if forecast.simulated:
        return "Simulated forecasts stay out of SensLog, which cannot mark them."
    if forecast.expires_at <= context.now():
        return "The forecast has expired."
    latest = latest_manifest(context.store, forecast.region)
    return "A later forecast is published." if supersedes(latest, forecast) else None


def _write_unit(session: Session, settings: Settings, unit: str, rows: pd.DataFrame) -> list[str]:
    """Return what went wrong. One unit's fault holds up no other."""
    present, faults = {sensor.sensorId for sensor in session.sensors(unit)}, []
    for (variable, statistic), sensor in settings.sensors().items():
        series = rows[rows["variable"] == variable].set_index("valid_time")[statistic].dropna()
        if series.empty:
            continue
        if sensor not in present:
            faults.append(f"unit {unit} has no sensor {sensor}, so add it there")
            continue
        written = [each.time for each in session.observations(unit, sensor, series.index.min(), series.index.max())]
        new = series[[time not in written for time in series.index]]
        if refused := sum(not session.insert(unit, sensor, time, value) for time, value in new.items()):
            faults.append(f"unit {unit} refused {refused} values of sensor {sensor}")
    return faults
