"""Real GFS and HRRR bytes give the values that other readers find in them."""

from datetime import UTC, datetime

import eccodes
import numpy as np
import pytest
import xarray as xr
from pytest import approx

from fieldcast.errors import InputError
from fieldcast.nwp.index import read_index
from fieldcast.nwp.messages import FIELDS, Label, scan, shortest_windows
from fieldcast.nwp.runs import available_runs, newest_run
from fieldcast.nwp.sampling import open_crop, sample
from fieldcast.variables import VARIABLES
from tests.nwp.made_grib import hours, messages_of, region_at

KELVIN = 273.15
BRNO, BRNO_RUN = (49.25, 16.5), datetime(2020, 8, 4, 12, tzinfo=UTC)
IDAHO, IDAHO_RUN = (43.065, -116.759), datetime(2018, 7, 22, tzinfo=UTC)
NOW = datetime(2027, 1, 1, tzinfo=UTC)


@pytest.fixture
def values_in(tmp_path, samples, read):
    def values_in(path, points, target, source="gfs", **forecast):
        forecast = {"source": source, "path": samples / path, "sampling": "nearest"} | forecast
        region = region_at(tmp_path, points, targets=[target], **forecast)
        return read(region, newest_run(region, NOW))

    return values_in


def test_brno(values_in):
    run, table = values_in("gfs/20200804", [BRNO], "temperature")
    assert (run.init_time, run.leads, run.missing_leads, run.missing_predictors) == (BRNO_RUN, [0, 6, 12], [], [])
    assert list(table.temperature + KELVIN) == approx([287.4, 285.8, 285.8], abs=0.05)
    assert list(table.orography) == approx([350.46] * 3, abs=0.01)
    assert list(table.precipitation * 6) == approx([np.nan, 1.188, 0.250], abs=0.004, nan_ok=True)
    at_six = table.iloc[1]
    assert (at_six.wind_u, at_six.wind_v, at_six.wind_speed) == approx((1.58, -4.32, 4.60), abs=0.006)
    assert at_six.radiation == approx(26, abs=0.5)


def test_gfs_has_every_field_but_snowfall(values_in):
    every = [name for name, variable in VARIABLES.items() if variable.grib]
    run, table = values_in("gfs/20200804", [BRNO], "temperature", predictors=every)
    assert run.missing_predictors == ["snowfall"]
    at_six = table.iloc[1]
    assert at_six.temperature_min <= at_six.temperature + 0.1 <= at_six.temperature_max + 0.2
    assert at_six.wind_direction == approx(339.9, abs=0.2)
    assert at_six.sea_level_pressure - at_six.pressure == approx(41, abs=2)
    assert 5600 < at_six.height_500hpa < 5900 and 5 < at_six.specific_humidity < 12


def test_a_grid_across_greenwich_with_no_screen_temperature(values_in):
    path = "gfs/gfs.20200314.t00z.pgrb2.0p25.anl"
    _, table = values_in(path, [(48, -2), (48, 2)], "pressure")
    assert list(table.orography) == approx([82.62, 121.50], abs=0.01)
    with pytest.raises(InputError, match=r"0p25\.anl has no temperature \(TMP:2 m above ground\)"):
        values_in(path, [(48, -2)], "temperature")


def test_the_screen_temperature_is_told_from_the_surface(values_in):
    points = [BRNO, (40.75, -74)]
    run, table = values_in("gfs/gfs_sample.grib2", points, "temperature", predictors=["surface_temperature"])
    assert (run.init_time, run.leads) == (datetime(2026, 6, 16, tzinfo=UTC), [11])
    assert list(table.temperature + KELVIN) == approx([295.13, 289.03], abs=0.006)
    assert table.surface_temperature[0] + KELVIN == approx(296.74, abs=0.006)
    assert run.missing_predictors == ["orography"]


def test_a_maximum_is_not_the_temperature(values_in):
    run, table = values_in("gfs/tmax.grib2", [BRNO], "temperature_max")
    assert (run.leads, table.temperature_max[0] + KELVIN) == ([44], approx(292.66, abs=0.006))
    assert "temperature" in run.missing_predictors


@pytest.mark.parametrize(
    ("path", "source", "point", "per_hour"),
    [
        ("gfs/gfs.20200325.t18z.pgrb2.0p25.f006", "gfs", (47.5, -122.25), 0.75 / 6),
        ("gfs/gfs.20200325.t18z.pgrb2.0p25.f018", "gfs", (47.5, -122.25), 0),
        ("hrrr/subset_20201214_hrrr.t00z.wrfsfcf12.grib2", "hrrr", (33.75, -84.39), 1.677),
    ],
)
def test_the_bucket_is_taken_and_not_the_total(values_in, path, source, point, per_hour):
    assert values_in(path, [point], "precipitation", source)[1].precipitation[0] == approx(per_hour, abs=0.001)


def test_a_one_degree_grid(values_in):
    run, table = values_in("gfs/test_NOAAS3_HRES-GFS_dswrf-dlwrf_20250129T06_S27.grib", [(49, 16)], "radiation")
    assert (run.leads, table.radiation[0]) == ([27], approx(66.66, abs=0.006))


def test_humidity_aloft_is_not_taken_for_the_screen_level(values_in):
    with pytest.raises(InputError, match=r"2023-01-04T18:00:00Z .* has no relative_humidity"):
        values_in("gfs/gfs.t18z.pgrb2.0p25.f186-RH.grib2", [BRNO], "relative_humidity")


def test_full_hrrr_domain(values_in):
    _, table = values_in("hrrr/hrrr.t06z.wrfsfcf01-TMP.grib2", [(40.779, -73.88)], "surface_temperature", "hrrr")
    assert table.surface_temperature[0] + KELVIN == approx(293.55, abs=0.006)


def test_one_component_of_a_grid_wind_is_no_wind(values_in):
    with pytest.raises(InputError, match="has no wind_v"):
        values_in("hrrr/hrrr.t06z.wrfsfcf01-UGRD.grib2", [(40.779, -73.88)], "wind_u", "hrrr")


@pytest.mark.parametrize(("along_y", "flag"), [(0, 1), (5, 1), (5, 0)])
def test_wind_is_turned_to_true_north_once_and_only_if_flagged(samples, tmp_path, values_in, along_y, flag):
    handle = eccodes.codes_new_from_message((samples / "hrrr/hrrr.t06z.wrfsfcf01-UGRD.grib2").read_bytes())
    eccodes.codes_set(handle, "uvRelativeToGrid", flag)
    data = eccodes.codes_get_message(handle)
    eccodes.codes_set(handle, "parameterNumber", 3)
    eccodes.codes_set_values(handle, np.full(1799 * 1059, float(along_y)))
    (tmp_path / "wind").write_bytes(data + eccodes.codes_get_message(handle))
    row = values_in(tmp_path / "wind", [(40.779, -73.88)], "wind_speed", "hrrr")[1].iloc[0]
    angle = np.radians(0.622515 * (97.5 - 73.88)) * flag
    assert row.wind_u == approx(1.41 * np.cos(angle) + along_y * np.sin(angle), abs=0.006)
    assert row.wind_v == approx(along_y * np.cos(angle) - 1.41 * np.sin(angle), abs=0.006)
    assert row.wind_speed == approx(np.hypot(1.41, along_y), abs=0.006)


def test_idaho(tmp_path, samples, read):
    region = region_at(tmp_path, [IDAHO], source="hrrr", path=samples / "hrrr/hrrr.20180722", sampling="nearest")
    assert available_runs(region, NOW) == [IDAHO_RUN + hours(cycle) for cycle in range(24)]
    rows = [read(region, IDAHO_RUN + hours(cycle))[1].iloc[0] for cycle in (0, 12, 23)]
    assert [row.temperature + KELVIN for row in rows] == approx([296.76, 287.22, 295.92], abs=0.006)
    assert (rows[0].orography, rows[0].precipitation) == approx((2061.68, 0), abs=0.006)
    angle = np.radians(0.622515 * (97.5 - 116.759))
    assert rows[0].wind_u == approx(-1.17 * np.cos(angle) - 4.01 * np.sin(angle), abs=0.01)
    assert rows[0].wind_v == approx(-4.01 * np.cos(angle) + 1.17 * np.sin(angle), abs=0.01)


def test_every_lambert_cell_is_where_eccodes_puts_it(tmp_path, samples, store, read):
    path = samples / "hrrr/hrrr.20180722/hrrr.t00z.wrfsfcf01.grib2"
    handle = eccodes.codes_new_from_message(next(one for _, one in messages_of(path.read_bytes()) if _is(one, "2t")))
    lat, lon, kelvin = (eccodes.codes_get_array(handle, key) for key in ("latitudes", "longitudes", "values"))
    corners = [(lat[index], lon[index] - 360) for index in (0, 40, -41, -1)]
    run, _ = read(region_at(tmp_path, corners, source="hrrr", path=path), IDAHO_RUN)
    sampled = sample(open_crop(store, run), lat, lon - 360, ["temperature"], "bilinear")["temperature"]
    np.testing.assert_allclose(sampled[0] + KELVIN, kelvin, atol=0.002)
    with xr.open_dataset(store.root / run.data.key) as crop:
        assert crop.crs.grid_mapping_name == "lambert_conformal_conic"
        assert (crop.temperature.standard_name, crop.temperature.units) == ("air_temperature", "degC")
        assert crop.valid_time.values[0] == np.datetime64("2018-07-22T01:00")


def _is(message, short_name):
    return eccodes.codes_get(eccodes.codes_new_from_message(message), "shortName") == short_name


@pytest.mark.parametrize(("lead", "count"), [(0, 522), (6, 588), (12, 588)])
def test_every_message_is_found(samples, lead, count):
    assert len(list(scan((samples / f"gfs/20200804/12z/gfs.pgrb2.0p25.f{lead:03d}").read_bytes()))) == count


@pytest.mark.parametrize(
    ("name", "hour", "lead", "last_bytes", "rain_line", "rain_start", "lacks"),
    [
        ("gfs.t00z.pgrb2.0p25.f000", 0, 0, (420704797, 421212359), None, None, None),
        ("gfs.t06z.pgrb2.0p25.f021", 6, 21, (429159298, 429664477), 596, 18, {"snowfall"}),
        ("hrrr.t01z.wrfsfcf00.grib2", 1, 0, (36362081, 37527636), None, None, None),
        ("hrrr.t09z.wrfsfcf05.grib2", 9, 5, (45796688, 47071209), 90, 4, {"temperature_min", "temperature_max"}),
    ],
)
def test_real_indexes(samples, name, hour, lead, last_bytes, rain_line, rain_start, lacks):
    text = (samples / f"idx/{name}.idx").read_text()
    chosen = shortest_windows(read_index(text, datetime(2022, 10, 14, hour, tzinfo=UTC)))
    assert chosen["temperature", lead][1] == (last_bytes[0], last_bytes[1] + 1)
    assert chosen["cloud_cover", lead][0] == Label("cloud_cover", lead, lead)
    if rain_line is None:
        assert ("precipitation", lead) not in chosen
    else:
        label, (offset, _) = chosen["precipitation", lead]
        assert (label.start, offset) == (rain_start, int(text.splitlines()[rain_line - 1].split(":")[1]))
        assert FIELDS.keys() - {name for name, _ in chosen} == lacks
