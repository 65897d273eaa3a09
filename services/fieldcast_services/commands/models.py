"""`fieldcast models list`."""

from pathlib import Path

from fieldcast.models.catalogue import Listed, listed_versions
from fieldcast.region import Region
from fieldcast.store.base import Store
from fieldcast.store.opening import open_store
from fieldcast_services.commands.inputs import region_of


def models(
    region: str | Path | Region,
    *,
    store: str | Path | Store | None = None,
    backbone: str | None = None,
    superres: str | None = None,
    predict: str | None = None,
) -> list[Listed]:
    """Return a region's model versions, oldest first, each with its card and its standing under these settings."""
    return listed_versions(region_of(region, backbone=backbone, superres=superres, predict=predict), open_store(store))
