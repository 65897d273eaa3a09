from datetime import timedelta

import pytest

from fieldcast.errors import InputError
from fieldcast.issuing.manifests import manifest_key
from fieldcast.issuing.retention import prune_maps
from fieldcast.store.opening import open_store
from fieldcast_schemas.topics import RETENTION
from fieldcast_services.runtime.settings import RuntimeSettings
from tests.services.published import RUN, publish

DAY, KEPT = timedelta(days=1), timedelta(days=14)


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    return open_store(tmp_path if request.param == "folder" else request.getfixturevalue("bucket"))


def maps_of(*manifests):
    return {ref.key for manifest in manifests for ref in (manifest.picture, manifest.maps[0].file)}


def test_only_the_maps_of_old_forecasts_go(store):
    forecasts = [publish(store, RUN + day * DAY) for day in range(5)]
    abandoned = store.put(forecasts[0].picture.key.rpartition("-")[0], ".png", b"of a worker that died")
    publish(store, region="other"), publish(store, RUN + DAY, region="other")
    before = set(store.keys(""))

    assert prune_maps(store, "r", RUN + 2 * DAY + KEPT, KEPT) == 5

    assert before - set(store.keys("")) == maps_of(*forecasts[:2]) | {abandoned.key}
    assert prune_maps(store, "r", RUN + 2 * DAY + KEPT, KEPT) == 0


def test_maps_stay_while_a_message_or_a_reader_may_need_them(store):
    now = RUN + 15 * DAY
    old = publish(store, RUN - 4 * DAY)
    published_late = publish(store, RUN - 3 * DAY, published_at=now - DAY)
    unpublished = publish(store, RUN - 2 * DAY)
    store.delete(manifest_key(unpublished))
    still_valid = publish(store, RUN - timedelta(hours=6), leads=384)
    latest = publish(store, RUN)

    prune_maps(store, "r", now, KEPT)

    assert set(store.keys("r/maps")) == maps_of(published_late, unpublished, still_valid, latest)
    assert store.get(old.stations)


def test_maps_outlive_the_messages_that_name_them(monkeypatch):
    assert RuntimeSettings.load().map_retention > RETENTION
    monkeypatch.setenv("FIELDCAST_MAP_RETENTION", "7d")
    with pytest.raises(InputError, match="FIELDCAST_MAP_RETENTION: must be over the topics' 7 days"):
        RuntimeSettings.load()
