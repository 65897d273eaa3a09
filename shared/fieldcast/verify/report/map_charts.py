"""The report's maps: fields side by side on one colour scale, and stations."""

from io import BytesIO

import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import Normalize
from matplotlib.image import imsave
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fieldcast.common.arrays import Floats
from fieldcast.nwp.geometry import around
from fieldcast.products.colours import colour_scale, hill_shade, paint
from fieldcast.variables import Variable
from fieldcast.verify.maps import Maps
from fieldcast.verify.metrics import metric_of
from fieldcast.verify.report.drawing import INK, LOSS, Picture, chart, data_address, picture

LARGEST_GAIN = 0.5


def fields(maps: Maps, variable: Variable) -> tuple[dict[str, str], Picture]:
    """Return each method's image, and their colour bar."""
    scale, shown = colour_scale(variable, list(maps.fields.values())), np.s_[:: maps.step, :: maps.step]
    shade, images = hill_shade(maps.terrain.slope_north[shown], maps.terrain.slope_east[shown]), {}
    for method, field in maps.fields.items():
        imsave(file := BytesIO(), paint(field, scale, shade), format="png")
        images[method] = data_address(file.getvalue(), "image/png")
    with chart((5.0, 0.7)) as axes:
        Colorbar(axes, ScalarMappable(scale.norm, scale.palette), orientation="horizontal", label=variable.unit)
        return images, picture(axes, "Colour scale of the maps")


def stations(rows: pd.DataFrame, raw_errors: Floats, variable: Variable, caption: str) -> Picture:
    """Draw each station: its area is a method's error, and its colour the gain over the raw model."""
    metric = metric_of(variable)
    # A network may straddle the 180th meridian.
    east = around(rows["lon"].iloc[0], rows["lon"].to_numpy())
    areas = np.clip(4000 / len(rows), 14, 160) * (rows[metric] / (raw_errors.mean() + 1e-6)).clip(0.15, 3)
    shades = ScalarMappable(Normalize(-LARGEST_GAIN, LARGEST_GAIN), "RdBu")
    colours = shades.to_rgba(1 - (rows[metric].to_numpy() + 1e-6) / (raw_errors + 1e-6))
    with chart((5.0, 3.6), "°E", "°N") as axes:
        edges = np.where(rows["loses_to_raw"], LOSS, INK).tolist()
        axes.scatter(east, rows["lat"], areas, colours, edgecolors=edges, linewidths=0.4)
        axes.set_aspect(1 / max(np.cos(np.radians(rows["lat"].mean())), 0.1), adjustable="datalim")
        axes.margins(0.08)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        label = f"Gain in {metric.upper()} over the raw model"
        axes.figure.colorbar(shades, ax=axes, label=label, format=PercentFormatter(1), extend="both", aspect=28)
        return picture(axes, caption)
