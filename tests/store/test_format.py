"""A store that release 0.1 wrote opens whole. It holds six simulated days of five stations, and two forecasts."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
import rasterio

from fieldcast.features.loading import history_from_store
from fieldcast.issuing.manifests import latest_manifest
from fieldcast.issuing.pins import Pins
from fieldcast.nwp.stored import stored_runs
from fieldcast.products.export import export
from fieldcast.region import load_region
from fieldcast.simulation.region import write_simulated_region
from fieldcast.store.opening import open_store
from fieldcast.store.parquet import from_parquet
from fieldcast_schemas.messages import FeaturesReady
from fieldcast_services import backbone_inference, knn_superres
from fieldcast_services.context import Context


@pytest.fixture
def store(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path / "store")
    return open_store(tmp_path / "store")


def test_its_latest_forecast_is_exported(store, tmp_path):
    export(store, latest_manifest(store, "valley"), tmp_path / "out")
    assert len(pd.read_csv(tmp_path / "out/stations.csv")) == 5 * 24
    assert len(pd.read_csv(tmp_path / "out/nights.csv")) == 5
    with rasterio.open(tmp_path / "out/temperature.tif") as raster:
        assert raster.descriptions[0] == "2025-04-15T13:00:00Z"


def test_its_model_and_features_give_its_forecast_again(store):
    manifest = latest_manifest(store, "valley")
    assert Pins.load(store, manifest.inputs).model.version == manifest.model_version
    times = {"init_time": manifest.init_time, "issue_time": manifest.issue_time}
    messages = [FeaturesReady(region="valley", revision=1, inputs=manifest.inputs, **times)]
    for stage in (backbone_inference, knn_superres):
        messages = stage.handle(*messages, Context(store, {}))
    before, again = (from_parquet(store.get(each.stations)) for each in (manifest, *messages))
    pd.testing.assert_frame_equal(again[before.columns], before, atol=1e-3)


def test_its_runs_and_readings_are_history_to_train_on(store, tmp_path):
    region = load_region(write_simulated_region(tmp_path / "in", days=1, cells=None, stations=5, name="valley"))
    until = latest_manifest(store, "valley").issue_time
    history = history_from_store(region, store, stored_runs(region, store, None, until), until)
    assert history.given.shape == (6, 24, 5)
    assert pd.notna(history.observed["temperature"][history.slot[:5]]).mean() > 0.9
    assert pd.notna(history.fields["temperature"]).all()
