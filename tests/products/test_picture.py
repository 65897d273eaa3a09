"""map.png, read back as pixels and as text."""

from datetime import UTC, datetime, timedelta
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from PIL import Image

from fieldcast.products.colours import BLANK, colour_scale, hill_shade
from fieldcast.products.picture import MARGIN, WARNING, draw_map
from fieldcast.terrain.grid import grid_for
from fieldcast.terrain.ground import Terrain
from fieldcast.variables import VARIABLES
from tests.terrain.made_rasters import hills, region_on

RUN = datetime(2024, 4, 20, 6, tzinfo=UTC)
BOX = [16.05, 49.05, 16.95, 49.95]


def draw(bbox=BOX, variable="temperature", *, value=lambda ground: 5 - ground / 100, notes=(), **settings):
    region = region_on(bbox, resolution=1000, dem="dem.tif").model_copy(update=settings)
    grid = grid_for(region.grid)
    lat, lon = grid.lat_lon()
    ground, flat = hills(lat, lon), np.zeros(grid.shape)
    stations = {"lat": [lat.mean(), 0], "lon": [lon[0, 1], 0], "value": [1, np.nan], "observed": [True, False]}
    png = draw_map(
        region=region,
        variable=variable,
        init_time=RUN,
        valid_time=RUN + timedelta(hours=22),
        raw=flat + 3,
        value=value(ground),
        terrain=Terrain(grid, ground, flat, flat, flat, flat),
        stations=pd.DataFrame(stations),
        notes=list(notes),
    )
    return Image.open(BytesIO(png))


def pixels(picture):
    return np.asarray(picture.convert("RGB")).astype(int)


def share(part, colour):
    return (np.abs(part - 255 * np.array(to_rgb(colour))).max(axis=-1) <= 1).mean()


def test_frost_is_blue_on_the_forecasts_side_only_and_north_is_up():
    image = pixels(draw(value=lambda ground: np.where(np.indices(ground.shape)[0] < 50, -2.0, 3)))[:900]
    rows, columns = np.nonzero(image[..., 2] > image[..., 0] + 40)
    assert len(rows) > 200_000 and columns.min() > image.shape[1] / 2 and rows.max() < 600


def test_the_title_is_in_local_time_and_notes_stay_text():
    picture = draw(timezone="Europe/Prague", notes=[note := r"Station $\frac{$ is silent."])
    assert picture.text["Title"] == "Temperature, Sun 21 Apr 2024, 06:00 CEST"
    assert note in picture.text["Description"] and "Copernicus" not in picture.text["Description"]


@pytest.mark.parametrize("simulated", [True, False])
def test_only_simulated_weather_wears_the_badge(simulated):
    assert (share(pixels(draw(simulated=simulated))[:100], WARNING) > 0.01) == simulated


@pytest.mark.parametrize(
    "bbox", [[16, 45, 16.1, 50], [10, 49, 20, 49.05], [179.5, -17, -179.5, -16], [0, 0, 0.02, 0.02]]
)
def test_text_stays_on_the_page_whatever_the_box(bbox):
    notes = ["105 of 711 stations have no recent temperature: " + "ADMC1, BGCO3, BKLN2, " * 20]
    image = pixels(draw(bbox, "temperature_min", notes=notes, simulated=True))
    assert (image[:, -MARGIN // 8 :] == 255).all() and (image[-3:] == 255).all()


@pytest.mark.parametrize("variable", ["precipitation", "relative_humidity"])
def test_a_flat_field_is_coloured_and_an_empty_one_is_blank(variable):
    flat, empty = (draw(variable=variable, value=lambda ground, level=level: ground * level) for level in (0, np.nan))
    assert share(pixels(flat), BLANK) < 0.01 < 0.25 < share(pixels(empty), BLANK)


def test_noise_is_not_stretched_into_a_pattern():
    scale = colour_scale(VARIABLES["temperature"], [np.array([12.0, 12.01])])
    assert np.ptp(scale.colours(np.array([12.0, 12.01])), axis=0).max() < 0.05


def test_slopes_that_face_north_west_are_lit():
    facing_north_west, facing_south_east = hill_shade(np.array([-0.1, 0.1]), np.array([0.1, -0.1]))
    assert facing_north_west > 0 > facing_south_east
