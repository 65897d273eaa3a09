"""A region whose input files are in a bucket."""

import json
import re
from importlib import import_module

import pytest
import rasterio.shutil

from fieldcast.errors import InputError, StoreUnavailableError
from fieldcast.region import load_region
from fieldcast.simulation.landscape import BOX
from fieldcast.simulation.region import write_simulated_region
from fieldcast.stations.station_list import read_station_list
from fieldcast.store.opening import open_store
from fieldcast.store.s3 import S3Store
from fieldcast.terrain.ground import load_terrain, stored_terrain
from fieldcast_services import forecast
from tests.services.feeding import move_to_bucket
from tests.standin import refusing_url


@pytest.fixture(autouse=True)
def cache(s3_server, tmp_path, monkeypatch):
    # Now, since it would spend ten seconds on filling a new cache with its fonts.
    import_module("matplotlib.font_manager")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def local(tmp_path):
    return write_simulated_region(tmp_path / "local", days=1)


def edited(file, key, value):
    file.write_text(re.sub(rf'"[^"]*{key}"', f'"{value}"', file.read_text()))
    return load_region(file)


def test_inputs_in_a_bucket_give_the_forecast_of_the_same_files_on_disk(local, bucket, tmp_path):
    west, south, east, north = BOX
    ring = [[west, south], [east, south], [east, north], [west, south]]
    field = {"type": "Feature", "id": "orchard", "geometry": {"type": "Polygon", "coordinates": [ring]}}
    local.with_name("fields.geojson").write_text(json.dumps(field))
    local.write_text(local.read_text() + '\n[frost]\nfields = "fields.geojson"\nnight = ["10:00", "09:00"]\n')
    remote = move_to_bucket(local, bucket, tmp_path / "remote.toml")

    theirs, ours = (forecast(file, store=tmp_path / file.stem) for file in (local, remote))

    assert ours.stations.sha256 == theirs.stations.sha256
    assert [each.file.sha256 for each in ours.maps] == [each.file.sha256 for each in theirs.maps] != []
    assert ours.frost.fields.sha256 == theirs.frost.fields.sha256


def test_only_what_changed_is_fetched_and_what_was_removed_goes(local, bucket, tmp_path, monkeypatch):
    region, uploads = edited(local, "stations.csv", f"{bucket}/lists/*.csv"), open_store(bucket)
    for name in ("lists/a.csv", "lists/b.csv", "lists/c.csv", "lists/d.txt", "lists2/e.csv"):
        uploads.create(name, f"station,lat,lon\n{name[-5]},49,16\n".encode())
    assert list(read_station_list(region).index) == ["a", "b", "c"]
    uploads.delete("lists/a.csv")
    uploads.delete("lists/b.csv")
    uploads.create("lists/b.csv", b"station,lat,lon\nb,48,16\n")
    fetched, download = [], S3Store.download
    monkeypatch.setattr(S3Store, "download", lambda *given: fetched.append(given[1][-5:]) or download(*given))

    assert read_station_list(region)["lat"].to_dict() == {"b": 48, "c": 49}
    assert fetched == ["b.csv"]


def test_replicas_share_one_terrain_from_a_dem_with_its_projection_beside_it(local, bucket, tmp_path, monkeypatch):
    rasterio.shutil.copy(local.with_name("dem.tif"), local.with_name("dem.bil"), driver="EHdr")
    region, store = edited(local, "dem.tif", f"{bucket}/dem.bil"), open_store(tmp_path / "store")
    for file in local.parent.glob("dem.*"):
        open_store(bucket).create(file.name, file.read_bytes())
    first = stored_terrain(region, store)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another replica"))

    assert stored_terrain(region, store) == first
    assert len([key for key in store.keys("simulated/terrain") if key.endswith(".json")]) == 1
    assert load_terrain(store, first).elevation.std() > 10
    assert not list(tmp_path.glob("cache/**/dem.tif"))


def test_a_wrong_key_or_bucket_is_the_regions_fault_and_an_outage_is_not(local, bucket, monkeypatch):
    with pytest.raises(InputError, match=f"No object matches {bucket}/stations.csv"):
        read_station_list(edited(local, "stations.csv", f"{bucket}/stations.csv"))
    with pytest.raises(InputError, match=r"s3://absent.*NoSuchBucket"):
        read_station_list(edited(local, "stations.csv", "s3://absent/stations.csv"))
    with refusing_url() as url, pytest.raises(StoreUnavailableError):
        monkeypatch.setenv("FIELDCAST_S3_ENDPOINT", url)
        read_station_list(load_region(local))
