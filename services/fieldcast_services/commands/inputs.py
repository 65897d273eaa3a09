"""What the forecasting commands do first."""

from datetime import datetime
from pathlib import Path

from structlog import get_logger

from fieldcast.nwp.runs import sync_local
from fieldcast.region import Region, load_region
from fieldcast.stations.history import poll
from fieldcast.store.base import Store
from fieldcast.terrain.ground import stored_terrain


def region_of(region: str | Path | Region, **model: str | None) -> Region:
    """Return a region with the keywords that are not None in place of its `[model]` settings."""
    if not isinstance(region, Region):
        return load_region(region, **model)
    given = region.model.model_dump() | {key: value for key, value in model.items() if value is not None}
    return region.model_copy(update={"model": type(region.model).model_validate(given)})


def store_inputs(region: Region, store: Store, now: datetime) -> None:
    """Bring the store up to date with the region's terrain, its own forecast files and its stations."""
    stored_terrain(region, store)
    sync_local(region, store)
    if region.observations:
        for failure in poll(region, store, now).failures:
            get_logger().warning("A station source did not answer", cause=failure)
