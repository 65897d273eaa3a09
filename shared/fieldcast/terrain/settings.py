"""The region file's `[grid]` section."""

from fieldcast.sections import RegionPath, Section


class GridSettings(Section):
    """The map: a box (west, south, east, north), a cell size in metres, and the ground's height."""

    bbox: tuple[float, float, float, float]
    resolution: float = 500
    dem: RegionPath | None = None
