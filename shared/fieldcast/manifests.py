"""Published forecasts. A manifest's key sorts by run, issue and revision, so the greatest is the latest."""

from datetime import datetime
from typing import Any

from fieldcast.store.base import Store, day_prefix
from fieldcast.times import stamp
from fieldcast_schemas.base import ForecastKey
from fieldcast_schemas.manifest import Manifest

KIND = "manifests"


def key_fields(forecast: ForecastKey) -> dict[str, Any]:
    """Return the fields that name a forecast, to pass on to the next message."""
    return {name: getattr(forecast, name) for name in ForecastKey.model_fields}


def issue_stem(forecast: ForecastKey, kind: str) -> str:
    """Return how the keys of all revisions of an issue start."""
    folder = day_prefix(forecast.region, kind, forecast.init_time)
    return f"{folder}/{stamp(forecast.init_time)}-{stamp(forecast.issue_time)}"


def stem(forecast: ForecastKey, kind: str) -> str:
    """Return how the keys of a forecast's objects of a kind start."""
    return f"{issue_stem(forecast, kind)}-r{forecast.revision:04}"


def manifest_key(forecast: ForecastKey) -> str:
    """Return where a forecast's manifest is, or will be."""
    return f"{stem(forecast, KIND)}.json"


def latest_manifest(store: Store, region: str) -> Manifest | None:
    """Return the forecast of the newest run, whenever it was published."""
    key = store.last_key(f"{region}/{KIND}")
    return store.find(key, Manifest) if key else None


def published(store: Store, region: str, first: datetime | None, last: datetime) -> list[ForecastKey]:
    """Return the forecasts of the runs from `first` (None: the beginning) to `last`, oldest first."""
    names = (key.rpartition("/")[2].removesuffix(".json") for key in store.keys_between(region, KIND, first, last))
    forecasts = (
        ForecastKey(
            region=region,
            init_time=datetime.fromisoformat(init_time),
            issue_time=datetime.fromisoformat(issue_time),
            revision=int(revision.removeprefix("r")),
        )
        for init_time, issue_time, revision in (name.split("-") for name in names)
    )
    return [each for each in forecasts if (first or each.init_time) <= each.init_time <= last]
