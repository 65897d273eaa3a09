"""A client of SensLog (version 1), for the source of readings and for the sink."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Self, TypeVar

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

from fieldcast.common.environment import Environment
from fieldcast.common.web import UnreachableError, WebError, fetch, is_private_channel
from fieldcast.errors import InputError
from fieldcast.variables import VARIABLES

T = TypeVar("T")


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


class Sensor(BaseModel):
    sensorId: int
    sensorName: str | None = None
    phenomenon: _Phenomenon


class Observation(BaseModel):
    # Offsets come as +02, which is not RFC 3339.
    time: Annotated[AwareDatetime, BeforeValidator(lambda text: re.sub(r"(:\d\d[.\d]*[+-]\d\d)$", r"\1:00", str(text)))]
    value: float | None


_UNITS, _SENSORS = TypeAdapter(list[_Unit]), TypeAdapter(list[Sensor])
_OBSERVATIONS, _VERDICT = TypeAdapter(list[Observation]), TypeAdapter(bool)


def _written(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S%z}"


class Session:
    """A series of requests. It logs in where there is a password, and again when a request is refused."""

    def __init__(self, user: str) -> None:
        self.user, self.settings, self.headers = user, SensLogSettings.load(), dict[str, str]()

    def units(self) -> list[str]:
        return [str(unit.unitId) for unit in self._ask(_UNITS, "DataService", "GetUnitsList")]

    def sensors(self, unit: str) -> list[Sensor]:
        return self._ask(_SENSORS, "SensorService", "GetSensors", unit_id=unit)

    def observations(self, unit: str, sensor: int, first: datetime, last: datetime) -> list[Observation]:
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
                raise LoginRefusedError(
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


class LoginRefusedError(InputError):
    """The user or the password is wrong, so no other request will succeed."""
