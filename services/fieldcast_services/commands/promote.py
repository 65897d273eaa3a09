"""`fieldcast models promote`."""

from pathlib import Path

from fieldcast.models.catalogue import choose_version
from fieldcast.models.promotions import Promotion
from fieldcast.region import Region
from fieldcast.store.base import Store
from fieldcast.store.opening import open_store
from fieldcast_services.commands.inputs import region_of


def promote(
    region: str | Path | Region,
    version: str,
    *,
    store: str | Path | Store | None = None,
    backbone: str | None = None,
    superres: str | None = None,
    predict: str | None = None,
) -> Promotion:
    """Make a version, named in full or by either half, the one that serves. An older one is a rollback."""
    region = region_of(region, backbone=backbone, superres=superres, predict=predict)
    return choose_version(region, open_store(store), version)
