"""A layer's colours in bands, so that a value can be read off the map."""

from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.ticker import MaxNLocator

from fieldcast.common.arrays import Floats
from fieldcast.products.colours import colour_scale
from fieldcast.serving.forecast import Forecast, Layer
from fieldcast.serving.reader import Reader

MOST_BANDS = 26
CHANCES = [0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]
NO_CHANCE = "#f4f1e4"


@dataclass(frozen=True)
class Legend:
    """A colour holds from its edge up to the next. The first and the last also hold beyond."""

    edges: list[float]
    colours: list[str]


def legend(layer: Layer, low: float, high: float) -> Legend:
    """Return round bands that span two values."""
    if layer.threshold is not None:
        shades = colormaps["BuPu"](np.linspace(0.12, 0.86, len(CHANCES) - 2))
        return Legend(list(CHANCES), [NO_CHANCE, *map(to_hex, shades)])
    edges = np.round(MaxNLocator(MOST_BANDS, steps=[1, 2, 5, 10]).tick_values(low, high), 6) + 0.0
    scale = colour_scale(layer.variable, [edges])
    return Legend(edges.tolist(), [to_hex(rgb) for rgb in scale.colours((edges[:-1] + edges[1:]) / 2)])


def value_range(reader: Reader, forecast: Forecast, layer: Layer) -> tuple[float, float]:
    """Return the span of a layer over a whole forecast and its weather model, so that one scale serves both."""

    def load() -> tuple[tuple[float, float], int]:
        refs = [ref for statistic in ("value", "raw") if (ref := forecast.maps.get((layer.name, statistic)))]
        fields: list[Floats] = [reader.rasters.thumbnails(ref) for ref in refs]
        fields = fields or [reader.at_stations(reader.timeline(forecast), layer, "value").to_numpy()]
        norm = colour_scale(layer.variable, fields).norm
        low, high = np.round([norm.vmin or 0, norm.vmax or 0], 2).tolist()
        return (low, high), 500

    return reader.memory.get(("range", forecast.key, layer.name), load)
