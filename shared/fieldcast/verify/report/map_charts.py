"""The report's maps: fields side by side on one colour scale, and stations."""

from io import BytesIO

import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import Normalize
from matplotlib.image import imsave
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fieldcast.products.colours import colour_scale, hill_shade, paint
from fieldcast.variables import Variable
from fieldcast.verify.maps import Maps
from fieldcast.verify.metrics import RAW, metric_of
from fieldcast.verify.report.drawing import INK, LOSS, Picture, chart, data_address, picture
from fieldcast.verify.splits import HELD_OUT, SEEN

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


def stations(scores: pd.DataFrame, method: str, variable: Variable, caption: str) -> Picture:
    """Draw each station: its area is the method's error, and its colour the gain over the raw model."""
    metric = metric_of(variable)
    rows, raw = (scores[scores["method"] == name].reset_index() for name in (method, RAW))
    # A network may straddle the 180th meridian.
    east = rows["lon"] - 360 * np.rint((rows["lon"] - rows["lon"].iloc[0]) / 360)
    usual_area = np.clip(2500 / rows["station"].nunique(), 9, 110)
    areas = usual_area * (rows[metric] / (raw[metric].mean() + 1e-6)).clip(0.15, 3)
    gain = 1 - rows[metric] / (raw[metric] + 1e-6)
    shades = ScalarMappable(Normalize(-LARGEST_GAIN, LARGEST_GAIN), "RdBu")
    with chart((5.0, 3.9), "°E", "°N") as axes:
        for space, marker in ((SEEN, "o"), (HELD_OUT, "D")):
            at = (rows["space"] == space) & ~rows.duplicated("station")
            edges = np.where(rows.loc[at, "loses_to_raw"], LOSS, INK)
            colours = shades.to_rgba(gain[at].to_numpy())
            axes.scatter(east[at], rows.loc[at, "lat"], areas[at], colours, marker=marker, edgecolors=edges, lw=0.5)
        axes.set_aspect(1 / max(np.cos(np.radians(rows["lat"].mean())), 0.1), adjustable="datalim")
        axes.margins(0.08)
        axes.xaxis.set_major_locator(MaxNLocator(5))
        label = f"Gain in {metric.upper()} over the raw model"
        axes.figure.colorbar(shades, ax=axes, label=label, format=PercentFormatter(1), extend="both", aspect=28)
        return picture(axes, caption)
