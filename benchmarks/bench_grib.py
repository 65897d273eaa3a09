"""Local GRIB2 beside xarray with cfgrib, and what a live run asks of stored history."""

import tempfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import xarray as xr

from benchmarks.harness import Row, median_seconds, real_data
from fieldcast.nwp.at_stations import at_stations
from fieldcast.nwp.folder import runs_in
from fieldcast.nwp.runs import ingest
from fieldcast.nwp.sampling import open_crop, sample
from fieldcast.nwp.stored import save, stored_runs
from fieldcast.region import load_region
from fieldcast.stations.station_list import read_station_list
from fieldcast.store.opening import open_store
from tests.nwp.made_grib import RUN, gfs_lead, hours, region_at

BRNO_RUN = datetime(2020, 8, 4, 12, tzinfo=UTC)
PEER_FILTERS = [
    {"typeOfLevel": "heightAboveGround", "shortName": ["2t", "2d"]},
    {"typeOfLevel": "heightAboveGround", "shortName": ["10u", "10v"]},
    {"typeOfLevel": "surface", "shortName": ["orog", "tp", "sdswrf"]},
]
"""cfgrib cannot hold two heights in one dataset. Cloud cover, which Fieldcast reads too, would take a fourth call."""


def measure():
    with tempfile.TemporaryDirectory() as scratch:
        return [_brno(Path(scratch)), *_history(Path(scratch))]


def _brno(scratch):
    region = load_region(real_data() / "cases/brno/region.toml")
    files = sorted(path for path in region.forecast.path.rglob("*") if path.is_file())

    def ours():
        runs_in.cache_clear()
        store = open_store(tempfile.mkdtemp(dir=scratch))
        ingest(region, store, BRNO_RUN)
        return store

    def peer():
        options = [{"filter_by_keys": keys, "indexpath": ""} for keys in PEER_FILTERS]
        return [[xr.open_dataset(file, engine="cfgrib", **one).load() for one in options] for file in files]

    store = ours()
    crop = open_crop(store, stored_runs(region, store, None, BRNO_RUN)[0])
    theirs = [groups[0].t2m.sel(latitude=crop.y.values, longitude=crop.x.values) - 273.15 for groups in peer()]
    np.testing.assert_allclose(crop.temperature, theirs, atol=0.002)
    seconds, peer_seconds = median_seconds(ours), median_seconds(peer, 3)
    detail = f"{seconds:.3f} s with cropping and storing; xarray.open_dataset {peer_seconds:.2f} s"
    return Row("Brno GRIB files, against cfgrib", peer_seconds / seconds, "×", at_least=5, detail=detail)


def _history(scratch):
    random = np.random.default_rng(0)
    (scratch / "run").write_bytes(b"".join(gfs_lead(lead) for lead in range(1, 49)))
    region = region_at(scratch, random.uniform((48.6, 16), (49.3, 17.3), (36, 2)), path=scratch / "run")
    store, stations = open_store(scratch / "history"), read_station_list(region)
    ingest(region, store, RUN)
    (first,) = stored_runs(region, store, None, RUN)
    for count in range(1, 240):
        save(region, store, first.model_copy(update={"init_time": RUN - hours(6 * count)}))

    def history():
        return at_stations(region, store, stored_runs(region, store, RUN - hours(24 * 60), RUN), stations)

    def cells():
        for block in np.array_split(points, 64):
            sample(crop, *block.T, ["temperature"], "bilinear")

    rows = history().given.sum()
    crop, points = open_crop(store, first), random.uniform((48.7, 16.1), (49.2, 17.2), (10**6, 2))
    return [
        Row(
            "240 stored runs at 36 stations, warm", median_seconds(history), "s", at_most=0.25, detail=f"{rows:,} rows"
        ),
        Row("One field of 48 leads at 1M points", median_seconds(cells, 3), "s", detail="bilinear, in 64 blocks"),
    ]
