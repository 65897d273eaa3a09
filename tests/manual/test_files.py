"""The files and messages that the pages show, read as the product reads them."""

import asyncio
import json
import tomllib
from datetime import UTC, datetime
from uuid import uuid4

import pytest

from fieldcast.region import load_region
from fieldcast.stations.history import stored_readings
from fieldcast.store.opening import open_store
from fieldcast_schemas.alerts import Alert
from fieldcast_schemas.messages import PollDue
from fieldcast_services import forecast, station_feeder
from fieldcast_services.context import Context
from tests.manual.pages import runs, take_all
from tests.stations.test_sources import create, send

NEEDED = {"name": 'name = "r"\n', "forecast": 'forecast.source = "gfs"\n'}


@pytest.mark.parametrize("block", take_all("toml"), ids=lambda block: block.page)
def test_every_region_file_and_part_of_one_loads(tmp_path, block):
    lacking = [line for key, line in NEEDED.items() if key not in tomllib.loads(block.text)]
    grid = "grid.bbox = [16, 49, 17, 50]\n" * ("[grid]" not in block.text)
    (file := tmp_path / "region.toml").write_text("".join([*lacking, grid, block.text]))

    assert load_region(file).model_fields_set >= tomllib.loads(block.text).keys()


@runs(table="forecast-sources.md: station,init_time")
def test_the_forecast_table_gives_a_forecast(tmp_path, table):
    (tmp_path / "runs.csv").write_text(table.text)
    (tmp_path / "stations.csv").write_text("station,lat,lon,elevation\nnorth-slope,49,16,412\n")
    source = 'forecast = {source = "table", path = "runs.csv", latency = "4h"}'
    (tmp_path / "region.toml").write_text(f'name = "r"\n{source}\nstations.path = "stations.csv"')

    (series,) = forecast(tmp_path / "region.toml", store=tmp_path / "store").station_values

    # The station is 100 m above the model's ground.
    assert (series.raw, series.value) == ([-1.2], [pytest.approx(-1.2 - 0.65)])


@runs(message='stations.md: "station"')
def test_the_reading_is_taken_from_a_topic(kafka, tmp_path, message):
    (tmp_path / "stations.csv").write_text("station,lat,lon,elevation\n007,49,16,200\n")
    source = f'stations.path = "stations.csv"\n[[observations]]\nsource = "kafka"\ntopic = "{(topic := uuid4().hex)}"'
    (tmp_path / "region.toml").write_text("".join([*NEEDED.values(), source]))
    region, store, now = load_region(tmp_path / "region.toml"), open_store(tmp_path / "store"), datetime.now(UTC)
    asyncio.run(create(topic))
    asyncio.run(send(topic, json.loads(message.text)))

    station_feeder.handle(PollDue(region="r", time=now), Context(store, {"r": region}))

    stored = stored_readings(region, store, datetime(2024, 4, 20, tzinfo=UTC), datetime(2024, 4, 21, tzinfo=UTC))
    assert stored.set_index("variable")["value"].to_dict() == pytest.approx({"temperature": 3.5, "wind_speed": 1.2})


@runs(message='subscribing.md: "supersedes"')
def test_the_alert_has_every_field_of_a_real_one_and_no_other(message):
    assert Alert.model_validate_json(message.text).model_dump(mode="json") == json.loads(message.text)
