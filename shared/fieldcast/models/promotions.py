"""Which model version serves a region from when, as append-only records, and when training is due."""

from datetime import datetime, timedelta

from fieldcast.common.fingerprints import fingerprint
from fieldcast.common.times import stamp
from fieldcast.features.history import WINDOW
from fieldcast.models.cards import TRAINING_SPAN
from fieldcast.nwp import stored
from fieldcast.region import Region
from fieldcast.stations import ledger
from fieldcast.store.base import Store
from fieldcast_schemas.base import Record, UtcTime

SETTLING = timedelta(days=2)
"""Newer inputs than this still arrive late in the normal course of things."""


class Promotion(Record):
    """The outcome of a training, or a user's choice."""

    since: UtcTime
    """It holds for forecasts issued from this time."""
    version: str | None
    """None while history is too short to train on."""
    reason: str
    next_training: UtcTime
    history_digest: str
    """Of the inputs before `since`. When they are mended or backfilled, it no longer matches and training is due."""


def lineage(region: Region) -> str:
    """Return a digest of the settings that a model is made for."""
    forecast = region.forecast.model_dump_json(include={"source", "latency", "sampling", "predictors"})
    model = region.model.model_dump_json(exclude_defaults=True)
    cover = [path.name for path in region.grid.land_cover] if region.grid else []
    night = region.timezone, *map(str, region.frost.night)
    return fingerprint(sorted(region.targets), model, forecast, cover, night)


def standing_promotion(region: Region, store: Store, time: datetime | None = None) -> Promotion | None:
    """Return the promotion that holds at a time, or the last of all."""
    folder = _folder(region)
    keys = [key for key in store.keys(folder) if time is None or key < f"{folder}/{stamp(time)}."]
    return store.find(keys[-1], Promotion) if keys else None


def promote(
    region: Region, store: Store, version: str | None, *, since: datetime, next_training: datetime, reason: str
) -> Promotion:
    """Append a promotion. Of those with the same `since`, the last one holds."""
    digest = _history_digest(region, store, since)
    promotion = Promotion(
        since=since, version=version, reason=reason, next_training=next_training, history_digest=digest
    )
    key = f"{_folder(region)}/{stamp(since)}-{len(store.keys(_folder(region))):06}"
    store.put(key, ".json", promotion.model_dump_json().encode())
    return promotion


def training_is_due(region: Region, store: Store, time: datetime) -> bool:
    """Return whether the run that starts at a time should get a newer model."""
    if not region.observations:
        return False
    standing = standing_promotion(region, store, time)
    return (
        standing is None
        or time >= standing.next_training
        or standing.history_digest != _history_digest(region, store, standing.since)
    )


def _folder(region: Region) -> str:
    return f"{region.name}/models/promotions/{lineage(region)}"


def _history_digest(region: Region, store: Store, time: datetime) -> str:
    """Every live run asks for this, so of the older history it lists only the months, and only where training reads."""
    keys = []
    for kind in (stored.KIND, ledger.KIND):
        folder, last = f"{region.name}/{kind}", time - SETTLING
        years = [year for year in store.children(folder) if year >= f"{folder}/{time - TRAINING_SPAN:%Y}"]
        months = [month for year in years for month in store.children(year)]
        keys += [month for month in months if month < f"{folder}/{last:%Y/%m}"]
        keys += store.keys_between(region.name, kind, time - WINDOW, last)
    return fingerprint(keys)
