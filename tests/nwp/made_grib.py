"""GRIB2 with values that a test chooses, written by ecCodes, and the index that NCEP would put beside it."""

from datetime import UTC, datetime, timedelta
from functools import cache

import eccodes
import numpy as np

from fieldcast.region import Region

RUN = datetime(2024, 4, 20, 6, tzinfo=UTC)
MORAVIA = {"south": 47, "north": 51, "west": 14, "east": 19, "step": 0.25}
WORLD = {"south": -90, "north": 90, "west": 0, "east": 358, "step": 2}
CODES = {
    "TMP": (0, 0, 103, 2),
    "DPT": (0, 6, 103, 2),
    "UGRD": (2, 2, 103, 10),
    "VGRD": (2, 3, 103, 10),
    "APCP": (1, 8, 1, 0),
    "DSWRF": (4, 192, 1, 0),
    "TCDC": (6, 1, 10, 0),
    "HGT": (3, 5, 1, 0),
    "VIS": (19, 0, 1, 0),
}


def message(name, values, lead, *, start=None, run=RUN, grid=MORAVIA, **keys):
    """Return one field and its index text. `values` is a number, or a function of latitude and longitude."""
    lat = np.arange(grid["north"], grid["south"] - 1e-9, -grid["step"])
    lon = np.arange(grid["west"], grid["east"] + 1e-9, grid["step"])
    category, number, kind, level = CODES[name]
    settings = {
        "centre": 7,
        "dataDate": int(f"{run:%Y%m%d}"),
        "dataTime": run.hour * 100,
        "Ni": len(lon),
        "Nj": len(lat),
        "latitudeOfFirstGridPointInDegrees": float(lat[0]),
        "latitudeOfLastGridPointInDegrees": float(lat[-1]),
        "longitudeOfFirstGridPointInDegrees": float(lon[0] % 360),
        "longitudeOfLastGridPointInDegrees": float(lon[-1] % 360),
        "iDirectionIncrementInDegrees": float(grid["step"]),
        "jDirectionIncrementInDegrees": float(grid["step"]),
        "productDefinitionTemplateNumber": 0 if start is None else 8,
        "parameterCategory": category,
        "parameterNumber": number,
        "typeOfFirstFixedSurface": kind,
        "scaleFactorOfFirstFixedSurface": 0,
        "scaledValueOfFirstFixedSurface": level,
        "forecastTime": lead if start is None else start,
        "bitsPerValue": 24,
    }
    if start is not None:
        window = {"indicatorOfUnitForTimeRange": 1, "lengthOfTimeRange": lead - start}
        settings |= {"typeOfStatisticalProcessing": int(name == "APCP")} | window
    handle = eccodes.codes_grib_new_from_samples("regular_ll_sfc_grib2")
    for key, value in (settings | keys).items():
        eccodes.codes_set(handle, key, value)
    field = values(lat[:, None], lon[None, :]) if callable(values) else values
    eccodes.codes_set_values(handle, np.broadcast_to(field, (len(lat), len(lon))).astype(float).ravel())
    data = eccodes.codes_get_message(handle)
    eccodes.codes_release(handle)
    return data


def rain_in(hour):
    return 0.5 * (hour % 5)


def sun_in(hour):
    return 30.0 * (hour % 7)


@cache
def gfs_lead(lead, *, run=RUN, without=()):
    """Return a lead's messages as GFS has them: rain and sun over windows that restart every six hours."""
    start = (lead - 1) // 6 * 6
    fields = [
        ("VIS", 9000, None),
        ("HGT", lambda lat, lon: 300 + lat, None),
        ("TMP", lambda lat, lon: 273.15 + lead + lat / 10, None),
        ("DPT", 275.15, None),
        ("UGRD", 3, None),
        ("VGRD", -4, None),
        ("APCP", sum(map(rain_in, range(start + 1, lead + 1))), start),
        ("APCP", sum(map(rain_in, range(1, lead + 1))), 0),
        ("TCDC", 40, None),
        ("TCDC", 90, start),
        ("DSWRF", np.mean([sun_in(hour) for hour in range(start + 1, lead + 1)]), start),
    ]
    return b"".join(
        message(name, values, lead, start=since, run=run) for name, values, since in fields if name not in without
    )


_INDEX_NAMES = {
    "2t": "TMP",
    "2d": "DPT",
    "10u": "UGRD",
    "10v": "VGRD",
    "tp": "APCP",
    "sdswrf": "DSWRF",
    "tcc": "TCDC",
    "orog": "HGT",
    "t": "TMP",
}
_INDEX_LEVELS = {1: "surface", 10: "entire atmosphere", 103: "{} m above ground"}


def messages_of(data):
    """Yield each message's offset and bytes."""
    offset = 0
    while offset < len(data):
        length = int.from_bytes(data[offset + 8 : offset + 16])
        yield offset, data[offset : offset + length]
        offset += length


def index_of(data):
    """Return a file's index, from what ecCodes reads in it."""
    lines = []
    for number, (offset, one) in enumerate(messages_of(data), 1):
        handle = eccodes.codes_new_from_message(one)
        short, steps, kind = (eccodes.codes_get(handle, key) for key in ("shortName", "stepRange", "stepType"))
        numbers = ("dataDate", "hour", "typeOfFirstFixedSurface", "level")
        day, hour, surface, level = (eccodes.codes_get(handle, key, int) for key in numbers)
        eccodes.codes_release(handle)
        statistic = {"instant": "", "accum": "acc ", "avg": "ave "}.get(kind, f"{kind} ")
        step = "anl" if steps == "0" else f"{steps} hour {statistic}fcst"
        where = _INDEX_LEVELS.get(surface, "elsewhere").format(level)
        lines.append(f"{number}:{offset}:d={day}{hour:02d}:{_INDEX_NAMES.get(short, 'OTHER')}:{where}:{step}:\n")
    return "".join(lines).encode()


def restamped(data, run):
    """Return a file with another start time, and every other byte as it was."""
    stamp = run.year.to_bytes(2) + bytes([run.month, run.day, run.hour])
    return b"".join(one[:28] + stamp + one[33:] for _, one in messages_of(data))


def region_at(folder, points, *, targets=("temperature",), **forecast):
    """Return a region whose stations are called s0, s1 and so on."""
    path = folder / "stations.csv"
    path.write_text("station,lat,lon\n" + "".join(f"s{n},{lat},{lon}\n" for n, (lat, lon) in enumerate(points)))
    given = {"name": "test", "targets": targets, "forecast": {"source": "gfs"} | forecast, "stations": {"path": path}}
    return Region.model_validate(given)


def hours(count):
    return timedelta(hours=count)


def gfs_key(run, lead):
    return f"/gfs.{run:%Y%m%d/%H}/atmos/gfs.t{run:%H}z.pgrb2.0p25.f{lead:03d}"


def publish(host, leads, run=RUN, *, key=None, without=()):
    """Put leads and their indexes on a stand-in, under GFS's keys."""
    for lead in leads:
        data, path = restamped(gfs_lead(lead, without=tuple(without)), run), key or gfs_key(run, lead)
        host.files |= {path: data, f"{path}.idx": index_of(data)}
