"""The points that a region needs a weather model for."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Floats
from fieldcast.errors import InputError
from fieldcast.nwp.geometry import Extent, ModelGrid, position
from fieldcast.region import Region
from fieldcast.stations.station_list import read_station_list
from fieldcast.terrain.settings import Box, width_degrees

POINTS_PER_EDGE = 17


@dataclass(frozen=True)
class Places:
    """Stations first, then points of the map."""

    lat: Floats
    lon: Floats
    stations: tuple[str, ...] = ()

    @classmethod
    def of_stations(cls, stations: pd.DataFrame) -> Self:
        """Return the places of a station list."""
        return cls(stations["lat"].to_numpy(float), stations["lon"].to_numpy(float), tuple(stations.index))

    @classmethod
    def of(cls, region: Region) -> Self:
        """Return a region's stations, and points spread over its box."""
        stations = read_station_list(region)
        return cls.of_box(region.grid.bbox, stations) if region.grid else cls.of_stations(stations)

    @classmethod
    def of_box(cls, box: Box, station_list: pd.DataFrame | None = None) -> Self:
        """Return any stations, and points spread over a box."""
        stations = cls(np.empty(0), np.empty(0)) if station_list is None else cls.of_stations(station_list)
        west, south, _, north = box
        east = west + width_degrees(box)
        lat, lon = np.meshgrid(np.linspace(south, north, POINTS_PER_EDGE), np.linspace(west, east, POINTS_PER_EDGE))
        return cls(np.append(stations.lat, lat), np.append(stations.lon, lon), stations.stations)

    def extent(self) -> Extent:
        """Return the box to keep of each run."""
        return Extent.holding(self.lat, self.lon)

    def require_within(self, domain: ModelGrid) -> None:
        """Raise an error that names the first place where the model has no value."""
        outside = np.flatnonzero(~domain.reaches(*domain.locate(self.lat, self.lon)))
        if not outside.size:
            return
        first, stations = outside[0], int((outside < len(self.stations)).sum())
        where = position(self.lat[first], self.lon[first])
        others = f", like {stations - 1} more," if stations > 1 else ""
        subject = f"Station '{self.stations[first]}' at {where}{others}" if stations else f"The map's point {where}"
        remedy = "check that its lat and lon are not swapped, remove it" if stations else "shrink [grid] bbox"
        raise InputError(
            f"{subject} is outside the weather model's grid, which runs from {domain.describe()}; "
            f"{remedy}, or use a forecast source that covers it."
        )
