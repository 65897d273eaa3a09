"""The forecast before and after a moment. A model that is right about a front is often wrong about its hour."""

import numpy as np

from fieldcast.common.arrays import Floats, Ints
from fieldcast.common.seconds import HOUR_S
from fieldcast.features.history import History

STEPS_HOURS = (1, 3, 6)
DAY_BLUR_HOURS = 8


def course_features(history: History, target: str, run: Ints, lead: Ints) -> dict[str, Floats]:
    """Return how the run's forecast at nearby leads differs from that at some (run, lead) pairs."""
    runs, run = np.unique(run, return_inverse=True)
    # A hindcast's history also has the leads that only later runs give, which must not count.
    seen = np.logical_or.accumulate(history.given.any(axis=2))[runs]
    seen[run, lead] = True
    kinds, kind = np.unique(seen, axis=0, return_inverse=True)
    features: dict[str, Floats] = {}
    for number, leads in enumerate(map(np.flatnonzero, kinds)):
        alike, moments = np.flatnonzero(kind == number), kind[run] == number
        values, hours = history.fields[target][runs[alike, None], leads], history.leads[leads] / HOUR_S
        own = _course(values, hours, alike.searchsorted(run[moments]), leads.searchsorted(lead[moments]))
        for name, each in own.items():
            features.setdefault(name, np.empty((len(run), len(history.sites)), np.float32))[moments] = each
    return features


def _course(values: Floats, hours: Floats, run: Ints, lead: Ints) -> dict[str, Floats]:
    # Interpolated, so that a run with every third lead gives nearly what an hourly one does.
    values = _filled(values, hours)
    here, features = values[run, lead], {}
    for step in STEPS_HOURS:
        for name, sign in (("before", -1), ("after", 1)):
            low, share = np.divmod(np.interp(hours[lead] + sign * step, hours, np.arange(len(hours))), 1)
            earlier, later = (values[run, np.minimum(low.astype(int) + each, len(hours) - 1)] for each in (0, 1))
            features[f"{name}_{step}h"] = earlier + share[:, None] * (later - earlier) - here
    weights = np.exp(-0.5 * ((hours[:, None] - hours) / DAY_BLUR_HOURS) ** 2) * _spans(hours)
    weights /= weights.sum(axis=1, keepdims=True)
    mean, square = ((weights @ each)[run, lead] for each in (values, values.astype(float) ** 2))
    return features | {"day_mean": mean - here, "day_range": np.sqrt((square - mean**2).clip(0)).round(4)}


def _spans(hours: Floats) -> Floats:
    return np.gradient(hours) if len(hours) > 1 else np.ones(1)


def _filled(values: Floats, hours: Floats) -> Floats:
    """Fill the gaps along the leads linearly, and hold the ends."""
    known, count = np.isfinite(values), len(hours)
    if known.all():
        return values
    place = np.arange(count)[:, None]
    before = np.maximum.accumulate(np.where(known, place, -1), axis=1)
    after = np.minimum.accumulate(np.where(known, place, count)[:, ::-1], axis=1)[:, ::-1]
    before, after = np.where(before < 0, after, before) % count, np.where(after == count, before, after) % count
    share = (hours[:, None] - hours[before]) / np.where(after == before, np.inf, hours[after] - hours[before])
    earlier, later = (np.take_along_axis(values, each, axis=1) for each in (before, after))
    filled: Floats = earlier + share * (later - earlier)
    return filled
