"""Land cover reaches the map, on a simulated region."""

import numpy as np
import pandas as pd
import rasterio

from fieldcast.region import load_region
from fieldcast.simulation.region import write_simulated_region
from fieldcast.terrain.grid import grid_for
from fieldcast_services import forecast
from tests.terrain.made_rasters import write_dem

TOWNS_WARMTH_C = 3


def in_town(lat, lon):
    """A chequerboard too fine for interpolation between the stations to find."""
    return (np.floor(lat * 50) + np.floor(lon * 40)) % 2 == 0


def test_towns_without_a_station_get_the_warmth_of_those_with_one(tmp_path):
    path = write_simulated_region(tmp_path, days=20, leads=12, stations=36, cells=90)
    stations = pd.read_csv(tmp_path / "stations.csv", index_col="station")
    readings = pd.read_csv(tmp_path / "observations.csv")
    readings["temperature"] += TOWNS_WARMTH_C * readings.station.map(in_town(stations.lat, stations.lon))
    readings.to_csv(tmp_path / "observations.csv", index=False)
    write_dem(tmp_path / "cover.tif", [-84.5, 36.4, -84, 36.8], lambda *at: np.where(in_town(*at), 50, 40), pixels=400)
    town = in_town(*grid_for(load_region(path).grid).lat_lon())

    def warmth(name):
        forecast(path, output=tmp_path / name, store=tmp_path / "store")
        with rasterio.open(tmp_path / name / "temperature.tif") as raster:
            mean = raster.read().mean(axis=0)
        return mean[town].mean() - mean[~town].mean()

    assert abs(warmth("without")) < 0.5
    path.write_text(path.read_text() + 'land_cover = "cover.tif"\n')
    assert TOWNS_WARMTH_C / 2 < warmth("with") < TOWNS_WARMTH_C
