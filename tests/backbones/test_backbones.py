"""What every backbone owes its user, through the commands."""

import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
from typer.testing import CliRunner

from fieldcast.errors import FieldcastError, InputError
from fieldcast.region import load_region
from fieldcast.simulation.region import write_simulated_region
from fieldcast.store.opening import open_store
from fieldcast.store.parquet import from_parquet
from fieldcast_services import forecast, hindcast, train
from fieldcast_services.cli.forecasting import commands
from tests.pipeline.tables import day, mae, network

NETWORKS = ["transformer", "bayesnf", "lstm"]
KEY, NUMBERS = ["station", "init_time", "valid_time", "variable"], ["value", "q10", "q50", "q90"]


def assert_same(some, whole):
    both = some.merge(whole, on=KEY, validate="1:1")
    assert len(both) == len(some) > 0
    for name in NUMBERS:
        np.testing.assert_allclose(both[f"{name}_x"], both[f"{name}_y"], atol=1e-3, err_msg=name)


@pytest.fixture(scope="module")
def valley(tmp_path_factory):
    folder = tmp_path_factory.mktemp("valley")
    return write_simulated_region(folder, days=6, leads=6, cells=8, stations=8), folder / "store"


@pytest.mark.parametrize("predict", ["error", "absolute"])
@pytest.mark.parametrize("superres", ["kriging", "knn", "direct"])
@pytest.mark.parametrize("backbone", [*NETWORKS, "tabpfn", "lightgbm"])
def test_every_setting_gives_quantiles_at_stations_and_on_the_map(
    valley, hasty, random_weights, tmp_path, backbone, superres, predict
):
    region, store = valley
    published = forecast(region, store=store, output=tmp_path, backbone=backbone, superres=superres, predict=predict)
    assert published.model_version
    rows, maps = pd.read_csv(tmp_path / "stations.csv"), {}
    for name, suffix in {"value": "", "q10": "_q10", "q90": "_q90", "raw": "_raw"}.items():
        with rasterio.open(tmp_path / f"temperature{suffix}.tif") as raster:
            maps[name] = raster.read()
    for each in (rows, maps):
        assert np.all((each["q10"] <= each["value"]) & (each["value"] <= each["q90"]) & (each["q10"] < each["q90"]))
        assert 0 < np.abs(each["value"] - each["raw"]).mean() < 10


@pytest.mark.parametrize(
    ("backbone", "predict"), [*((name, "error") for name in NETWORKS), *((name, "absolute") for name in NETWORKS[:2])]
)
def test_a_network_learns_an_error_that_no_running_bias_can_follow(tmp_path, backbone, predict):
    made = network(days=30, leads=range(3, 25, 3))
    cloud = np.random.default_rng(1).normal(size=len(made.forecasts))
    made.forecasts = made.forecasts.assign(cloud=cloud, temperature=made.forecasts["temperature"] + 2 * cloud)
    rows = made.scored(hindcast(made.write(tmp_path), day(26), backbone=backbone, predict=predict))
    # The cloud alone leaves a mean error of 1.6 °C, and the noise 0.4 °C.
    assert mae(rows) < 0.9
    assert 0.6 < rows["truth"].between(rows["q10"], rows["q90"]).mean() < 0.97


@pytest.mark.parametrize("model", [*(f'backbone = "{name}"' for name in NETWORKS), 'features = "paper"'])
def test_a_live_forecast_from_stored_files_equals_a_hindcast_that_had_later_data(tmp_path, hasty, model):
    made = network(days=12)
    made.observations = made.observations.sample(frac=0.8, random_state=0)
    made.observations["relative_humidity"] = 60 - 2 * made.observations["temperature"]
    # One station starts to report only later, and one cycle is missing.
    made.observations = made.observations[(made.observations.station != "s0") | (made.observations.time > day(10))]
    made.forecasts = made.forecasts[made.forecasts["init_time"] != day(8)]
    settings, store = f'delay = "2h"\n[model]\n{model}\n', open_store(tmp_path / "store")
    live = forecast(made.as_of(day(9)).write(tmp_path / "then", settings), store=store)
    assert live.model_version
    assert_same(from_parquet(store.get(live.stations)), hindcast(made.write(tmp_path / "now", settings), day(9)))


def test_an_export_that_differs_from_torch_is_refused(tmp_path, hasty, monkeypatch):
    import torch

    from fieldcast.backbones.networks.transformer import FeatureTransformer

    forward = FeatureTransformer.forward

    def drifting(self, features):
        return forward(self, features) + 0.01 * torch.onnx.is_in_onnx_export()

    monkeypatch.setattr(FeatureTransformer, "forward", drifting)
    with pytest.raises(FieldcastError, match=r"differs from torch by 0\.01 "):
        train(network().write(tmp_path), store=tmp_path / "store", backbone="transformer")
    assert not list(tmp_path.glob("store/*/models/**/*.*"))


def test_tuning_keeps_the_best_architecture_through_retraining(tmp_path, monkeypatch):
    made = network(days=16, stations=32)
    cloud = np.random.default_rng(1).normal(size=len(made.forecasts))
    made.forecasts = made.forecasts.assign(cloud=cloud, temperature=made.forecasts["temperature"] + 4 * abs(cloud))
    # The error is not linear, and a dropout of 0.9 leaves little but the network's linear path.
    region = made.write(
        tmp_path, '[model]\nbackbone = "transformer"\n[model.transformer]\nembedding = 2\ndropout = 0.9'
    )
    grid = {"embedding": [8], "depth": [1], "heads": [2], "hidden": [16], "dropout": [0.9, 0.0]}
    monkeypatch.setattr("fieldcast.models.tuning.GRID", grid)
    store = open_store(tmp_path / "store")
    done = CliRunner().invoke(
        commands, ["train", str(region), "--tune", "--until", "2024-03-12", "--store", store.location]
    )
    assert "[model.transformer]\nembedding = 8\ndepth = 1\nheads = 2\nhidden = 16\ndropout = 0.0\n" in done.output
    forecast(region, store=store)
    cards = [path.read_text() for path in tmp_path.glob("store/*/models/cards/*")]
    assert len(cards) == 2
    assert all(re.search(r'"embedding": ?8,', card) for card in cards)


def test_only_the_transformer_is_tuned(tmp_path):
    with pytest.raises(InputError, match="--backbone transformer"):
        train(network().write(tmp_path), store=tmp_path / "store", tune=True)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("transformer]\nheads = 3", "embedding = 16 must be a multiple of heads = 3"),
        ("lstm]\nalfa = 2", "did you mean 'alpha'"),
        ("lstm]\nalpha = -1", "model.lstm.alpha"),
        ("bayesnf]\nwidth = 100000", "model.bayesnf.width"),
    ],
)
def test_wrong_settings_are_named(tmp_path, table, cause):
    with pytest.raises(InputError, match=cause):
        load_region(network().write(tmp_path, f"[model.{table}"))


@pytest.mark.parametrize(("backbone", "extra"), [*((name, "torch") for name in NETWORKS), ("tabpfn", "tabpfn")])
def test_a_missing_extra_gets_a_remedy(tmp_path, monkeypatch, backbone, extra):
    monkeypatch.setitem(sys.modules, extra, None)
    with pytest.raises(InputError, match=rf"^[^\n]*pip install 'fieldcast\[{extra}\]'[^\n]*$"):
        hindcast(network().write(tmp_path), day(12), backbone=backbone)


@pytest.mark.parametrize("backbone", ["bayesnf", "tabpfn"])
def test_asking_for_an_absent_gpu_is_an_error_in_training(tmp_path, monkeypatch, backbone):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setenv("FIELDCAST_DEVICE", "cuda")
    with pytest.raises(InputError, match="FIELDCAST_DEVICE is cuda, but torch finds no GPU"):
        hindcast(network().write(tmp_path), day(12), backbone=backbone)


@pytest.mark.parametrize(("device", "cause"), [("cuda", "onnxruntime has no GPU"), ("gpu", "FIELDCAST_DEVICE: .*cuda")])
def test_asking_for_an_absent_device_is_an_error_in_inference(tmp_path, hasty, monkeypatch, device, cause):
    from fieldcast.models.versions import serving_models

    region = network().write(tmp_path, '[model]\nbackbone = "bayesnf"')
    train(region, store=tmp_path / "store")
    serving_models.cache_clear()
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["CPUExecutionProvider"])
    monkeypatch.setenv("FIELDCAST_DEVICE", device)
    with pytest.raises(InputError, match=cause):
        forecast(region, store=tmp_path / "store")


def test_the_papers_recipe_runs_with_its_own_features(tmp_path, random_weights):
    recipe = load_region(Path(__file__).parents[2] / "examples/superresolution-paper.toml")
    assert (recipe.forecast.sampling, recipe.forecast.leads) == ("nearest", [24])
    region = load_region(write_simulated_region(tmp_path / "in", days=6, leads=24, runs_per_day=2, cells=8))
    source = recipe.forecast.model_copy(update={"path": region.forecast.path})
    region = region.model_copy(update={"model": recipe.model, "forecast": source})
    card = train(region, store=tmp_path / "store")
    features = set(card.scores["temperature"].features)
    assert (card.settings.backbone, card.settings.superres, card.settings.predict) == ("tabpfn", "knn", "absolute")
    assert {"raw", "lag.nwp_1.temperature", "lag.observed_1", "site.elevation", "site.slope_north"} <= features
    assert not [name for name in features if name.startswith(("past.", "time.", "site.position", "nwp.relief"))]
    assert forecast(region, store=tmp_path / "store").model_version == card.version
