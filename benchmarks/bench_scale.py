"""Commands and live runs on simulated regions: small, usual, ten times that in turn, and New York State's size."""

import tempfile
import time
from collections import Counter
from datetime import timedelta
from itertools import count
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.harness import Row, command, in_fresh_process, median_seconds
from benchmarks.histories import Size, write_history
from fieldcast.common.times import iso
from fieldcast.hindcast import replay
from fieldcast.issuing.manifests import latest_manifest
from fieldcast.models.training import fit_models
from fieldcast.region import load_region
from fieldcast.simulation.region import LAST_RUN, write_simulated_region
from fieldcast.store.folder import FolderStore
from fieldcast.store.opening import open_store
from fieldcast_schemas.messages import RunDue
from fieldcast_services import train
from fieldcast_services.commands.hindcast import whole_history
from fieldcast_services.context import Context
from fieldcast_services.runtime.local import run_pipeline

USUAL = Size()
# With how many times the usual cost each may take. Only `check` reads more than three years.
OTHERS = {
    "a small region": (Size(stations=9, cells=20, leads=18, days=100), 1),
    "360 stations": (Size(stations=360), 10),
    "400,000 cells": (Size(cells=632), 10),
    "30 years": (Size(days=30 * 365), 2),
}
STORE = "region.toml", "--store", "store"
COMMANDS = {
    "train": ("train", *STORE),
    "forecast": ("forecast", *STORE, "--output", "out"),
    "hindcast": ("hindcast", *STORE, "--from", iso(LAST_RUN - timedelta(days=20)), "--output", "past.parquet"),
    "evaluate": ("evaluate", *STORE, "--from", iso(LAST_RUN - timedelta(days=60)), "--backbone=blend", "--folds=1"),
    "check": ("check", "region.toml"),
    "models list": ("models", "list", *STORE),
    "status": ("status", *STORE),
}
LIVE = "a live run"
NOISE = 0.5
"""Each command is timed once, so it may take this much of the usual cost more."""


def live_run(folder, repeats=5):
    """Return the seconds of a warm process's run, and its calls to the store."""
    region, minutes, calls = load_region(folder / "region.toml"), count(1), Counter()
    context = Context(open_store(folder / "store"), {region.name: region})

    def issue():
        # A new issue time each, so that no stage finds its own record.
        later = region.forecast.issue_time(LAST_RUN) + timedelta(minutes=next(minutes))
        run_pipeline(RunDue(region=region.name, init_time=LAST_RUN, issue_time=later), context)

    def counted(name):
        plain = getattr(FolderStore, name)
        return lambda *arguments: calls.update([name]) or plain(*arguments)

    issue()
    with patch.multiple(FolderStore, **{name: counted(name) for name in ("read", "create", "keys", "children")}):
        seconds = median_seconds(issue, repeats)
    assert latest_manifest(context.store, region.name).model_version
    return seconds, calls.total() / repeats


def hindcast_seconds(folder):
    """Return the seconds of a year's hindcast, less those of its fits."""
    region, start, begun = load_region(folder / "region.toml"), LAST_RUN - timedelta(days=365), time.perf_counter()
    history = whole_history(region, start, folder / "store")
    loading, models = time.perf_counter() - begun, fit_models(region, history, start)
    runs = history.init_time[history.init_time >= start.timestamp()]
    with patch("fieldcast.hindcast.reigns", lambda *_: [(models, *each[[0, -1]]) for each in np.array_split(runs, 12)]):
        return loading + median_seconds(lambda: replay(region, history, start), 1)


def large_region(folder):
    targets = ("temperature", "wind_speed", "precipitation")
    path = write_simulated_region(folder, days=8, leads=18, cells=1140, stations=127, targets=targets, source="hrrr")
    train(path, store=folder / "store")


def costs(folder, size):
    """Return the seconds and MB of each command and of a live run, and that run's calls to the store."""
    in_fresh_process(write_history, folder, size)
    found = {name: command(folder, *words) for name, words in COMMANDS.items()}
    (seconds, calls), peak_mb = in_fresh_process(live_run, folder)
    return found | {LIVE: (seconds, peak_mb)}, calls


def usual_rows(folder):
    found, calls = costs(folder, USUAL)
    for name, (seconds, peak_mb) in found.items():
        bound = {"train": 180, LIVE: 3}.get(name)
        yield Row(f"{name}: the usual size", seconds, "s", at_most=bound, detail=f"{peak_mb:.0f} MB")
    yield Row("memory of train", found["train"][1], "MB", at_most=4000)
    yield Row("a year's hindcast, besides its fits", in_fresh_process(hindcast_seconds, folder)[0], "s", at_most=120)
    return found, calls


def other_rows(folder, label, usual, usual_calls):
    size, factor = OTHERS[label]
    found, calls = costs(folder, size)
    times = dict.fromkeys(found, factor) | ({"check": 10} if size.days > USUAL.days else {})
    for name, (seconds, peak_mb) in found.items():
        bound = (times[name] + NOISE) * usual[name][0]
        yield Row(f"{name}: {label}", seconds, "s", at_most=round(bound, 1), detail=f"{peak_mb:.0f} MB")
    share, name = max((found[name][1] / usual[name][1] / (times[name] + NOISE), name) for name in found)
    yield Row(f"memory, of what is allowed: {label}", 100 * share, "%", at_most=100, detail=name)
    yield Row(f"a live run's calls to the store: {label}", calls, "", at_most=1.1 * usual_calls)


def large_rows(folder):
    in_fresh_process(large_region, folder)
    (seconds, _), peak_mb = in_fresh_process(live_run, folder, 1)
    yield Row("a run of 1.3M cells, 127 stations, 3 variables and 18 leads", seconds, "s", at_most=30)
    yield Row("its memory", peak_mb, "MB", at_most=1500)


def measure():
    with tempfile.TemporaryDirectory() as name:
        usual, calls = yield from usual_rows(Path(name, "usual"))
        for label in OTHERS:
            yield from other_rows(Path(name, label), label, usual, calls)
        yield from large_rows(Path(name, "large"))
