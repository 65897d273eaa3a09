"""What a stand-in for the public archives serves: every run and every tile, made up on demand."""

import re
from collections import defaultdict
from datetime import UTC, datetime
from functools import cache

import eccodes
import numpy as np

from fieldcast.simulation.grib import hrrr_grid, to_grib
from tests.nwp.made_grib import RUN, gfs_lead, index_of, messages_of, restamped
from tests.terrain.made_rasters import copernicus_tile

RUN_KEY = re.compile(r"/(?:gfs|hrrr)\.(\d{8})/.*\.t(\d\d)z\..*f(\d+)(?:\.grib2)?(\.idx)?")
TILE_KEY = re.compile(r"/\d+/.*_N(\d\d)_00_([EW])(\d{3})_00_DEM\.tif")
GROUND_M, LEADS = 349, 48
HRRR_FIELDS = {"temperature": 10, "wind_u": 3, "wind_v": 4, "precipitation": 1, "orography": GROUND_M}


class Archives:
    """The ground is level. GFS covers Moravia, where at 49° N it has the lead plus 4.9 °C; HRRR covers a box."""

    def __init__(self, hrrr_box=None):
        # Ahead, since ecCodes is not for the server's threads.
        self.leads = _hrrr(hrrr_box) if hrrr_box else _gfs()

    def get(self, path):
        if tile := TILE_KEY.fullmatch(path):
            west = int(tile[3]) * (-1 if tile[2] == "W" else 1)
            return copernicus_tile(int(tile[1]), west, lambda lat, _: 0 * lat + GROUND_M)
        if not (file := RUN_KEY.fullmatch(path)):
            return None
        data, index = self.leads[int(file[3])]
        run = datetime.strptime(file[1] + file[2], "%Y%m%d%H").replace(tzinfo=UTC)
        return re.sub(rb"d=\d+", f"d={run:%Y%m%d%H}".encode(), index) if file[4] else restamped(data, run)


@cache
def _gfs():
    return {lead: (gfs_lead(lead), index_of(gfs_lead(lead))) for lead in range(1, LEADS + 1)}


def _hrrr(box):
    grid, leads = hrrr_grid(box), defaultdict(bytes)
    fields = {name: np.full((LEADS, len(grid.lat)), value) for name, value in HRRR_FIELDS.items()}
    for _, one in messages_of(to_grib(fields, grid, RUN)):
        handle = eccodes.codes_new_from_message(one)
        leads[eccodes.codes_get(handle, "endStep")] += one
        eccodes.codes_release(handle)
    return {lead: (data, index_of(data)) for lead, data in leads.items()}
