"""From a panel's windows to the LSTM's arrays, by what the training period alone has shown."""

from typing import Self

import numpy as np
import pandas as pd

from fieldcast.backbones.base import Inputs
from fieldcast.backbones.geography import GROUPS, MOST_CLASSES, Classes
from fieldcast.backbones.graph import Batch, Feed
from fieldcast.common.arrays import Floats, Ints
from fieldcast.common.seconds import DAY_S
from fieldcast.features.places import YEAR_S
from fieldcast.features.sequences import NEIGHBOURS
from fieldcast.features.windows import Windows
from fieldcast_schemas.base import Record

SAMPLED_WINDOWS = 4000
LARGEST_Z = 8


class Encoding(Record):
    """A network for places without a past has no channels, stations or classes, and a window of one step."""

    target: str
    channels: dict[str, tuple[float, float]]
    """The mean and standard deviation of each."""
    stations: list[int]
    """As `Panel.place_keys` gives them."""
    classes: list[Classes]
    leads: list[int]
    """In seconds, ascending."""
    seasonal: bool

    @classmethod
    def fit(cls, target: str, inputs: Inputs, training: Ints) -> Self:
        panel, (moment, place) = inputs.panel, (each[training] for each in np.nonzero(inputs.rows))
        stations = np.unique(place) if panel.windows else place[:0]
        return cls(
            target=target,
            channels=_statistics(target, panel.windows, moment, place) if panel.windows else {},
            stations=np.unique(panel.place_keys()[stations]).tolist(),
            classes=[Classes.fit(group, panel, stations) for group in GROUPS],
            leads=np.unique((panel.moments.valid_time - panel.moments.init_time)[moment]).tolist(),
            seasonal="time.year_sin" in inputs.names,
        )

    @property
    def category_sizes(self) -> list[int]:
        return [len(self.stations) + 1, *(MOST_CLASSES + 1 for _ in self.classes)]

    @property
    def observed_channels(self) -> list[list[bool]]:
        return [[name.startswith("observed.") for name in self.channels]] * (1 + NEIGHBOURS)

    def cells(self, inputs: Inputs) -> tuple[Ints, Ints]:
        """Return each row's station, from 1 or else 0, and the number of the nearest lead that training knew."""
        panel, (moment, place) = inputs.panel, np.nonzero(inputs.rows)
        station = pd.Index(self.stations, np.int64).get_indexer(panel.place_keys()) + 1
        lead = pd.Index(self.leads).get_indexer(panel.moments.valid_time - panel.moments.init_time, method="nearest")
        return station[place], lead[moment]

    def feed(self, inputs: Inputs) -> Feed:
        windows, (moment, place) = inputs.panel.windows, np.nonzero(inputs.rows)
        station, lead = self.cells(inputs)
        categories = np.column_stack([station, *(each.of(inputs.panel)[place] for each in self.classes)])

        def batch(rows: Ints) -> Batch:
            moments, own = np.unique(moment[rows], return_inverse=True)
            times = windows.valid_times(moments) if windows else inputs.panel.moments.valid_time[moments, None]
            arrays = {"features": inputs.features[rows], "categories": categories[rows], "lead": lead[rows]}
            arrays["clock"] = self._clock(times)[own]
            if windows and self.channels:
                arrays["series"] = self._series(windows, moment[rows], place[rows])
            return arrays

        return batch

    def _clock(self, times: Ints) -> Floats:
        angles = (2 * np.pi * (times[..., None] / np.array([DAY_S, YEAR_S]) % 1)).astype(np.float32)
        angles[..., 1] *= self.seasonal
        return np.concatenate([np.sin(angles), np.cos(angles)], axis=2)

    def _series(self, windows: Windows, moment: Ints, place: Ints) -> Floats:
        """Return z-scores as (row, step, station, channel). What is missing is 0."""
        # Rows of one moment share most of their stations, so each series is made once.
        width = len(windows.sites)
        pairs, pair = np.unique(moment[:, None] * width + windows.groups[place] % width, return_inverse=True)
        values = windows.series(self.target, *np.divmod(pairs, width))
        number = {name: number for number, name in enumerate(windows.channels)}
        mean, deviation = np.array(list(self.channels.values()), np.float32).T
        if list(self.channels) != windows.channels:
            values = values.take([number.get(name, 0) for name in self.channels], axis=2)
            mean[[name not in number for name in self.channels]] = np.nan
        values -= mean
        values /= deviation
        values[np.isnan(values)] = 0
        values.clip(-LARGEST_Z, LARGEST_Z, out=values)
        at = np.arange(len(values))[:, None] * len(pairs) + pair[:, None]
        return values.reshape(-1, len(mean)).take(at, axis=0)


def _statistics(target: str, windows: Windows, moment: Ints, place: Ints) -> dict[str, tuple[float, float]]:
    some = np.random.default_rng(0).permutation(len(moment))[:SAMPLED_WINDOWS]
    series, channels = windows.series(target, moment[some], windows.groups[place[some], 0]), {}
    for number, name in enumerate(windows.channels):
        values = series[..., number][np.isfinite(series[..., number])].astype(float)
        if len(values) and np.ptp(values) > 1e-6 * np.abs(values).max():
            # Freshness keeps its zero, which is also what a station that is not there has.
            channels[name] = (0, 1) if name == "observed.freshness" else (values.mean(), values.std())
    return channels
