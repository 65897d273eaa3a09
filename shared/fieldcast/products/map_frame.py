"""What tells a reader where a map lies and how large it is. Axes count the grid's columns and rows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from fieldcast.common.arrays import Floats
from fieldcast.terrain.grid import Grid

INK = "#1c1c1c"
PIXELS_PER_TICK = 90


def draw_frame(axes: Axes, grid: Grid, pixels: tuple[float, float], *, latitudes: bool) -> None:
    """Mark round longitudes, and perhaps latitudes, on the edges."""
    lat, lon = grid.axes()
    columns, degrees = _ticks(np.unwrap(lon, period=360), pixels[0])
    axes.set_xticks(columns, [_label(180 - (180 - east) % 360, "E", "W") for east in degrees])
    rows, degrees = _ticks(-lat, pixels[1]) if latitudes else (np.empty(0), np.empty(0))
    axes.set_yticks(rows, [_label(-south, "N", "S") for south in degrees], rotation=90, va="center")
    axes.tick_params(labelsize=10, colors="#555555")
    axes.autoscale(False)


def _ticks(rising: Floats, pixels: float) -> tuple[Floats, Floats]:
    locator = MaxNLocator(max(1, round(pixels / PIXELS_PER_TICK)), steps=[1, 2, 5, 10], min_n_ticks=1)
    degrees = np.array(locator.tick_values(rising[0], rising[-1]))
    degrees = degrees[(degrees >= rising[0]) & (degrees <= rising[-1])]
    return np.interp(degrees, rising, np.arange(len(rising))), degrees


def _label(degrees: float, positive: str, negative: str) -> str:
    degrees = round(degrees, 6)
    return f"{abs(degrees):g}°{'' if degrees % 180 == 0 else positive if degrees > 0 else negative}"


def draw_scale_bar(axes: Axes, grid: Grid) -> None:
    """Draw a round distance in the lower left corner, true at that latitude."""
    width_km = grid.width * grid.cell_size()[-1] / 1000
    km = max(length for power in range(-3, 5) for digit in (1, 2, 5) if (length := digit * 10**power) <= width_km / 4)
    left, right, y = 0.04, 0.04 + km / width_km, 0.04
    style: dict[str, Any] = {"color": INK, "transform": axes.transAxes}
    halo = [withStroke(linewidth=6, foreground="white")]
    axes.plot([left, right], [y, y], linewidth=3, solid_capstyle="projecting", path_effects=halo, **style)
    label = f"{km:g} km" if km >= 1 else f"{km * 1000:g} m"
    halo = [withStroke(linewidth=3, foreground="white")]
    offset: dict[str, Any] = {"xycoords": "axes fraction", "xytext": (0, 7), "textcoords": "offset points"}
    axes.annotate(label, ((left + right) / 2, y), ha="center", size=11, color=INK, path_effects=halo, **offset)
