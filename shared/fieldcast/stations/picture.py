"""The plot of `fieldcast check`: each variable's values, and below them each station's flags over time."""

from io import BytesIO

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from fieldcast.common.arrays import Floats, Ints
from fieldcast.region import Region
from fieldcast.stations.long_table import microseconds
from fieldcast.stations.survey import HOUR_US, Survey
from fieldcast.variables import VARIABLES

COLOURS = {"no reading": "#ffffff", "good": "#a9c7e0", "suspect": "#f0b429", "rejected": "#b3261e"}
MOST_VARIABLES, MOST_STATIONS, MOST_COLUMNS, MOST_DOTS = 3, 50, 600, 20_000


def draw_survey(region: Region, found: Survey) -> bytes:
    """Return a PNG of the first few variables, targets first."""
    present = set(found.summary["variable"])
    names = [name for name in dict.fromkeys([*region.targets, *VARIABLES]) if name in present][:MOST_VARIABLES]
    height = 0.16 * min(found.summary["station"].nunique(), MOST_STATIONS) + 0.4
    figure = Figure((max(10, 6.5 * len(names)), height + 3.8), 100, layout="constrained")
    panels = figure.subplots(2, len(names), sharex="col", squeeze=False, height_ratios=[2.4, height])
    for name, (above, below) in zip(names, panels.T, strict=True):
        first, last = np.flatnonzero(found.hourly["variable"] == name)[[0, -1]]
        summary = found.summary[found.summary["variable"] == name]
        _draw_variable(above, below, name, found.hourly.iloc[first : last + 1], summary)
    title = f"{region.name}: station readings and their flags" + " (SIMULATED DATA)" * region.simulated
    figure.suptitle(title, size=14, weight="bold")
    key = [Patch(facecolor=colour, edgecolor="#888888", label=label) for label, colour in COLOURS.items()]
    figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False)
    file = BytesIO()
    figure.savefig(file, format="png", pil_kwargs={"compress_level": 1})
    return file.getvalue()


def _draw_variable(above: Axes, below: Axes, name: str, rows: pd.DataFrame, summary: pd.DataFrame) -> None:
    hours, flag = microseconds(rows) // HOUR_US, rows["flag"].array.codes
    first, span = hours.min(), np.ptp(hours) + 1
    width = max(int(summary["every_hours"].median()), -(-span // MOST_COLUMNS))
    column = ((hours - first) // width).astype(np.int16)
    edges = date2num((first + np.arange(column.max() + 2) * width).astype("M8[h]")) - 1 / 48  # type: ignore[no-untyped-call]
    _draw_values(above, edges, column, rows["value"].to_numpy(), flag)
    above.set_title(f"{name} in {VARIABLES[name].unit}: the stations' range, and rejected values", size=10, loc="left")

    shown = summary.sort_values("rejected", ascending=False, kind="stable")["station"][:MOST_STATIONS].sort_values()
    # The rows are sorted by station, as the summary is.
    line = np.repeat(pd.Index(shown).get_indexer(summary["station"]).astype(np.int8), summary["values"])
    worst = np.zeros((len(shown) + 1, len(edges) - 1), np.int8)
    for level in range(4):
        worst[line[flag == level], column[flag == level]] = min(level, 2) + 1
    palette = ListedColormap(list(COLOURS.values()))
    below.pcolormesh(edges, np.arange(len(shown) + 1) - 0.5, worst[:-1], cmap=palette, vmin=0, vmax=3)
    below.hlines(np.arange(len(shown)) + 0.5, edges[0], edges[-1], "white", linewidth=1)
    below.set_yticks(range(len(shown)), [station[:24] for station in shown], size=8, parse_math=False)
    below.set(ylim=(len(shown) - 0.5, -0.5), xlabel="UTC")
    some = f", at the {len(shown)} of {len(summary):,} stations with most rejections" * (len(shown) < len(summary))
    below.set_title(f"The worst flag in each {width} h{some}", size=10, loc="left")
    below.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=9))  # type: ignore[no-untyped-call]
    below.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def _draw_values(axes: Axes, edges: Floats, column: Ints, values: Floats, flag: Ints) -> None:
    accepted = flag <= 1
    low, high = np.full((2, len(edges) - 1), np.nan, np.float32)
    np.fmin.at(low, column[accepted], values[accepted])
    np.fmax.at(high, column[accepted], values[accepted])
    axes.fill_between(edges.repeat(2)[1:-1], low.repeat(2), high.repeat(2), color=COLOURS["good"], linewidth=1)
    rejected = np.flatnonzero(~accepted)
    rejected = rejected[:: len(rejected) // MOST_DOTS + 1]
    dots = values[rejected]
    if accepted.any():
        # A reading of 9,999 would flatten the rest, so it is drawn at the margin.
        margin = max(float(np.nanmax(high) - np.nanmin(low)) / 2, 1)
        dots = dots.clip(np.nanmin(low) - margin, np.nanmax(high) + margin)
    axes.plot(edges[column[rejected]] + (edges[1] - edges[0]) / 2, dots, ".", color=COLOURS["rejected"], markersize=3)
    axes.set_xlim(edges[0], edges[-1])
    axes.spines[["top", "right"]].set_visible(False)
