"""The region file's `[grid]` section."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from fieldcast.sections import RegionPath, Section

# France at 500 m has 4 million. At the limit, one statistic of one variable at 48 leads fills 2 GB.
MAX_CELLS = 10_000_000
# Terrain is built with a margin of up to 200 cells, which would dwarf a long, thin map.
MAX_SIDE_CELLS = 20_000
MIN_RESOLUTION_M, MAX_RESOLUTION_M = 10, 50_000
MAX_LATITUDE = 85
MAX_WIDTH_DEGREES = 180
METRES_PER_DEGREE = 111_320

Box = tuple[float, float, float, float]
COPERNICUS_CREDIT = (
    "Produced using Copernicus WorldDEM-30 or WorldDEM-90 © DLR e.V. 2010-2014 and © Airbus Defence and Space GmbH "
    "2014-2018 provided under COPERNICUS by the European Union and ESA; all rights reserved."
)


def width_degrees(box: Box) -> float:
    """Return the span from a box's west edge eastwards to its east edge, which may lie past the date line."""
    return (box[2] - box[0]) % 360


def _four_edges(given: Any) -> Any:
    if not isinstance(given, list | tuple) or len(given) != 4:
        raise ValueError("give four numbers in degrees: [west, south, east, north]")
    return given


def _box(box: Box) -> Box:
    west, south, east, north = box
    order = "the order is west, south, east, north, in degrees"
    if not all(-180 <= lon <= 360 for lon in (west, east)):
        raise ValueError(f"{west:g} and {east:g} are not both longitudes; {order}")
    if not all(abs(lat) <= MAX_LATITUDE for lat in (south, north)):
        raise ValueError(f"latitudes {south:g} and {north:g} are not both within ±{MAX_LATITUDE}°; {order}")
    if south >= north:
        raise ValueError(f"south ({south:g}) is not below north ({north:g}); {order}")
    if not 0 < width_degrees(box) <= MAX_WIDTH_DEGREES:
        raise ValueError(
            f"from west ({west:g}) to east ({east:g}) is {width_degrees(box):g}°, and a map spans "
            f"more than 0° and at most {MAX_WIDTH_DEGREES}°; {order}"
        )
    return round(west - 360 * (west > 180), 9), south, round(east - 360 * (east > 180), 9), north


def _resolution(metres: float) -> float:
    if not MIN_RESOLUTION_M <= metres <= MAX_RESOLUTION_M:
        raise ValueError(
            f"{metres:g} is no usable cell size; give metres, from {MIN_RESOLUTION_M} to {MAX_RESOLUTION_M}, like 500"
        )
    return metres


CheckedBox = Annotated[Box, BeforeValidator(_four_edges), AfterValidator(_box)]
RasterPaths = Annotated[
    tuple[RegionPath, ...], BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])
]


class GridSettings(Section):
    """The map: a box (west, south, east, north), a cell size in metres, and the ground's height and cover."""

    bbox: CheckedBox
    resolution: Annotated[float, Field(strict=True), AfterValidator(_resolution)] = 500
    dem: RasterPaths = ()
    dem_unit: Literal["m", "ft"] | None = None
    land_cover: RasterPaths = ()

    @property
    def credit(self) -> str | None:
        """What must be said wherever the terrain is shown."""
        return None if self.dem else COPERNICUS_CREDIT

    @model_validator(mode="after")
    def _has_a_usable_size(self) -> Self:
        width, height = (metres / self.resolution for metres in extent_m(self.bbox))
        size = f"at {self.resolution:g} m the box is {math.ceil(width):,} × {math.ceil(height):,} cells"
        if width * height > MAX_CELLS:
            enough = math.ceil(self.resolution * math.sqrt(width * height / MAX_CELLS))
            raise ValueError(
                f"{size}, over the limit of {MAX_CELLS:,}; shrink bbox or set resolution to {enough} or more"
            )
        if max(width, height) > MAX_SIDE_CELLS:
            raise ValueError(f"{size}, over the limit of {MAX_SIDE_CELLS:,} a side; shrink bbox or raise resolution")
        if min(width, height) < 2:
            raise ValueError(f"{size}, too few for a map; widen bbox or lower resolution, which is in metres")
        return self


def extent_m(box: Box) -> tuple[float, float]:
    """Return about how wide and high a box's map is. Unlike `grid_for`, this loads no projection library."""
    south, north = math.radians(box[1]), math.radians(box[3])
    scale = METRES_PER_DEGREE * math.cos((south + north) / 2)
    return scale * width_degrees(box), scale * math.degrees(math.asinh(math.tan(north)) - math.asinh(math.tan(south)))
