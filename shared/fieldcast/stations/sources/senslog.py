"""Readings from a SensLog user's units."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from fieldcast.common.web import WebError
from fieldcast.errors import FieldcastError, InputError, SourceUnavailableError
from fieldcast.stations.long_table import ColumnRead, ReadAs, as_readings
from fieldcast.stations.senslog import LoginRefusedError, Sensor, Session
from fieldcast.stations.settings import SensLogSource
from fieldcast.stations.shapes import OBSERVED
from fieldcast.stations.sources.delivery import Deliveries, Delivery, Request, feed_unit, fingerprint, pieces
from fieldcast.tables.headings import squash

TIME_A_REQUEST = timedelta(days=90)
FAILURES_IN_A_ROW = 3
"""After this many units, the fault is the server's."""


def from_senslog(source: SensLogSource, request: Request) -> Deliveries:
    """Yield the readings of each listed unit since its cursor."""
    session, failures = Session(source.user), 0
    try:
        units = session.units()
    except WebError as error:
        raise _unavailable(error, f"the units of '{source.user}'") from None
    if not (listed := [unit for unit in units if unit in request.listed]):
        raise InputError(f"No SensLog unit of '{source.user}' is in the station list; add some of {units[:10]}.")
    for unit in listed:
        try:
            yield _deliver(session, source, request, unit)
            failures = 0
        except WebError as error:
            yield _unavailable(error, f"unit {unit}")
            if (failures := failures + 1) == FAILURES_IN_A_ROW:
                return
        except InputError as error:
            if isinstance(error, LoginRefusedError):
                raise
            yield error


def _unavailable(error: WebError, what: str) -> FieldcastError:
    hint = " It also answers so for an unknown `user`." if error.status == 500 else ""
    return SourceUnavailableError(f"SensLog did not deliver {what}: {error}.{hint} The next poll asks again.")


def _deliver(session: Session, source: SensLogSource, request: Request, unit: str) -> Delivery:
    key, settings = f"senslog/{source.user}/{unit}", fingerprint(source)
    first, last = request.span(cursor := request.cursors.get(key), settings)
    forecasts = session.settings.forecast_sensors.values()
    sensors = [sensor for sensor in session.sensors(unit) if sensor.sensorId not in forecasts]
    columns = [
        _readings(session, source, unit, variable, sensor, piece)
        for variable, sensor in _by_variable(source, unit, sensors)
        for piece in pieces(first, last, TIME_A_REQUEST)
    ]
    # A unit that was out of reach uploads its backlog later, so its cursor waits at its last reading.
    reached = max((rows["time"].max().to_pydatetime() for rows, _ in columns if len(rows)), default=first)
    return Delivery.of(f"senslog/{source.user}", columns, {key: request.advanced(cursor, settings, first, reached)})


def _by_variable(source: SensLogSource, unit: str, sensors: list[Sensor]) -> Iterator[tuple[str, Sensor]]:
    def is_named(sensor: Sensor, name: str) -> bool:
        return squash(name) in map(squash, (str(sensor.sensorId), sensor.sensorName or "", _phenomenon(sensor)))

    free = [sensor for sensor in sensors if not any(is_named(sensor, name) for name in source.columns.values())]
    for name, variable in OBSERVED.items():
        if name in source.columns:
            found = [sensor for sensor in sensors if is_named(sensor, source.columns[name])]
        else:
            found = [sensor for sensor in free if _phenomenon(sensor) in map(squash, (name, *variable.aliases))]
        if len(found) > 1:
            raise InputError(
                f"SensLog unit {unit}: sensors {found[0].sensorId} and {found[1].sensorId} could both be {name}. "
                f'Choose with columns = {{ {name} = "{found[0].sensorId}" }}.'
            )
        yield from ((name, sensor) for sensor in found)


def _phenomenon(sensor: Sensor) -> str:
    return squash(sensor.phenomenon.phenomenonName)


def _readings(
    session: Session, source: SensLogSource, unit: str, variable: str, sensor: Sensor, span: tuple[datetime, datetime]
) -> ColumnRead:
    scale = feed_unit(source, variable, sensor.phenomenon.unit or "", f"SensLog unit {unit}, sensor {sensor.sensorId}")
    rows = session.observations(unit, sensor.sensorId, *span)
    times = np.array([row.time.timestamp() for row in rows], np.int64).astype("M8[s]")
    values = np.array([row.value for row in rows], float) * scale.scale + scale.offset
    readings = as_readings(source, variable, pd.Categorical(pd.array([unit] * len(rows), "str")), times, values)
    return ColumnRead(readings, ReadAs(variable, "SensLog", sensor.phenomenon.phenomenonName, scale.name))
