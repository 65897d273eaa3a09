"""Real hills for the made-up weather: the elevation sample that comes with matplotlib, around Jacksboro, Tennessee."""

from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rasterio
from affine import Affine
from scipy.ndimage import gaussian_filter

from fieldcast.common.arrays import Floats
from fieldcast.terrain.settings import Box

SAMPLE = "matplotlib/mpl-data/sample_data/jacksboro_fault_dem.npz"
TIME_ZONE = "America/New_York"
BOX: Box = (-84.41, 36.458, -84.082, 36.722)
"""Square on the ground, and inside the sample."""
PIXEL_M = 85
VALLEY_SCALE_M = 1400
CROPS = ("Apricots", "Vineyard", "Cherries", "Apples")
PARCEL_SPOTS = 16
PARCEL = [(-0.005, -0.002), (0.003, -0.0035), (0.005, 0.002), (-0.003, 0.0035), (-0.005, -0.002)]
"""Its corners, in degrees east and north of its middle."""


@dataclass(frozen=True)
class Landscape:
    """Heights in metres on a grid of degrees."""

    heights: Floats
    transform: Affine

    @classmethod
    def load(cls) -> "Landscape":
        with np.load(str(distribution("matplotlib").locate_file(SAMPLE))) as sample:
            north = max(sample["ymin"], sample["ymax"])
            return cls(sample["elevation"], Affine(sample["dx"], 0, sample["xmin"], 0, -sample["dy"], north))

    def write(self, path: Path) -> None:
        """Write the heights as a GeoTIFF."""
        height, width = self.heights.shape
        layout = {"height": height, "width": width, "count": 1, "dtype": self.heights.dtype, "compress": "deflate"}
        with rasterio.open(path, "w", "GTiff", crs="EPSG:4326", transform=self.transform, **layout) as raster:
            raster.write(self.heights, 1)

    def place_stations(self, count: int, random: np.random.Generator) -> pd.DataFrame:
        """Return stations spread over the box, with what shapes their weather and no station list tells.

        `hollow` runs from -1 on a ridge to 1 on a valley floor, and `sunny` from -1 facing north to 1 facing south.
        """
        side = int(np.ceil(np.sqrt(count)))
        squares = np.divmod(random.permutation(side**2)[:count], side)
        east, north = ((square + random.uniform(0.1, 0.9, count)) / side for square in squares)
        lon, lat = BOX[0] + east * (BOX[2] - BOX[0]), BOX[1] + north * (BOX[3] - BOX[1])
        column, row = ~self.transform * (lon, lat)
        at = row.astype(int), column.astype(int)
        near, far = (gaussian_filter(self.heights.astype(float), metres / PIXEL_M) for metres in (150, VALLEY_SCALE_M))
        return pd.DataFrame(
            {
                "lat": lat.round(5),
                "lon": lon.round(5),
                "elevation": self.heights[at].astype(float),
                "hollow": np.tanh((far - near)[at] / 60),
                "sunny": np.tanh(-4 * np.gradient(near, PIXEL_M, axis=0)[at]),
            },
            index=pd.Index([f"SIM{number:02d}" for number in range(1, count + 1)], name="station"),
        )

    def parcels(self, count: int) -> dict[str, Any]:
        """Return made-up fields as GeoJSON, spread over the box, and from the deepest hollow to the highest ridge."""
        spots = self.place_stations(PARCEL_SPOTS, np.random.default_rng(1)).sort_values("hollow", ascending=False)
        chosen = spots.iloc[np.linspace(0, PARCEL_SPOTS - 1, count).astype(int)]
        features = [
            {
                "type": "Feature",
                "id": f"{CROPS[number % len(CROPS)]} {number // len(CROPS) + 1}",
                "geometry": {"type": "Polygon", "coordinates": [np.add(PARCEL, (lon, lat)).round(5).tolist()]},
            }
            for number, (lon, lat) in enumerate(zip(chosen["lon"], chosen["lat"], strict=True))
        ]
        return {"type": "FeatureCollection", "features": features}
