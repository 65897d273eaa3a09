"""Removing old maps, which are most of a store's bytes. Nothing that training or scoring reads is ever removed."""

from datetime import datetime, timedelta

from fieldcast.issuing.manifests import latest_manifest, manifest_key, published, run_of, stem
from fieldcast.store.base import Store
from fieldcast_schemas.manifest import Manifest

MAPS = "maps"


def prune_maps(store: Store, region: str, now: datetime, retention: timedelta) -> int:
    """Delete the maps of forecasts that have expired and were published over `retention` ago. Return how many files.

    Age counts from publication, as it does for the message that names the maps, so an old run that was published
    today keeps them. So does the latest forecast, and one that is not published yet.
    """
    cutoff = now - retention
    if not (keys := store.keys_between(region, MAPS, None, cutoff)):
        return 0
    latest, deleted = latest_manifest(store, region), 0
    for forecast in published(store, region, run_of(keys[0]), cutoff):
        # By key, not by the manifest's list, so that the files of an attempt that died go too.
        start = stem(forecast, MAPS)
        files = [key for key in keys if key.startswith(start)]
        manifest = store.find(manifest_key(forecast), Manifest) if files else None
        if manifest and manifest != latest and manifest.published_at < cutoff and manifest.expires_at < now:
            # The stage's record sorts last. It goes first, so that it never names a file that is gone.
            for key in reversed(files):
                store.delete(key)
            deleted += len(files)
    return deleted
