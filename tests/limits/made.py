"""A small region for a test to enlarge in one way."""

import pandas as pd

from tests.terrain.made_rasters import write_dem

START = pd.Timestamp("2024-04-20", tz="UTC")
BOX = [16.0, 49.0, 16.7, 49.45]
HEADER = "station,time,temperature\n"
READINGS = '[[observations]]\npath = "readings"\n'
TABLE = 'source = "table"\npath = "forecasts.csv"\nlatency = "0h"\n'
FORECAST = ("forecast", "region.toml")


def write_region(folder, rest=READINGS, *, forecast='source = "gfs"\n', stations=1):
    """The stations are s0, s1 and so on."""
    rows = (f"s{number},{49.1 + number % 300 / 1000},{16.1 + number // 300 / 1000},300\n" for number in range(stations))
    (folder / "stations.csv").write_text("station,lat,lon,elevation\n" + "".join(rows))
    text = f'name = "large"\n[forecast]\n{forecast}[stations]\npath = "stations.csv"\n{rest}'
    (folder / "region.toml").write_text(text)


def write_forecasts(folder, leads=(1,), runs=0, stations=0, **predictors):
    """Runs and leads are in hours. The three are lined up row by row."""
    rows = pd.DataFrame({"lead": leads, "run": runs, "station": stations})
    starts = START + pd.to_timedelta(rows["run"], "h")
    columns = {"station": "s" + rows["station"].astype(str), "init_time": starts}
    columns |= {"valid_time": starts + pd.to_timedelta(rows["lead"], "h"), "temperature": 5}
    pd.DataFrame(columns | predictors).to_csv(folder / "forecasts.csv", index=False)


def write_mapped_region(folder, rest="", *, leads=(1,), resolution=100):
    """The map has about 500 × 500 cells."""
    write_dem(folder / "dem.tif", BOX)
    write_forecasts(folder, leads)
    write_region(folder, f'[grid]\nbbox = {BOX}\nresolution = {resolution}\ndem = "dem.tif"\n{rest}', forecast=TABLE)


def write_hollow(path, size):
    """Write a file that takes no room on the disk."""
    with path.open("wb") as file:
        file.truncate(size)
    return path
