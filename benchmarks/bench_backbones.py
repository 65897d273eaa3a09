"""The neural backbones: training on real cases, ONNX beside eager torch, and the LSTM at a mesonet's size."""

import time
from collections import defaultdict
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.harness import Row, in_fresh_process, median_seconds, real_data
from fieldcast.backbones.graph import BATCH_ROWS
from fieldcast.common.seconds import HOUR_S, to_seconds
from fieldcast.features.builder import run_features
from fieldcast.features.history import History
from fieldcast.features.loading import history_from_tables
from fieldcast.features.places import TERRAIN_SHAPE
from fieldcast.models.station_table import estimates_table
from fieldcast.models.training import MOST_ROWS, fit_models
from fieldcast.nwp.forecasts import Forecasts
from fieldcast.region import Region, load_region
from fieldcast.simulation import sensors, weather
from fieldcast.simulation.landscape import Landscape
from fieldcast.simulation.region import LAST_RUN

NETWORKS, LEADS = ("transformer", "bayesnf", "lstm"), 18
MESONET = {
    "name": "mesonet",
    "simulated": True,
    "forecast": {"source": "hrrr", "leads": LEADS},
    "stations": {"path": "unread.csv"},
    "model": {"backbone": "lstm"},
}


def trained(region, history):
    models = fit_models(region, history, pd.Timestamp(history.init_time[-1], unit="s", tz="UTC"))
    assert set(region.targets) <= set(models.targets)
    return models


def on_case(name, backbone):
    """Read a real case and train on all of it. Return the history, the models and the seconds."""
    start, region = time.perf_counter(), load_region(real_data() / f"cases/{name}/region.toml", backbone=backbone)
    history = history_from_tables(region)
    return history, trained(region, history), time.perf_counter() - start


def on_pnw(backbone):
    """Return the seconds of training, and of one run's rows through ONNX and through torch."""
    import torch

    from fieldcast.backbones.networks import export, training

    with patch.object(export, "export", wraps=export.export) as exported:
        history, models, seconds = on_case("pnw", backbone)
    network, feed, held_out = exported.call_args.args
    graph, rows = models.of("temperature").at_stations.backbone.graph, np.arange(history.given[-1].sum())
    # Both get their inputs ready made, and torch the better of whole and batched, on one thread or on all.
    whole = feed(held_out[rows])

    def part(some):
        return {name: values[some[0] : some[-1] + 1] for name, values in whole.items()}

    def eager(size, threads):
        torch.set_num_threads(threads)
        batches = [training.tensors(part(rows[start : start + size])) for start in range(0, len(rows), size)]
        with torch.inference_mode():
            return median_seconds(lambda: [network(**batch) for batch in batches], 51)

    onnx, threads = median_seconds(lambda: graph.run(part, rows), 51), {1, torch.get_num_threads()}
    return seconds, onnx, min(eager(size, each) for size in (BATCH_ROWS, len(rows)) for each in threads), len(rows)


def on_france():
    return on_case("france", "lstm")[2]


def mesonet(stations, days, targets):
    """Return a region and its history, as the store would give it for simulated hourly runs."""
    random, region = np.random.default_rng(0), Region.model_validate(MESONET | {"targets": targets})
    runs = pd.date_range(end=LAST_RUN, periods=24 * days, freq="h")
    hours = pd.date_range(runs[0], periods=len(runs) + LEADS, freq="h")
    state, places = (
        weather.regional_weather(hours, hours[-1], random),
        Landscape.load().place_stations(stations, random),
    )
    readings = sensors.readings(weather.at_stations(state, places, random), hours, places.index)
    observations = readings.melt(["station", "time"]).assign(known_at=lambda rows: rows["time"])
    sites = places[["lat", "lon", "elevation"]].assign(**dict.fromkeys(TERRAIN_SHAPE, 0.0))
    return region, History.of(region, sites, _forecasts(state, places, len(runs), random), observations)


def _forecasts(state, places, runs, random):
    lat, lon = places["lat"].to_numpy(), places["lon"].to_numpy()
    fields = defaultdict(lambda: np.empty((runs, LEADS, len(places)), np.float32))
    for run in range(runs):
        made = weather.model_run(state.iloc[run + 1 : run + 1 + LEADS], lat, lon, random)
        for name, values in (made | {"wind_speed": np.hypot(made["wind_u"], made["wind_v"])}).items():
            fields[name][run] = values
    init_time, leads = to_seconds(state.index[:runs]), HOUR_S * np.arange(1, LEADS + 1)
    return Forecasts(init_time, leads, np.ones((runs, LEADS, len(places)), bool), dict(fields))


def inference_seconds():
    region, history = mesonet(244, 5, ["temperature", "wind_speed", "precipitation"])
    # How well a network is trained does not change what it costs to run.
    with patch("fieldcast.backbones.networks.training.MOST_ROUNDS", 1):
        models = trained(region, history)
    parts = [
        (run_features(model.variable, models.settings, history, history.init_time[-1]), model)
        for model in map(models.of, region.targets)
    ]
    return median_seconds(lambda: [estimates_table(history.sites.index, panel, model) for panel, model in parts])


def year_seconds():
    start = time.perf_counter()
    trained(*mesonet(127, 365, ["temperature"]))
    return time.perf_counter() - start


def real_cases():
    for name in NETWORKS:
        (seconds, onnx, eager, rows), _ = in_fresh_process(on_pnw, name)
        yield Row(f"training {name} on pnw", seconds, "s", at_most=180)
        detail = f"{1000 * onnx:.2f} ms and {1000 * eager:.2f} ms for one run's {rows} rows"
        yield Row(f"{name}: ONNX against eager torch", eager / onnx, "×", at_least=2, detail=detail)
    seconds, _ = in_fresh_process(on_france)
    yield Row("training lstm on france", seconds, "s", at_most=300, detail="three targets")


def mesonet_run():
    seconds, _ = in_fresh_process(inference_seconds)
    yield Row("lstm for 244 stations × 3 variables × 18 leads", seconds, "s", at_most=1, detail="simulated")


def mesonet_year():
    seconds, peak_mb = in_fresh_process(year_seconds)
    detail = f"simulated; 20M rows lined up, and {MOST_ROWS:,} of them sampled"
    yield Row("training lstm on a year of hourly runs at 127 stations", seconds, "s", at_most=900, detail=detail)
    yield Row("its memory", peak_mb, "MB", at_most=6000)


def measure():
    yield from real_cases()
    yield from mesonet_run()
    yield from mesonet_year()
