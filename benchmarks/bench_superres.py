"""Spreading 24 leads from 127 stations to a million cells, beside scikit-learn and gridpp."""

import numpy as np
import pandas as pd

from benchmarks.harness import Row, in_fresh_process, median_seconds
from fieldcast.features.places import TERRAIN_SHAPE, site_panel
from fieldcast.superres.knn import FEATURES, Knn
from fieldcast.superres.kriging import Kernel

CELLS, STATIONS, LEADS = 1_000_000, 127, 24
PEER_SHARE = 0.1
"""The peers' cost is proportional to the cells, so they are timed on a part."""
METHODS = {"knn": Knn(), "kriging": Kernel()}


def inputs():
    """Made-up places over an area like New York State's."""
    rng = np.random.default_rng(0)

    def sites(count):
        ranges = {"lat": (40.5, 45), "lon": (-79.8, -73.3), "elevation": (0, 900)} | dict.fromkeys(
            TERRAIN_SHAPE, (-1, 1)
        )
        return pd.DataFrame({name: rng.uniform(*ends, count).astype("f4") for name, ends in ranges.items()})

    return sites(STATIONS), sites(CELLS), rng.normal(0, 2, (LEADS, STATIONS))


def ours(method):
    stations, cells, values = inputs()

    def spread():
        return METHODS[method].on(site_panel(stations)).predict(values, site_panel(cells))

    return median_seconds(spread), spread()[0][:, : int(PEER_SHARE * CELLS)].copy()


def scikit_learn():
    from sklearn.neighbors import KNeighborsRegressor

    stations, cells, values = inputs()
    scale = stations[FEATURES].astype(float).std(ddof=0)
    here, there = ((each[FEATURES] / scale).to_numpy() for each in (stations, cells[: int(PEER_SHARE * CELLS)]))

    def spread():
        return KNeighborsRegressor(STATIONS, weights="distance", n_jobs=-1).fit(here, values.T).predict(there)

    return median_seconds(spread, 3) / PEER_SHARE, spread().T


def optimal_interpolation():
    import gridpp

    stations, cells, values = inputs()
    here, there = (
        gridpp.Points(*(each[name].to_numpy(float) for name in ("lat", "lon", "elevation")), np.ones(len(each)))
        for each in (stations, cells[: int(PEER_SHARE * CELLS)])
    )
    background, ratios, structure = np.zeros(there.size()), np.full(STATIONS, 0.1), gridpp.BarnesStructure(30_000, 200)

    def one_lead():
        gridpp.optimal_interpolation(there, background, here, values[0], ratios, np.zeros(STATIONS), structure, 20)

    return median_seconds(one_lead, 3) * LEADS / PEER_SHARE


def measure():
    (knn, values), knn_mb = in_fresh_process(ours, "knn")
    (peer, expected), _ = in_fresh_process(scikit_learn)
    yield Row("knn against scikit-learn", peer / knn, "×", at_least=40, detail=f"{knn:.2f} s and {peer:.0f} s")
    yield Row("knn's largest difference from it", float(np.abs(values - expected).max()), "°C", at_most=0.001)
    yield Row("knn's memory", knn_mb, "MB", at_most=500)
    (kriging, _), kriging_mb = in_fresh_process(ours, "kriging")
    peer, _ = in_fresh_process(optimal_interpolation)
    yield Row("kriging against gridpp", peer / kriging, "×", at_least=200, detail=f"{kriging:.2f} s and {peer:.0f} s")
    yield Row("kriging's memory", kriging_mb, "MB", at_most=500)
