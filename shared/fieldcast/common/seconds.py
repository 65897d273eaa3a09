"""Time as the models count it: in seconds since 1970."""

import numpy as np
import pandas as pd

from fieldcast.common.arrays import UTC_TIME, Ints

HOUR_S = 3600
DAY_S = 24 * HOUR_S


def to_seconds(times: pd.Series | pd.DatetimeIndex) -> Ints:
    """Return the seconds of some times."""
    seconds: Ints = pd.DatetimeIndex(times).as_unit("s").asi8
    return seconds


def to_times(seconds: Ints) -> pd.DatetimeIndex:
    """Undo `to_seconds`."""
    return pd.DatetimeIndex(seconds.astype(np.int64) * 10**6, dtype=UTC_TIME)
