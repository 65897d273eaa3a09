"""Published forecasts. A manifest's key sorts by run, issue and revision, so the greatest is the latest."""

from datetime import datetime
from typing import Any

from fieldcast.common.times import stamp
from fieldcast.store.base import Store, day_prefix
from fieldcast_schemas.base import ForecastKey
from fieldcast_schemas.manifest import Manifest

KIND = "manifests"


def key_fields(forecast: ForecastKey) -> dict[str, Any]:
    """Return the fields that name a forecast, to pass on to the next message."""
    return {name: getattr(forecast, name) for name in ForecastKey.model_fields}


def issue_stem(forecast: ForecastKey, kind: str) -> str:
    """Return how the keys of all revisions of an issue start."""
    return f"{day_prefix(forecast.region, kind, forecast.init_time)}/{_issue_id(forecast)}"


def stem(forecast: ForecastKey, kind: str) -> str:
    """Return how the keys of a forecast's objects of a kind start."""
    return f"{day_prefix(forecast.region, kind, forecast.init_time)}/{forecast_id(forecast)}"


def manifest_key(forecast: ForecastKey) -> str:
    """Return where a forecast's manifest is, or will be."""
    return f"{stem(forecast, KIND)}.json"


def forecast_id(forecast: ForecastKey) -> str:
    """Return what names a forecast within its region."""
    return f"{_issue_id(forecast)}-r{forecast.revision:04}"


def forecast_named(region: str, name: str) -> ForecastKey:
    """Return the forecast that has an id, or raise `ValueError`."""
    init_time, issue_time, revision = name.split("-")
    return ForecastKey(
        region=region,
        init_time=datetime.fromisoformat(init_time),
        issue_time=datetime.fromisoformat(issue_time),
        revision=int(revision.removeprefix("r")),
    )


def run_of(key: str) -> datetime:
    """Return the run that an object of a run or of a forecast belongs to."""
    return datetime.fromisoformat(key.rpartition("/")[2].partition("-")[0])


def latest_manifest(store: Store, region: str) -> Manifest | None:
    """Return the forecast of the newest run, whenever it was published."""
    key = latest_key(store, region)
    return store.find(key, Manifest) if key else None


def latest_key(store: Store, region: str) -> str | None:
    """Return where the latest forecast's manifest is."""
    return store.last_key(f"{region}/{KIND}")


def supersedes(other: ForecastKey | None, forecast: ForecastKey) -> bool:
    """Return whether there is another forecast, and it is of a later run, issue or revision."""
    return other is not None and manifest_key(other) > manifest_key(forecast)


def published(store: Store, region: str, first: datetime | None, last: datetime) -> list[ForecastKey]:
    """Return the forecasts of the runs from `first` (None: the beginning) to `last`, oldest first."""
    keys = store.keys_between(region, KIND, first, last)
    forecasts = (forecast_named(region, key.rpartition("/")[2].removesuffix(".json")) for key in keys)
    return [each for each in forecasts if (first or each.init_time) <= each.init_time <= last]


def _issue_id(forecast: ForecastKey) -> str:
    return f"{stamp(forecast.init_time)}-{stamp(forecast.issue_time)}"
