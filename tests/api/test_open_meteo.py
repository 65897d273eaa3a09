"""`/v1/forecast` as Open-Meteo's clients use it."""

import asyncio
from datetime import UTC, datetime

import pandas as pd
import pytest
from open_meteo import HourlyParameters, OpenMeteo, OpenMeteoError

from fieldcast.issuing.manifests import manifest_key
from fieldcast.store.parquet import from_parquet, to_parquet
from tests.api.conftest import POINT, ok, refused
from tests.api.made import HOUR, INSIDE, hours_ago, publish

RUN = datetime(2024, 4, 20, tzinfo=UTC)
DAY = {"start_date": "2024-04-20", "end_date": "2024-04-20"}
STATION = {"latitude": 50, "longitude": 17}
TEMPERATURE = INSIDE | {"hourly": "temperature_2m"}


def known(reply, name="temperature_2m"):
    pairs = zip(reply["hourly"]["time"], reply["hourly"][name], strict=True)
    return {time: value for time, value in pairs if value is not None}


def test_a_client_library_works_with_only_its_host_changed(serve, store):
    publish(store, hours_ago(2), leads=30)
    address = serve(store).base_url

    class Moved(OpenMeteo):
        async def _request(self, url):
            return await super()._request(url.with_scheme("http").with_host(address.host).with_port(address.port))

    async def ask(**point):
        async with Moved() as client:
            asked = [HourlyParameters.TEMPERATURE_2M]
            return await client.forecast(**point, hourly=asked, current=asked, timezone="Asia/Tokyo")

    forecast = asyncio.run(ask(**INSIDE))

    assert len(forecast.hourly.time) == 7 * 24
    assert forecast.hourly.time[0].hour == 0
    assert (forecast.utc_offset_seconds, forecast.elevation) == (9 * 3600, 300)
    assert forecast.current.temperature_2m == forecast.hourly.temperature_2m[forecast.current.time.hour] >= 2
    with pytest.raises(OpenMeteoError, match="No forecast covers"):
        asyncio.run(ask(latitude=0, longitude=0))


def test_each_hour_comes_from_the_latest_run_that_covers_it_even_on_another_grid(serve, store):
    publish(store, RUN + 3 * HOUR, leads=2, level=200)
    publish(store, RUN, leads=12, level=100, resolution=1000)

    reply = ok(serve(store).get("/v1/forecast", params=TEMPERATURE | DAY))

    assert reply["hourly"]["temperature_2m"] == [None, 101, 102, 103, 201, 202, *range(106, 113), *[None] * 11]
    assert reply["fieldcast"]["init_time"] == "2024-04-20T03:00:00Z"


@pytest.mark.parametrize(
    ("query", "first", "offset"),
    [
        ({}, "2024-04-20T01:00", 0),
        ({"timezone": "auto"}, "2024-04-20T03:00", 7200),
        ({"timezone": "asia/kolkata"}, "2024-04-20T06:30", 19800),
        ({"timezone": "America/Denver", "start_date": "2024-04-19"}, "2024-04-19T19:00", -21600),
        ({"timezone": "auto", "timeformat": "unixtime"}, 1713574800, 7200),
        ({"start_hour": "2024-04-20T01:00", "end_hour": "2024-04-20T02:00"}, "2024-04-20T01:00", 0),
    ],
)
def test_times_are_local(serve, store, query, first, offset):
    publish(store, RUN, box=None)
    beside_a_station = {"latitude": 50.004, "longitude": 17.004}

    reply = ok(serve(store).get("/v1/forecast", params=TEMPERATURE | beside_a_station | DAY | query))

    assert (next(iter(known(reply).items())), reply["utc_offset_seconds"]) == ((first, 1), offset)
    assert (reply["fieldcast"]["station"], reply["latitude"]) == ("101", 50)


def test_the_day_on_which_the_clocks_change_keeps_one_offset_and_24_hours(serve, store):
    publish(store, datetime(2024, 3, 30, 12, tzinfo=UTC), leads=48)
    query = {"start_date": "2024-03-31", "end_date": "2024-03-31", "timezone": "auto"}
    daily = {"daily": "temperature_2m_min,temperature_2m_max"}

    reply = ok(serve(store).get("/v1/forecast", params=TEMPERATURE | query | daily))

    assert (reply["utc_offset_seconds"], reply["hourly"]["temperature_2m"]) == (7200, list(range(10, 34)))
    assert reply["daily"] == {"time": ["2024-03-31"], "temperature_2m_min": [10], "temperature_2m_max": [33]}


@pytest.mark.parametrize(
    ("variable", "query", "unit", "value"),
    [
        ("temperature", {"hourly": "temperature_2m_q90", "temperature_unit": "fahrenheit"}, "°F", 51.8),
        ("wind_speed", {"hourly": "wind_speed_10m"}, "km/h", 36),
        ("wind_speed", {"hourly": "windspeed_10m", "windspeed_unit": "kn"}, "kn", 19.44),
        ("wind_speed", {"hourly": "wind_speed_10m", "wind_speed_unit": "mph"}, "mp/h", 22.37),
        ("precipitation", {"hourly": "precipitation", "precipitation_unit": "inch"}, "inch", 0.394),
    ],
)
def test_units_are_open_meteos(serve, store, variable, query, unit, value):
    publish(store, RUN, leads=1, level=9, variable=variable)
    reply = ok(serve(store).get("/v1/forecast", params=INSIDE | query))
    assert (reply["hourly_units"][query["hourly"]], *known(reply, query["hourly"]).values()) == (unit, value)


def test_a_forecast_says_when_it_is_stale_and_a_real_fresh_region_wins_a_point(serve, store):
    publish(store, hours_ago(1), region="made-up", simulated=True)
    publish(store, RUN, region="expired")
    publish(store, hours_ago(19), region="overdue", leads=48)
    publish(store, hours_ago(13), region="overdue", leads=48)
    publish(store, hours_ago(17), region="timely", leads=48, resolution=2000)
    publish(store, hours_ago(11), region="timely", leads=48, resolution=2000)
    api = serve(store)

    stale = {each["name"]: each["stale"] for each in ok(api.get("/v1/regions"))}
    assert stale == {"expired": True, "made-up": False, "overdue": True, "timely": False}
    assert ok(api.get("/v1/forecast", params=INSIDE))["fieldcast"]["region"] == "timely"
    old = ok(api.get("/v1/forecast", params=TEMPERATURE | {"region": "expired"}))
    assert (old["fieldcast"]["stale"], min(known(old))) == (True, "2024-04-20T01:00")


def test_several_points_give_a_list(api):
    query = {"latitude": "36.6,36.5", "longitude": "-84.2,-84.3", "hourly": ["temperature_2m", "wind_speed_10m"]}
    first, second = ok(api.get("/v1/forecast", params=query))
    assert first["hourly"] == ok(api.get("/v1/forecast", params=query | POINT))["hourly"] != second["hourly"]
    assert list(first["hourly"]) == ["time", "temperature_2m", "wind_speed_10m"]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"latitude": 91}, "latitude.0: Input should be less than or equal to 90"),
        ({"longitude": "nan"}, "finite"),
        ({"latitude": "1,2"}, "same number"),
        ({"latitude": "1," * 101}, "at most 100"),
        ({"latitude": 0}, "No forecast covers latitude 0, longitude -84.2"),
        ({"hourly": "weather_code"}, "no hourly variable 'weather_code'; it has temperature_2m, "),
        ({"timezone": "Europe/Prag"}, "'Europe/Prague'"),
        ({"start_date": "2025-04-15"}, "both start_date and end_date"),
        ({"start_date": "2025-04-15", "end_date": "2025-04-14"}, "must not be before"),
        ({"forecast_days": 17}, "16"),
        ({"format": "flatbuffers"}, "'json'"),
    ],
)
def test_a_bad_request_is_refused_in_open_meteos_shape(api, query, cause):
    assert cause in refused(api.get("/v1/forecast", params=POINT | query), 400)


def test_a_run_that_ends_within_a_night_does_not_hide_the_frost_of_one_that_spans_it(serve, store):
    """HRRR's runs reach 48 hours four times a day, and 18 in between."""
    night = RUN + 16 * HOUR, RUN + 31 * HOUR
    publish(store, RUN, leads=48, level=-3, box=None, night=night)
    publish(store, RUN + HOUR, leads=18, level=9, box=None, night=night)
    publish(store, RUN + HOUR, leads=18, level=9, box=None, night=night, region="short")
    api, query = serve(store), STATION | {"daily": "night_minimum,frost_probability", "forecast_days": 2}

    both, alone = (ok(api.get("/v1/forecast", params=query | {"region": name})) for name in ("r", "short"))

    assert (both["daily"]["night_minimum"][1], both["daily"]["frost_probability"][1]) == (-3, 100)
    assert [(each["value"], each["whole"]) for each in ok(api.get("/v1/regions/r/fields"))] == [(-3, True)]
    assert both["fieldcast"]["partial_nights"] == []
    assert (alone["daily"]["night_minimum"][1], alone["fieldcast"]["partial_nights"]) == (9, ["2024-04-21T07:00:00Z"])


@pytest.mark.parametrize(
    "rival",
    [{"simulated": True, "box": None}, {"simulated": True}, {"box": None, "init_time": RUN}, {"init_time": RUN}],
)
def test_a_real_fresh_station_wins_a_point_from_a_simulated_or_stale_region(serve, store, rival):
    publish(store, **{"init_time": hours_ago(1), "region": "a", "box": (16.9, 49.9, 17.1, 50.1)} | rival)
    publish(store, hours_ago(1), region="farm", box=None)
    assert ok(serve(store).get("/v1/forecast", params=STATION))["fieldcast"]["region"] == "farm"


@pytest.mark.parametrize("order", [1, -1])
def test_a_days_maximum_is_that_of_the_target_of_that_name_in_any_order_of_targets(serve, store, order):
    hourly = publish(store, RUN - HOUR, leads=24, box=None, region="unused")
    own = publish(store, RUN - HOUR, leads=24, box=None, region="unused-too", variable="temperature_max", level=2)
    rows = pd.concat(from_parquet(store.get(each.stations)) for each in (hourly, own))
    units = dict([*hourly.units.items(), *own.units.items()][::order])
    both = hourly.model_copy(update={"region": "r", "units": units, "stations": store.put("r/t", "", to_parquet(rows))})
    store.record(manifest_key(both), both)

    reply = ok(serve(store).get("/v1/forecast", params=STATION | DAY | {"daily": "temperature_2m_max", "region": "r"}))

    assert reply["daily"]["temperature_2m_max"] == [26]
