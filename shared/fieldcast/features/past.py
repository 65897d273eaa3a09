"""What a station's own record says about the weather model's next error. Errors here are observed minus forecast."""

import numpy as np

from fieldcast.common.arrays import Floats, Ints
from fieldcast.common.geometry import distances, on_globe_km
from fieldcast.common.seconds import HOUR_S
from fieldcast.features.course import course_features
from fieldcast.features.history import WINDOW, History
from fieldcast.features.ledger import Grouping, Ledger, RunningSum
from fieldcast.features.places import model_features
from fieldcast.models.intervals import typical_deviation
from fieldcast.variables import Variable

HALF_LIVES_DAYS = (2, 7, 30)
FADING_HOURS = (3, 12, 72)
LATELY_DAYS = 0.25
PRIOR_SAMPLES = 1.0
"""A running mean starts as if it had seen this many zeros."""
SCATTER_PRIOR_SAMPLES = 4.0
LARGEST_ERROR = 10
"""In typical errors. One wild reading must not steer a running mean for weeks."""
NEIGHBOURHOOD_KM = 40.0
# Wide enough that a history of every third hour also speaks for the hours between.
HOUR_BLUR, LEAD_BLUR_HOURS = 1.0, 3.0


def past_features(variable: Variable, history: History, run: Ints, lead: Ints) -> dict[str, Floats]:
    """Return the features of some (run, lead) pairs as (moment, station).

    Besides the inputs, the result has `guess`, a correction that needs no training; `scatter`, the recent standard
    deviation of errors; and `observed_hours_ago`, which is NaN at a station with no observation in the window.
    """
    cubes = model_features(variable, history.sites, history.fields)
    errors = history.observed[variable.name][history.slot] - cubes["base"]
    ledger = Ledger(history, variable.name, np.isfinite(errors), run)
    limit = LARGEST_ERROR * variable.typical_error if variable.estimate == "median" else np.inf
    error, base = ledger.values(errors).clip(-limit, limit), ledger.values(cubes["base"])
    squared = error**2
    groupings = _groupings(ledger, run, lead)

    past: dict[str, Floats] = {}
    counts = []
    for days in HALF_LIVES_DAYS:
        always, hourly = (RunningSum(ledger, groupings[name], days) for name in ("station", "hour"))
        counts.append(always.count + PRIOR_SAMPLES)
        past[f"bias_{days}d"] = bias = always.total(error) / counts[-1]
        past[f"hour_bias_{days}d"] = (hourly.total(error) + PRIOR_SAMPLES * bias) / (hourly.count + PRIOR_SAMPLES)
        past[f"scatter_{days}d"] = _scatter(always, squared, bias, variable)
        past[f"anomaly_{days}d"] = _anomaly(hourly, ledger, base, cubes["base"][run, lead])
        if days == HALF_LIVES_DAYS[1]:
            by_lead = RunningSum(ledger, groupings["lead"], days)
            past["lead_bias"] = by_lead.total(error) / (by_lead.count + PRIOR_SAMPLES)
            for name in sorted(cubes.keys() - {"raw", "base", "nwp.relief", f"nwp.{variable.name}"}):
                past[f"anomaly.{name}"] = _anomaly(hourly, ledger, ledger.values(cubes[name]), cubes[name][run, lead])

    newest, moments = ledger.newest(), history.moments(run, lead)
    newest_time = np.append(ledger.valid_time, np.nan)[newest]
    gap_hours = np.nan_to_num(np.abs(moments.valid_time[:, None] - newest_time), nan=WINDOW.total_seconds()) / HOUR_S
    change = np.nan_to_num(cubes["base"][run, lead] - _of_entries(base, newest, np.nan))
    for hours in FADING_HOURS:
        past[f"error_{hours}h"] = _of_entries(error, newest, 0) * np.exp(-gap_hours / hours)
    lately = RunningSum(ledger, groupings["station"], LATELY_DAYS)
    unusual = lately.total(error) / (lately.count + PRIOR_SAMPLES) - past["bias_7d"]
    past["error_lately"] = unusual * np.exp(-gap_hours / FADING_HOURS[1])
    past["change"] = change * np.exp(-gap_hours / FADING_HOURS[-1])
    past |= _around(history, past, np.isfinite(newest_time) & np.isfinite(cubes["base"][run, lead]))
    past["gap"] = np.log1p(gap_hours)
    past |= {f"course.{name}": each for name, each in course_features(history, variable.name, run, lead).items()}

    columns = {f"past.{name}": values for name, values in past.items()} | {
        "guess": _guess(variable, past, settled=1 - counts[0] / counts[-1]),
        "scatter": past["scatter_7d"],
        "observed_hours_ago": (moments.issue_time[:, None] - newest_time) / HOUR_S,
    }
    return {name: values.astype(np.float32) for name, values in columns.items()}


def _groupings(ledger: Ledger, run: Ints, lead: Ints) -> dict[str, Grouping]:
    history, hours = ledger.history, np.arange(24)
    hours_apart = (hours[:, None] - hours + 12) % 24 - 12
    leads_apart = (history.leads[:, None] - history.leads) / HOUR_S
    return {
        "station": Grouping.by_station(ledger),
        "hour": Grouping(
            ledger.valid_time // HOUR_S % 24,
            history.moments(run, lead).valid_time // HOUR_S % 24,
            np.exp(-0.5 * (hours_apart / HOUR_BLUR) ** 2),
        ),
        "lead": Grouping(ledger.lead, lead, np.exp(-0.5 * (leads_apart / LEAD_BLUR_HOURS) ** 2)),
    }


def _of_entries(values: Floats, entry: Ints, without: float) -> Floats:
    return np.take_along_axis(np.pad(values, [(0, 1), (0, 0)], constant_values=without), entry, axis=0)


def _scatter(running: RunningSum, squared: Floats, bias: Floats, variable: Variable) -> Floats:
    squares = running.total(squared) - bias**2 * (running.count + PRIOR_SAMPLES)
    prior = SCATTER_PRIOR_SAMPLES * typical_deviation(variable) ** 2
    deviation: Floats = np.sqrt((squares + prior) / (running.count + SCATTER_PRIOR_SAMPLES))
    return deviation


def _anomaly(running: RunningSum, ledger: Ledger, before: Floats, now: Floats) -> Floats:
    """Return a field's departure from its mean over the very cases that make up the running bias."""
    count = running.count
    if (missing := np.isnan(before)).any():
        count, before = running.total(ledger.stations & ~missing), np.where(missing, 0, before)
    anomaly: Floats = (now * count - running.total(before)) / (count + PRIOR_SAMPLES)
    return anomaly


def _around(history: History, past: dict[str, Floats], reporting: Floats) -> dict[str, Floats]:
    """Return the mean of some features over the stations nearby, where one station's noise averages out."""
    points = on_globe_km(history.sites["lat"].to_numpy(), history.sites["lon"].to_numpy())
    weights = 1 / (1 + (distances(points, points).astype(float) / NEIGHBOURHOOD_KM) ** 2) ** 2
    total = np.maximum(reporting @ weights, np.finfo(float).tiny)
    names = [name for name in past if name.startswith(("hour_bias", "error", "anomaly_", "change", "scatter_2d"))]
    return {f"around.{name}": np.where(reporting, past[name], 0) @ weights / total for name in names}


def _guess(variable: Variable, past: dict[str, Floats], settled: Floats) -> Floats:
    """Return part of the running bias, and of the newest error while that is fresh.

    `settled` is the share of the errors that are some days old. Those of one day are its weather more than a bias.
    """
    if variable.estimate == "mean":
        # Rain's errors come with the showers. Their mean, added to every hour, would be endless drizzle.
        return np.zeros_like(past["bias_30d"])
    bias = 0.3 * (past["bias_30d"] + past["hour_bias_30d"])
    bias += 0.15 * settled * (past["bias_7d"] + past["hour_bias_7d"])
    return bias + 0.25 * past["error_12h"]
