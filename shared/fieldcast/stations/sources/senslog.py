"""A SensLog (version 1) server's units and their sensors."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Self, TypeVar

import numpy as np
import pandas as pd
from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    Field,
    HttpUrl,
    Json,
    SecretStr,
    TypeAdapter,
    ValidationError,
)
from pydantic import model_validator as validator
from pydantic_settings import NoDecode, SettingsConfigDict

from fieldcast.environment import Environment
from fieldcast.errors import FieldcastError, InputError, SourceUnavailableError
from fieldcast.stations.long_table import ColumnRead, ReadAs, as_readings
from fieldcast.stations.settings import SensLogSource
from fieldcast.stations.shapes import OBSERVED
from fieldcast.stations.sources.delivery import Deliveries, Delivery, Request, feed_unit, fingerprint, pieces
from fieldcast.tables.headings import squash
from fieldcast.variables import VARIABLES
from fieldcast.web import UnreachableError, WebError, fetch, is_private_channel

T = TypeVar("T")
TIME_A_REQUEST = timedelta(days=90)
FAILURES_IN_A_ROW = 3
"""After this many units, the fault is the server's."""


def _series_of(name: str) -> tuple[str, str]:
    variable, _, statistic = name.rpartition("_")
    return (variable, statistic) if statistic in ("q10", "q90", "raw") else (name, "value")


def _distinct_series(sensors: dict[str, int]) -> dict[str, int]:
    if unknown := [name for name in sensors if _series_of(name)[0] not in VARIABLES]:
        raise ValueError(f"'{unknown[0]}' is no variable, nor one with _q10, _q90 or _raw")
    if len(set(sensors.values())) < len(sensors):
        raise ValueError("each series needs a sensor of its own")
    return sensors


ForecastSensors = Annotated[Json[dict[str, int]], NoDecode, AfterValidator(_distinct_series)]


class SensLogSettings(Environment):
    """The `FIELDCAST_SENSLOG_*` variables."""

    model_config = SettingsConfigDict(env_prefix="FIELDCAST_SENSLOG_")

    url: HttpUrl
    password: SecretStr | None = None
    forecast_sensors: ForecastSensors = Field("{}", validate_default=True)
    """Those that the sink writes, by series. They are never read as observations."""

    def sensors(self) -> dict[tuple[str, str], int]:
        """Return the forecast sensors by variable and statistic."""
        return {_series_of(name): sensor for name, sensor in self.forecast_sensors.items()}

    @validator(mode="after")
    def _password_is_safe(self) -> Self:
        if self.password and not is_private_channel(str(self.url)):
            raise ValueError("SensLog takes the password in the address, so URL must start with https://")
        return self


class _Login(BaseModel):
    sessionid: str


class _Unit(BaseModel):
    unitId: int


class _Phenomenon(BaseModel):
    phenomenonName: str = ""
    unit: str | None = None


class _Sensor(BaseModel):
    sensorId: int
    sensorName: str | None = None
    phenomenon: _Phenomenon


class _Observation(BaseModel):
    # Offsets come as +02, which is not RFC 3339.
    time: Annotated[AwareDatetime, BeforeValidator(lambda text: re.sub(r"(:\d\d[.\d]*[+-]\d\d)$", r"\1:00", str(text)))]
    value: float | None


_UNITS, _SENSORS = TypeAdapter(list[_Unit]), TypeAdapter(list[_Sensor])
_OBSERVATIONS, _VERDICT = TypeAdapter(list[_Observation]), TypeAdapter(bool)


def _written(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S%z}"


class Session:
    """A series of requests. It logs in where there is a password, and again when a request is refused."""

    def __init__(self, user: str) -> None:
        self.user, self.settings, self.headers = user, SensLogSettings.load(), dict[str, str]()

    def units(self) -> list[str]:
        return [str(unit.unitId) for unit in self._ask(_UNITS, "DataService", "GetUnitsList")]

    def sensors(self, unit: str) -> list[_Sensor]:
        return self._ask(_SENSORS, "SensorService", "GetSensors", unit_id=unit)

    def observations(self, unit: str, sensor: int, first: datetime, last: datetime) -> list[_Observation]:
        """Return a sensor's values within two times, inclusive."""
        # SensLog's bounds are exclusive.
        bounds = {"from": _written(first - timedelta(seconds=1)), "to": _written(last + timedelta(seconds=1))}
        return self._ask(_OBSERVATIONS, "SensorService", "GetObservations", unit_id=unit, sensor_id=sensor, **bounds)

    def insert(self, unit: str, sensor: int, time: datetime, value: float) -> bool:
        """Add a value, and return whether SensLog took it."""
        reading = {"unit_id": unit, "sensor_id": sensor, "date": _written(time), "value": f"{value:.2f}"}
        return self._ask(_VERDICT, "FeederServlet", "InsertObservation", **reading)

    def _ask(self, replies: TypeAdapter[T], path: str, operation: str, **query: Any) -> T:
        query |= {"Operation": operation, "user": self.user}
        if self.headers or not self.settings.password:
            try:
                return self._get(replies, path, query)
            except WebError as error:
                if not self.settings.password or isinstance(error, UnreachableError):
                    raise
        self._log_in(self.settings.password)
        return self._get(replies, path, query)

    def _log_in(self, password: SecretStr) -> None:
        query = {"username": self.user, "password": password.get_secret_value()}
        try:
            session = self._get(TypeAdapter(_Login), "ControllerServlet", query).sessionid
        except WebError as error:
            if error.status in (401, 403):
                raise _RefusedError(
                    f"SensLog refuses the login of '{self.user}'; check `user` and FIELDCAST_SENSLOG_PASSWORD."
                ) from None
            raise
        self.headers = {"Cookie": f"JSESSIONID={session}; sessionid={session}"}

    def _get(self, kind: TypeAdapter[T], path: str, query: dict[str, Any]) -> T:
        reply = fetch(f"{str(self.settings.url).rstrip('/')}/{path}", params=query, headers=self.headers)
        try:
            return kind.validate_json(reply.strip() or b"[]")
        except ValidationError as error:
            raise WebError(f"the reply of {path} is not SensLog's ({error.errors()[0]['msg']})") from None


class _RefusedError(InputError):
    """Asking for another unit will not help."""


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
            if isinstance(error, _RefusedError):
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


def _by_variable(source: SensLogSource, unit: str, sensors: list[_Sensor]) -> Iterator[tuple[str, _Sensor]]:
    def is_named(sensor: _Sensor, name: str) -> bool:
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


def _phenomenon(sensor: _Sensor) -> str:
    return squash(sensor.phenomenon.phenomenonName)


def _readings(
    session: Session, source: SensLogSource, unit: str, variable: str, sensor: _Sensor, span: tuple[datetime, datetime]
) -> ColumnRead:
    scale = feed_unit(source, variable, sensor.phenomenon.unit or "", f"SensLog unit {unit}, sensor {sensor.sensorId}")
    rows = session.observations(unit, sensor.sensorId, *span)
    times = np.array([row.time.timestamp() for row in rows], np.int64).astype("M8[s]")
    values = np.array([row.value for row in rows], float) * scale.scale + scale.offset
    readings = as_readings(source, variable, pd.Categorical(pd.array([unit] * len(rows), "str")), times, values)
    return ColumnRead(readings, ReadAs(variable, "SensLog", sensor.phenomenon.phenomenonName, scale.name))
