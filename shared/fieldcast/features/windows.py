"""The series that lead up to each forecast, as indices into tables. A window is made only when a batch needs it."""

import io
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fieldcast.common.arrays import Floats, Ints

LEAD_IN = 6
"""Steps before a window, up to the issue time. They give it an observation to start from, however long the lead."""
FRESH_S = 12 * 3600
SITE_CHANNELS = ["site.lat", "site.lon", "site.elevation"]


@dataclass(frozen=True)
class Windows:
    """The same for every target. Each table ends in a blank row and a blank station, which an index of -1 finds."""

    steps: Ints
    """The frames of each moment, oldest first: the lead-in, then the window, which ends with the moment itself."""
    issue_time: Ints
    """Of each moment."""
    groups: Ints
    """For each place, its station and then the nearest others."""
    sites: Floats
    """(station, `SITE_CHANNELS`)."""
    fields: NDArray[np.str_]
    forecasts: Floats
    """(frame, station, field)."""
    time_of_frame: Ints
    times: Ints
    sensors: NDArray[np.str_]
    readings: Floats
    """(time, station, sensor)."""
    known_at: Ints

    @property
    def channels(self) -> list[str]:
        """The names of what `series` gives."""
        observed = [f"observed.{name}" for name in (*self.sensors, "error", "freshness")]
        return [*(f"nwp.{name}" for name in self.fields), *observed, *SITE_CHANNELS]

    def valid_times(self, moment: Ints) -> Ints:
        """Return (moment, step) times of some windows."""
        return self.times[self.time_of_frame[self.steps[moment, LEAD_IN:]]]

    def series(self, target: str, moment: Ints, station: Ints) -> Floats:
        """Return (step, pair, channel) values of some (moment, station) pairs, as known at each one's issue time.

        The last observation is carried into the steps that have none, and so is the target's last error, forecast
        minus observation. Freshness falls from 1 with the age of that error, and is 0 where there is none.
        """
        frames = self.steps[moment].T
        times = self.time_of_frame[frames]
        forecast = _cells(self.forecasts, frames, station)
        arrived = _cells(self.known_at, times, station) <= self.issue_time[moment, None]
        observed = np.where(arrived, _cells(self.readings, times, station), np.float32("nan"))
        error = forecast[..., list(self.fields).index(target)] - observed[..., list(self.sensors).index(target)]
        clock = (self.times[times] - self.issue_time[moment]).astype(np.float32)
        seen_at = np.where(np.isnan(error), error, clock)
        carried = carry_forward(np.concatenate([observed, error[..., None], seen_at[..., None]], axis=2))[LEAD_IN:]
        carried[..., -1] = np.nan_to_num(np.exp(-np.abs(clock[LEAD_IN:] - carried[..., -1]) / FRESH_S))
        sites = np.broadcast_to(self.sites[station], (len(carried), len(station), len(SITE_CHANNELS)))
        return np.concatenate([forecast[LEAD_IN:], carried, sites], axis=2)

    def to_bytes(self) -> bytes:
        """Return NumPy's archive of plain arrays."""
        np.savez_compressed(file := io.BytesIO(), allow_pickle=False, **vars(self))
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Undo `to_bytes`."""
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            return cls(**arrays)


def carry_forward(values: Floats) -> Floats:
    """Return values with each NaN replaced by the last number before it along the first axis."""
    carried = values.copy()
    for step in range(1, len(carried)):
        np.copyto(carried[step], carried[step - 1], where=np.isnan(carried[step]))
    return carried


def _cells(table: NDArray[np.generic], rows: Ints, station: Ints) -> Floats:
    """`table[rows, station]`, several times faster."""
    count, stations, width = table.shape
    cells: Floats = table.reshape(-1, width).take(rows % count * stations + station % stations, axis=0)
    return cells
