"""The kriging kernel that makes past fields most likely, under a weak prior."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize

from fieldcast.common.arrays import Floats, Ints
from fieldcast.features.panel import Panel
from fieldcast.superres.kriging import Kernel

FITTED = [name for name in Kernel.model_fields if name != "method"]
PRIOR_LOG_DEVIATION = 1.0
INDEPENDENT_FIELDS = 4
"""Stations keep their biases, so however many moments there are, they tell as much as a few independent ones."""
MOST_MOMENTS = 100
TILE_STATIONS = 120
MOST_TILES = 6


def fit_kernel(stations: Panel, values: Floats) -> Kernel:
    """Fit to values of (moment, station), which may have gaps."""
    values = values[np.isfinite(values).any(axis=1)]
    values = values[:: -(-len(values) // MOST_MOMENTS)]
    usual = np.flatnonzero(np.isfinite(values).mean(axis=0) >= 0.5)
    if len(usual) < 3:
        return Kernel()
    stations, values = stations.at_places(usual), _filled(values[:, usual])
    tiles = [(stations.at_places(tile), values[:, tile]) for tile in _tiles(stations)]
    tiles = [(tile, field - field.mean(axis=1, keepdims=True)) for tile, field in tiles]
    centre = np.log([getattr(Kernel(), name) for name in FITTED])

    def kernel(offsets: Floats) -> Kernel:
        return Kernel.model_validate(dict(zip(FITTED, np.exp(centre + offsets), strict=True)))

    def cost(offsets: Floats) -> float:
        prior = 0.5 * float(offsets @ offsets) / PRIOR_LOG_DEVIATION**2
        return prior + INDEPENDENT_FIELDS * _surprise(kernel(offsets), tiles)

    # Distances are float32, so the gradient needs a step well above their rounding.
    options = {"eps": 0.01, "maxiter": 12, "ftol": 1e-4}
    return kernel(minimize(cost, np.zeros(len(FITTED)), bounds=[(-4, 4)] * len(FITTED), options=options).x)


def _filled(values: Floats) -> Floats:
    """Fill gaps with the station's usual departure from the moment's mean."""
    values = values[np.isfinite(values).any(axis=1)]
    departures = values - np.nanmean(values, axis=1, keepdims=True)
    filled: Floats = np.where(np.isnan(departures), np.nanmean(departures, axis=0), departures)
    return filled


def _tiles(stations: Panel) -> list[Ints]:
    """Split a large network into compact parts, whose likelihoods are far cheaper than the whole's."""
    points = Kernel().points(stations)[:, :3]
    tiles: list[Ints] = [np.arange(len(points))]
    while len(tiles[0]) > TILE_STATIONS:
        ordered = (
            tile[np.argsort(points[tile, np.ptp(points[tile], axis=0).argmax()], kind="stable")] for tile in tiles
        )
        tiles = [half for tile in ordered for half in np.array_split(tile, 2)]
    return tiles[:: -(-len(tiles) // MOST_TILES)]


def _surprise(kernel: Kernel, tiles: list[tuple[Panel, Floats]]) -> float:
    """Return the negative log-likelihood of one field, at the variance that suits the kernel best."""
    log_determinant, squares, freedom = 0.0, 1e-12, 0
    for stations, values in tiles:
        root = cholesky(kernel.covariance(stations), lower=True, check_finite=False)
        log_determinant += 2 * float(np.log(np.diag(root)).sum())
        squares += float((solve_triangular(root, values.T, lower=True, check_finite=False) ** 2).sum()) / len(values)
        freedom += len(root) - 1
    return 0.5 * (log_determinant + freedom * float(np.log(squares / freedom)))
