"""`fieldcast demo`: the real pipeline on a simulated region, with no network."""

import shutil
from collections.abc import Callable
from pathlib import Path

from fieldcast.errors import InputError
from fieldcast.simulation.region import write_simulated_region
from fieldcast_schemas.manifest import Manifest
from fieldcast_services.commands.forecast import forecast

DAYS, STATIONS, LEADS, CELLS = 45, 36, 36, 196
MARKER = "README.txt"
ABOUT = """\
Written by `fieldcast demo`. The hills are real; the weather, the model runs and the stations are SIMULATED.

inputs/    what a user would bring: region.toml, GRIB2 runs, a station list, readings and a DEM
store/     what Fieldcast keeps: history, the trained model and published forecasts
forecast/  map.png, stations.csv and GeoTIFFs

Running the demo again replaces its own files in all three.
"""


def demo(folder: str | Path = "fieldcast-demo", *, report: Callable[[str], None] = lambda _: None) -> Manifest:
    """Write a simulated region, train on it and forecast its last run.

    Args:
        folder: Gets inputs/, store/ and forecast/. It must be new, empty, or an earlier demo's.
        report: Is given each line for the user.
    """
    folder = Path(folder)
    _claim(folder)
    report(f"Simulating {DAYS} days of model runs and {STATIONS} stations in {folder / 'inputs'}")
    region = write_simulated_region(
        folder / "inputs", name="demo", days=DAYS, stations=STATIONS, leads=LEADS, cells=CELLS
    )
    report("Checking the readings, training, and forecasting the last run")
    # Its own store, so that made-up history never lands in the one that FIELDCAST_STORE names.
    manifest = forecast(region, output=folder / "forecast", store=folder / "store")
    report(
        f"\nOpen {folder / 'forecast' / 'map.png'}: the raw model beside the corrected map. The weather is SIMULATED.\n"
        "stations.csv and the GeoTIFFs beside it hold every hour, with its 10 % and 90 % bounds.\n"
        "For a place of your own: fieldcast init --bbox WEST,SOUTH,EAST,NORTH"
    )
    return manifest


def _claim(folder: Path) -> None:
    marker = folder / MARKER
    ours = marker.is_file() and marker.read_bytes().startswith(ABOUT.partition(".")[0].encode())
    if folder.exists() and not ours and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} holds files that are not the demo's; choose a new folder with --output.")
    if (folder / "store" / "demo").exists():
        shutil.rmtree(folder / "store" / "demo")
    folder.mkdir(parents=True, exist_ok=True)
    marker.write_text(ABOUT, encoding="utf-8")
