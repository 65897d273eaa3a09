"""Colour scales that readers with colour blindness can order, and hill shade to lay under them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Colormap, ListedColormap, Normalize, to_rgb
from numpy.typing import NDArray

from fieldcast.common.arrays import Floats
from fieldcast.variables import Variable

BLANK = "#dcdfe3"
# A few extreme cells would otherwise take most of the scale.
CLIPPED_PERCENT = 0.1
SHADE_STRENGTH = 0.2
# Near frost, the darkest colours are kept for at least these temperatures, so that 3 °C does not look hot.
DEEP_BLUE_C, DEEP_RED_C = -3, 8
# Flatter ground than this, in m/m, is not exaggerated to look like hills.
GENTLE_SLOPE = 0.03


@dataclass(frozen=True)
class ColourScale:
    """From values to colours."""

    palette: Colormap
    norm: Normalize
    frost: bool = False
    """Blue means below freezing."""

    def colours(self, values: Floats) -> Floats:
        """Return red, green and blue from 0 to 1 along a new last axis."""
        return np.where(
            np.isnan(values)[..., None], to_rgb(BLANK), np.asarray(self.palette(self.norm(values)))[..., :3]
        )


def colour_scale(variable: Variable, fields: Sequence[Floats]) -> ColourScale:
    """Return one scale for all the fields, at least as wide as the variable's usual error."""
    values = np.concatenate([field[np.isfinite(field)] for field in fields])
    low, high = np.percentile(values, [CLIPPED_PERCENT, 100 - CLIPPED_PERCENT]) if values.size else (0, 0)
    low = max(min(low, (low + high - variable.typical_error) / 2), variable.valid_range[0])
    high = max(high, low + variable.typical_error)
    norm = Normalize(low, high)
    if variable.unit != "°C":
        return ColourScale(_part("YlGnBu", np.linspace(0.03, 0.9, 256)), norm)
    if low < 0 < high:
        levels = np.linspace(low, high, 256)
        # The step at zero draws the frost line.
        cold = _part("Blues", 0.3 + 0.6 * levels / min(low, DEEP_BLUE_C))
        warm = _part("YlOrRd", 0.8 * levels / max(high, DEEP_RED_C))
        return ColourScale(ListedColormap(np.where(levels[:, None] < 0, cold.colors, warm.colors)), norm, frost=True)
    if high <= 0:
        return ColourScale(_part("Blues", np.linspace(0.95, 0.1, 256)), norm, frost=True)
    return ColourScale(_part("RdYlBu_r", np.linspace(0.04, 0.94, 256)), norm)


def label_of(variable: str) -> str:
    """Return a variable's name as a legend shows it."""
    name, _, extreme = variable.rpartition("_")
    return (f"{extreme}imum {name}" if extreme in ("min", "max") else variable.replace("_", " ")).capitalize()


def _part(name: str, positions: Floats) -> ListedColormap:
    return ListedColormap(colormaps[name](positions))


def hill_shade(slope_north: Floats, slope_east: Floats) -> Floats:
    """Return light from the north-west, from -1 in shadow to 1, scaled to the region's own relief."""
    facing = (slope_east - slope_north) / np.sqrt(2)
    shade: Floats = np.tanh(facing / max(float(np.percentile(np.abs(facing), 98)), GENTLE_SLOPE))
    return shade


def paint(field: Floats, scale: ColourScale, shade: Floats) -> NDArray[np.uint8]:
    """Return a shaded RGB image of a field. Blanks stay unshaded."""
    blank = np.isnan(field)
    light = np.where(blank, 1, 1 + SHADE_STRENGTH * (shade - 0.3))
    return (255 * np.clip(scale.colours(field) * light[..., None], 0, 1)).astype(np.uint8)
