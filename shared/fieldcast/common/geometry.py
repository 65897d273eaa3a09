"""Distances between many points at once."""

from collections.abc import Iterator

import numpy as np

from fieldcast.common.arrays import Floats

EARTH_RADIUS_KM = 6371.0
_BLOCK_PAIRS = 2**17


def on_globe_km(lat: Floats, lon: Floats) -> Floats:
    """Return points in space, a row each. Straight lines between them hold at the poles and across the date line."""
    lat, lon = np.radians(lat, dtype=float), np.radians(lon, dtype=float)
    ring = EARTH_RADIUS_KM * np.cos(lat)
    return np.column_stack([ring * np.cos(lon), ring * np.sin(lon), EARTH_RADIUS_KM * np.sin(lat)])


def distance_blocks(targets: Floats, sources: Floats) -> Iterator[tuple[slice, Floats]]:
    """Yield some targets at a time, and their float32 distances as (source, target); a block fits the CPU's cache."""
    centre = sources.mean(axis=0)
    sources = sources - centre
    # |s − t|² = |s|² − 2 s·t + |t|² is one matrix product. It cancels for near points, hence float64.
    left = np.column_stack([-2 * sources, (sources**2).sum(axis=1), np.ones(len(sources))])
    size = max(_BLOCK_PAIRS // len(sources), 256)
    for start in range(0, len(targets), size):
        block = np.ascontiguousarray(targets[start : start + size].T) - centre[:, None]
        squares = (left @ np.vstack([block, np.ones(block.shape[1]), (block**2).sum(axis=0)])).astype(np.float32)
        yield slice(start, start + size), np.sqrt(np.abs(squares, out=squares), out=squares)


def distances(targets: Floats, sources: Floats) -> Floats:
    """Return all distances as (source, target)."""
    if not (len(targets) and len(sources)):
        return np.empty((len(sources), len(targets)), np.float32)
    return np.hstack([block for _, block in distance_blocks(targets, sources)])
