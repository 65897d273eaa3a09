"""Each night's minimum, its likely hour and its frost probabilities, at stations and anywhere else."""

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Floats
from fieldcast.common.seconds import HOUR_S, to_times
from fieldcast.features.panel import Panel
from fieldcast.frost.features import anchors, night_panel
from fieldcast.frost.nights import Nights
from fieldcast.models.intervals import Estimate
from fieldcast.models.leaning import leaned
from fieldcast.models.probability import probability_below
from fieldcast.models.station_table import at_all_stations, station_table
from fieldcast.models.target import TargetModel
from fieldcast.region import Region

COLDEST = "coldest_hour"
"""In hours since the night's start."""


class Outlook:
    """The nights of the runs in a panel of the temperature's features at stations. There must be some."""

    def __init__(self, region: Region, nights: Nights, model: TargetModel, hourly: Panel) -> None:
        self.nights, self._model, self._hourly = nights, model, hourly
        self._thresholds, self._anchors = region.frost.probability_names(), anchors(nights, hourly["raw"])
        self._stations = stations = self._by_night(hourly)
        self._under_way = (nights.start < stations.moments.issue_time)[:, None]
        self._so_far = np.where(self._under_way, stations["so_far"], np.nan)
        self._rest = leaned(model.variable, stations, model.observed_stations(stations))
        self._observed = Estimate(
            *(np.where(self._so_far < each, self._so_far, each) for each in vars(self._rest).values())
        )
        self._correct = model.corrector(stations, self._observed)

    def whole(self) -> list[bool]:
        """Return for each night whether the run, and for its elapsed part most stations, cover all of it."""
        watched = np.where(np.isfinite(self._observed.value), self._stations["so_far_watched"], np.nan)
        known = 2 * np.nansum(watched, axis=1) > np.isfinite(watched).sum(axis=1)
        return [bool(each) for each in self.nights.covered & (known | ~self._under_way[:, 0])]

    def at(self, places: Panel, hourly: Floats) -> dict[str, Floats]:
        """Return arrays of (night, place) for places without observations, given their hourly forecast."""
        by_night = self._by_night(places)
        estimate = self._correct(by_night)
        below = {name: probability_below(estimate, threshold) for name, threshold in self._thresholds.items()}
        coldest = np.where(np.isnan(estimate.value), np.nan, self._coldest_hour(hourly))
        return vars(estimate) | {"raw": by_night["raw"], COLDEST: coldest} | below

    def table(self, stations: pd.Index, hourly: Floats) -> pd.DataFrame:
        """Return a row for each station and night, given every station's hourly forecast."""
        panel, own = self._stations, np.isfinite(self._observed.value)
        estimate = at_all_stations(self._model, panel, self._observed)
        past = self._so_far < self._rest.value
        so_far_hour = (panel.moments.issue_time - self.nights.start)[:, None] / HOUR_S - panel["so_far_hours_ago"]
        hour = np.where(past, so_far_hour, self._coldest_hour(hourly))
        own_whole = self.nights.covered[:, None] & (~self._under_way | (panel["so_far_watched"] > 0))
        extra = {"so_far": self._so_far, "whole": np.where(own, own_whole, np.array(self.whole())[:, None])}
        for name, threshold in self._thresholds.items():
            certain = np.where(self._so_far < threshold, 1, probability_below(self._rest, threshold))
            extra[name] = np.where(own, certain, probability_below(estimate, threshold)).astype(np.float32)
        start, end = (each.repeat(len(stations)) for each in (self.nights.start, self.nights.end))
        times = {
            "valid_time": to_times(end),
            "night_start": to_times(start),
            "coldest_time": to_times(start + np.rint(np.nan_to_num(hour).ravel() * 60) * 60),
        }
        columns = times | {name: values.ravel() for name, values in extra.items()}
        table = station_table(self._model.variable.name, stations, panel, self._observed, estimate, **columns)
        return table[table["value"].notna()]

    def _by_night(self, hourly: Panel) -> Panel:
        return night_panel(hourly.at_moments(self._anchors), self.nights, self.nights.lowest(hourly["raw"]))

    def _coldest_hour(self, hourly: Floats) -> Floats:
        times = self._hourly.moments.valid_time[self.nights.coldest(hourly)]
        return np.asarray((times - self.nights.start[:, None]) / HOUR_S, np.float32)
