import pytest

from fieldcast.store.opening import open_store
from fieldcast.terrain.ground import load_terrain, stored_terrain
from tests.terrain.made_rasters import region_on


@pytest.fixture
def store(tmp_path):
    return open_store(tmp_path / "store")


@pytest.fixture
def terrain_of(store):
    """Give a box's terrain as a forecast gets it: through the store."""
    return lambda bbox, **grid: load_terrain(store, stored_terrain(region_on(bbox, **grid), store))
