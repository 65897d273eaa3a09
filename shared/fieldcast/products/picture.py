"""map.png: the weather model beside Fieldcast's forecast, on one colour scale."""

import math
import textwrap
from datetime import datetime
from io import BytesIO
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from fieldcast.common.arrays import Floats
from fieldcast.common.times import as_utc
from fieldcast.products.colours import BLANK, ColourScale, colour_scale, hill_shade, label_of, paint
from fieldcast.products.map_frame import INK, draw_frame, draw_scale_bar
from fieldcast.region import Region
from fieldcast.terrain.ground import Terrain
from fieldcast.variables import VARIABLES

# The page is laid out in pixels, since matplotlib's automatic layout would take longer than all the drawing.
DPI = 100
MARGIN, GAP = 64, 24
HEADER, LEGEND, NOTE_LINE = 142, 142, 24
MAX_PANEL_WIDTH, MAX_PANEL_HEIGHT = 724, 860
# Narrower columns would not hold the longest title or the legend.
MIN_COLUMN_WIDTH = 560
PIXELS_PER_CHARACTER_AND_POINT, MAX_NOTE_LINES = 0.77, 3
MUTED, WARNING = "#555555", "#b3261e"


class Page:
    """A figure of two columns, addressed in pixels from its top left corner."""

    def __init__(self, column: float, height: float) -> None:
        self.column, self.width, self.height = column, math.ceil(2 * (MARGIN + column) + GAP), math.ceil(height)
        self.figure = Figure((self.width / DPI, self.height / DPI), DPI)

    def text(self, x: float, y: float, text: str, size: float, **style: object) -> None:
        options = {"color": INK, "parse_math": False, "size": size} | style
        self.figure.text(x / self.width, 1 - y / self.height, text, options)

    def axes(self, x: float, y: float, width: float, height: float) -> Axes:
        bottom = 1 - (y + height) / self.height
        return self.figure.add_axes((x / self.width, bottom, width / self.width, height / self.height))

    def png(self, metadata: dict[str, str]) -> bytes:
        file = BytesIO()
        FigureCanvasAgg(self.figure).print_png(file, metadata=metadata, pil_kwargs={"compress_level": 1})  # type: ignore[no-untyped-call]
        return file.getvalue()


def draw_map(
    *,
    region: Region,
    variable: str,
    init_time: datetime,
    valid_time: datetime,
    raw: Floats,
    value: Floats,
    terrain: Terrain,
    stations: pd.DataFrame,
    notes: list[str],
) -> bytes:
    """Return the picture of one valid time as PNG. Its text is also in the file's Title and Description.

    `raw` and `value` have the grid's shape. `stations` has lat, lon, value (the forecast there) and observed.
    """
    grid = terrain.grid
    zoom = min(MAX_PANEL_WIDTH / grid.width, MAX_PANEL_HEIGHT / grid.height)
    width, height = grid.width * zoom, grid.height * zoom
    column = max(width, MIN_COLUMN_WIDTH)
    credits = [region.grid.credit] if region.grid and region.grid.credit else []
    lines = [*_wrapped(notes, 2 * column, size=11.5, color=INK), *_wrapped(credits, 2 * column, size=9, color=MUTED)]
    page = Page(column, HEADER + height + LEGEND + NOTE_LINE * len(lines) + 8)
    title, subtitle = _headings(region, variable, init_time, valid_time)
    _draw_header(page, title, subtitle, region.simulated)

    # No more cells than the panel has pixels.
    shown = np.s_[:: max(1, int(1 / zoom)), :: max(1, int(1 / zoom))]
    ground = np.isfinite(terrain.elevation[shown])
    fields = [np.where(ground, field[shown], np.nan) for field in (raw, value)]
    scale = colour_scale(VARIABLES[variable], fields)
    shade = hill_shade(terrain.slope_north[shown], terrain.slope_east[shown])
    stations = _on_map(stations, terrain)
    for side, (name, field) in enumerate(zip(_panel_names(region), fields, strict=True)):
        left = MARGIN + side * (column + GAP) + (column - width) / 2
        page.text(left + width / 2, HEADER - 12, name, 14, weight="bold", ha="center")
        axes = page.axes(left, HEADER, width, height)
        extent = (-0.5, grid.width - 0.5, grid.height - 0.5, -0.5)
        axes.imshow(paint(field, scale, shade), extent=extent, aspect="auto", interpolation="nearest")
        draw_frame(axes, grid, (width, height), latitudes=side == 0)
        if side == 0:
            draw_scale_bar(axes, grid)
        else:
            _draw_stations(axes, stations, scale)

    _draw_legend(page, HEADER + height + 52, scale, variable, stations, blank=bool(np.isnan(fields).any()))
    for index, (line, size, color) in enumerate(lines):
        page.text(MARGIN, HEADER + height + LEGEND + NOTE_LINE * index + 12, line, size, color=color)
    label = "SIMULATED. " * region.simulated
    description = "\n".join([subtitle, *notes, *credits])
    return page.png({"Title": label + title, "Description": description, "Software": "Fieldcast"})


def _wrapped(notes: list[str], pixels: float, *, size: float, color: str) -> list[tuple[str, float, str]]:
    characters = int(pixels / size / PIXELS_PER_CHARACTER_AND_POINT)
    return [(line, size, color) for note in notes for line in textwrap.wrap(note, characters, max_lines=MAX_NOTE_LINES)]


def _headings(region: Region, variable: str, init_time: datetime, valid_time: datetime) -> tuple[str, str]:
    local = valid_time.astimezone(ZoneInfo(region.timezone))
    hours = (valid_time - init_time).total_seconds() / 3600
    joint = " up to" if VARIABLES[variable].hourly in ("min", "max", "sum") else ","
    return (
        f"{label_of(variable)}{joint} {local:%a} {local.day} {local:%b %Y, %H:%M %Z}",
        f"{region.name}  ·  model run of {as_utc(init_time):%Y-%m-%d %H:%M} UTC, +{hours:g} h",
    )


def _panel_names(region: Region) -> tuple[str, str]:
    source = region.forecast.source
    raw = "Raw model, interpolated between stations" if source == "table" else f"Raw {source.upper()}"
    return (
        raw + " (simulated)" * region.simulated,
        f"Fieldcast, {region.grid.resolution:g} m" if region.grid else "Fieldcast",
    )


def _draw_header(page: Page, title: str, subtitle: str, simulated: bool) -> None:
    page.text(MARGIN, 50, title, 20, weight="bold")
    page.text(MARGIN, 82, subtitle, 12.5, color=MUTED)
    if simulated:
        badge = {"facecolor": WARNING, "edgecolor": "none", "pad": 6}
        page.text(page.width - MARGIN - 8, 48, "SIMULATED", 17, color="white", weight="bold", ha="right", bbox=badge)
        page.text(page.width - MARGIN, 82, "Made-up weather and stations", 12.5, color=WARNING, ha="right")


def _on_map(stations: pd.DataFrame, terrain: Terrain) -> pd.DataFrame:
    grid = terrain.grid
    row, column = grid.row_column(stations["lat"].to_numpy(float), stations["lon"].to_numpy(float))
    placed = stations.assign(row=row, column=column, observed=stations["observed"].astype(bool))
    return placed[placed["row"].between(-0.5, grid.height - 0.5) & placed["column"].between(-0.5, grid.width - 0.5)]


def _draw_stations(axes: Axes, stations: pd.DataFrame, scale: ColourScale) -> None:
    # A dense network gets smaller marks, so that it does not hide the map.
    area = float(np.clip(4000 / max(len(stations), 1), 14, 70))
    for observed, group in stations.groupby("observed"):
        axes.scatter(
            group["column"],
            group["row"],
            s=area if observed else area * 0.7,
            c=scale.colours(group["value"].to_numpy(float)),
            marker="o" if observed else "s",
            edgecolors=INK,
            linewidths=math.sqrt(area) / 7,
        )


def _draw_legend(
    page: Page, top: float, scale: ColourScale, variable: str, stations: pd.DataFrame, *, blank: bool
) -> None:
    bar = Colorbar(
        page.axes(MARGIN, top, page.column, 20), cmap=scale.palette, norm=scale.norm, orientation="horizontal"
    )
    bar.ax.tick_params(labelsize=11, colors=INK)
    if scale.frost:
        bar.ax.axvline(0, color=INK, linewidth=2)
    label = f"{label_of(variable)} ({VARIABLES[variable].unit}){'; blue is below freezing' * scale.frost}"
    page.text(MARGIN + page.column / 2, top + 66, label, 11.5, ha="center")
    marks = {True: ("o", "Stations corrected by their own readings"), False: ("s", "Stations without readings")}
    entries: list[Line2D | Patch] = [
        Line2D([], [], linestyle="", marker=marker, color=INK, markerfacecolor="white", label=f"{name} ({count})")
        for observed, (marker, name) in marks.items()
        if (count := (stations["observed"] == observed).sum())
    ]
    if blank:
        entries.append(Patch(facecolor=BLANK, edgecolor=MUTED, label="No forecast: no ground data, or no station near"))
    if entries:
        corner = ((MARGIN + page.column + GAP) / page.width, 1 - (top - 14) / page.height)
        page.figure.legend(handles=entries, loc="upper left", bbox_to_anchor=corner, frameon=False, fontsize=11.5)
