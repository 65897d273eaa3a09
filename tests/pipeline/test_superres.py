import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsRegressor

from fieldcast.features.places import TERRAIN_SHAPE, site_panel
from fieldcast.superres.knn import FEATURES, Knn
from fieldcast.superres.kriging import Kernel


def sites(rng, count, lon=16.0):
    columns = {"lat": 49 + rng.random(count), "lon": lon + rng.random(count), "elevation": rng.uniform(0, 900, count)}
    return pd.DataFrame(columns | {name: rng.normal(0, 0.1, count) for name in TERRAIN_SHAPE}).astype("float32")


@given(seed=st.integers(0, 999), count=st.integers(2, 40))
def test_knn_equals_scikit_learns(seed, count):
    rng = np.random.default_rng(seed)
    stations, cells, values = sites(rng, count), sites(rng, 50), rng.normal(10, 3, (3, count))
    scale = stations[FEATURES].astype(float).std(ddof=0)
    peer = KNeighborsRegressor(count, weights="distance").fit((stations[FEATURES] / scale).to_numpy(), values.T)
    ours = Knn().on(site_panel(stations)).predict(values, site_panel(cells))[0]
    np.testing.assert_allclose(ours, peer.predict((cells[FEATURES] / scale).to_numpy()).T, atol=1e-3)


@given(seed=st.integers(0, 999), count=st.integers(2, 40))
def test_kriging_solves_the_ordinary_kriging_system(seed, count):
    rng = np.random.default_rng(seed)
    stations, cells, values = site_panel(sites(rng, count)), site_panel(sites(rng, 20)), rng.normal(10, 3, (2, count))
    kernel = Kernel(range_km=40, nugget=0.3, drift_per_km=0, drift_per_100m_position=0)
    here, there = kernel.points(stations), kernel.points(cells)
    among, towards = (np.exp(-np.linalg.norm(here[:, None] - other, axis=2)) for other in (here, there))
    system = np.block([[among + 0.3 * np.eye(count), np.ones((count, 1))], [np.ones((1, count)), np.zeros((1, 1))]])
    right = np.vstack([towards, np.ones(20)])
    weights = np.linalg.solve(system, right)
    value, variance = kernel.on(stations).predict(values, cells)
    np.testing.assert_allclose(value, values @ weights[:-1], atol=0.02)
    np.testing.assert_allclose(variance, 1.3 - (weights * right).sum(axis=0), atol=0.02)


def test_leaving_a_station_out_in_closed_form_equals_removing_it():
    rng = np.random.default_rng(0)
    stations, values = site_panel(sites(rng, 15)), rng.normal(0, 2, (2, 15))
    kernel, others = Kernel(drift_per_km=0, drift_per_100m_position=0), np.arange(1, 15)
    removed = kernel.on(stations.at_places(others)).predict(values[:, others], stations.at_places(np.array([0])))
    for closed, direct in zip(kernel.on(stations).leave_one_out(values), removed, strict=True):
        np.testing.assert_allclose(closed[..., :1], direct, atol=0.02)


@pytest.mark.parametrize("method", [Knn(), Kernel()])
def test_the_date_line_is_no_edge(method):
    results = []
    for west in (16.0, 179.5):
        rng = np.random.default_rng(0)
        stations, cells = (sites(rng, 12, west).assign(lon=lambda t: (t.lon + 180) % 360 - 180) for _ in range(2))
        results.append(method.on(site_panel(stations)).predict(rng.normal(0, 2, (1, 12)), site_panel(cells))[0])
    np.testing.assert_allclose(*results, atol=0.01)
