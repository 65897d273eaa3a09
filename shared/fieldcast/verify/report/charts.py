"""The report's charts of series, errors and reliability."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fieldcast.models.intervals import LEVELS
from fieldcast.variables import Variable
from fieldcast.verify.breakdowns import NEAR
from fieldcast.verify.metrics import RAW, metric_of
from fieldcast.verify.probabilities import BINS
from fieldcast.verify.reliability import NOMINAL_COVERAGE
from fieldcast.verify.report.drawing import (
    GREY,
    INK,
    LOSS,
    MEDIUM,
    PALETTE,
    SMALL,
    WIDE,
    Picture,
    chart,
    colour_of,
    picture,
)
from fieldcast.verify.trials import method_settings

GAP_STEPS = 3
"""A series' line breaks at a gap of more than this many usual steps."""


def series(rows: pd.DataFrame, variable: Variable, timezone: str, caption: str) -> Picture:
    """Draw one station's observations, the raw model, and a method with its interval."""
    method = rows["method"].iloc[0]
    rows = rows.set_index(rows["valid_time"].dt.tz_convert(timezone).dt.tz_localize(None)).select_dtypes("number")
    steps = rows.index.to_series().diff()
    gaps = rows.index[steps > GAP_STEPS * steps.median()] - pd.Timedelta(seconds=1)
    rows = pd.concat([rows, pd.DataFrame(index=gaps)]).sort_index()
    with chart(WIDE, y_label=variable.unit) as axes:
        colour = colour_of(method)
        axes.plot(rows["observed"], "o-", color=INK, linewidth=0.7, markersize=2.5, label="observed", zorder=3)
        axes.plot(rows[RAW], "--", color=GREY, label="raw model", zorder=2.5)
        axes.plot(rows["value"], color=colour, label=method)
        axes.fill_between(rows.index, rows["q10"], rows["q90"], color=colour, alpha=0.18, lw=0, label="q10 to q90")
        axes.margins(x=0.01)
        return picture(axes, caption)


def errors_along(errors: pd.DataFrame, variable: Variable, x_label: str, caption: str) -> Picture:
    """Draw a line per column, the raw model's among them, and cross each point at which a method loses to it."""
    with chart(MEDIUM, x_label, f"{metric_of(variable).upper()}, {variable.unit}") as axes:
        axes.plot(errors[RAW], "o--", color=GREY, markersize=3, label="raw model")
        methods = errors.drop(columns=RAW)
        for method, line in methods.items():
            axes.plot(line, "o-", color=colour_of(method), markersize=3, label=method_settings(method)[0])
        if len(losses := methods.where(methods.gt(errors[RAW], axis=0)).stack().dropna()):
            at = losses.index.get_level_values(0)
            axes.plot(at, losses.to_numpy(), "x", color=LOSS, markersize=7, label="loses to raw")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 3, 6, 10]))
        axes.set_ylim(0, 1.08 * errors.max(axis=None) or 1)
        return picture(axes, caption)


def error_scatter(predicted: pd.Series, true: pd.Series, variable: Variable, caption: str) -> Picture:
    """Draw the density of predicted against true errors, with the band within which a prediction is near."""
    reach = max(1.5 * NEAR, float(true.abs().quantile(0.999)))
    ends = np.array([-reach, reach])
    with chart(SMALL, f"True error, {variable.unit}", f"Predicted error, {variable.unit}") as axes:
        points = true.clip(*ends), predicted.clip(*ends)
        counts, *_ = np.histogram2d(*points, bins=int(np.clip(len(true) ** 0.5, 25, 61)) | 1, range=[ends, ends])
        shades = LogNorm(0.4, max(counts.max(), 4))
        axes.imshow(counts.T, "Blues", shades, origin="lower", extent=(*ends, *ends), interpolation="none", zorder=1)
        axes.plot(ends, ends, color=INK, linewidth=0.9)
        for side in (-NEAR, NEAR):
            axes.plot(ends, ends + side, ":", color=INK, linewidth=0.9)
        axes.set(xlim=ends, ylim=ends)
        return picture(axes, caption)


def quantile_reliability(scores: Mapping[str, pd.Series], caption: str) -> Picture:
    """Draw the share of observations under each quantile against its level. Ties make a bar of the point."""
    with chart(MEDIUM, "Quantile", "Observations under it") as axes:
        _diagonal(axes)
        levels = list(LEVELS.values())
        for colour, (label, row) in zip(PALETTE, scores.items(), strict=False):
            low, high = (
                row[[f"{side}_{name}" for name in LEVELS]].to_numpy(float) for side in ("below", "at_or_below")
            )
            axes.vlines(levels, low, high, color=colour, alpha=0.35, linewidth=5)
            axes.plot(levels, np.clip(levels, low, high), "o-", color=colour, label=label)
        axes.set_xticks(levels, list(LEVELS))
        return picture(axes, caption)


def coverage_by_width(scores: Mapping[str, pd.DataFrame], variable: Variable, caption: str) -> Picture:
    """Draw the share of observations from q10 to q90, for narrow intervals up to wide ones."""
    with chart(MEDIUM, f"Width of the interval, {variable.unit}", "Observations inside") as axes:
        axes.axhline(NOMINAL_COVERAGE, color=GREY, linestyle="--", linewidth=1)
        for colour, (label, rows) in zip(PALETTE, scores.items(), strict=False):
            axes.plot(rows["width"], rows["coverage"], "o-", color=colour, label=label)
        axes.set_ylim(0, 1.02)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        return picture(axes, caption)


def frost_reliability(points: Mapping[str, pd.DataFrame], caption: str) -> Picture:
    """Draw how often an event came against its probability. A mark's area grows with its number of forecasts."""
    with chart(MEDIUM, "Forecast probability", "How often it came") as axes:
        _diagonal(axes)
        for colour, (label, rows) in zip(PALETTE, points.items(), strict=False):
            # A line across tenths that were never forecast would claim that they are reliable.
            line = rows.set_index("tenth").reindex(range(BINS))
            axes.plot(line["probability"], line["frequency"], color=colour, linewidth=1.2, label=label)
            areas = (10 + 2 * rows["rows"] ** 0.5).clip(upper=130)
            axes.scatter(rows["probability"], rows["frequency"], areas, colour, alpha=0.75, lw=0, clip_on=False)
        return picture(axes, caption)


def _diagonal(axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
