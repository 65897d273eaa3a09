"""Which earlier forecasts lead up to a moment. A frame is one (run, lead) of a history, numbered run by run."""

import numpy as np

from fieldcast.common.arrays import Floats, Ints
from fieldcast.common.seconds import DAY_S
from fieldcast.features.history import History

REACH_S = 40 * DAY_S
"""Well within the history that a live run loads, so that it finds the same frames as a hindcast."""


class Steps:
    """A step is a valid time that the run or an earlier one has forecast, at the lead nearest to the moment's own.

    With hourly runs, that gives successive runs at one lead. Sparser runs lend their other leads to the hours between.
    """

    def __init__(self, history: History) -> None:
        self._history = history
        run, lead = np.nonzero(
            np.any([np.isfinite(history.fields[name]).any(axis=2) for name in history.targets], axis=0)
        )
        self._times, time = np.unique(history.init_time[run] + history.leads[lead], return_inverse=True)
        # The spare last row answers for steps before the first.
        self._run_at = np.full((len(self._times) + 1, len(history.leads)), len(history.init_time))
        self._run_at[time, lead] = run

    def before(self, run: Ints, lead: Ints, time: Ints, count: int) -> Ints:
        """Return the frames of each moment's last steps before a time of its own, oldest first; -1 where none is."""
        init_time, leads = self._history.init_time, self._history.leads
        frames = np.full((len(run), count), -1)
        order = np.argsort(run, kind="stable")
        runs, starts = np.unique(run[order], return_index=True)
        for own, moments in zip(runs, np.split(order, starts[1:]), strict=False):
            first, last = self._times.searchsorted([init_time[own] - REACH_S, time[moments].max()])
            known = first + np.flatnonzero(self._run_at[first:last].min(axis=1) <= own)
            place = self._times[known].searchsorted(time[moments])[:, None] - np.arange(count, 0, -1)
            candidates = self._run_at[np.append(known, [-1])[place.clip(-1)]]
            # Of two leads equally near, the first wins, which is the newer run's.
            apart = np.abs(leads - leads[lead[moments], None])[:, None]
            best = np.where(candidates <= own, apart, np.inf).argmin(axis=2)
            chosen = np.take_along_axis(candidates, best[..., None], axis=2)[..., 0]
            frames[moments] = np.where(place >= 0, chosen * len(leads) + best, -1)
        return frames


def at_frames(cube: Floats, frames: Ints) -> Floats:
    """Return the stations' values at some frames of a (run, lead, station) array; NaN at -1."""
    values: Floats = cube[np.divmod(frames, cube.shape[1])]
    values[frames < 0] = np.nan
    return values
