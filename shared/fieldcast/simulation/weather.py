"""Made-up spring weather: what happens at stations, and what a coarse model with the usual faults forecasts.

The model runs warm, damps the daily cycle, overstates wind, sees only smooth terrain and so no cold-air pools,
and drifts from the truth with lead. Arrays are (time, place), in the units of `fieldcast.variables`.
"""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from fieldcast.common.arrays import Floats
from fieldcast.variables import STANDARD_LAPSE_C_PER_M

LAT, LON, REFERENCE_M = 36.6, -84.25, 500
MEAN_C, DAILY_SWING_C, POOL_C = 11.0, 6.5, 7.0
MODEL_WARM_BIAS_C, MODEL_SWING_SHARE, MODEL_WIND_FACTOR = 0.8, 0.8, 1.25
FROST_NIGHT_AIR_C = 6.2


def regional_weather(times: pd.DatetimeIndex, frost_night: pd.Timestamp, random: np.random.Generator) -> pd.DataFrame:
    """Return the hourly state of the air over the whole region. It turns cold, clear and calm for `frost_night`."""
    wander = _wander((len(times), 4), 30, random).T
    high_pressure = np.exp(-((np.asarray((times - frost_night) / pd.Timedelta(hours=22))) ** 4))

    def towards(usual: Floats, settled: float) -> Floats:
        return np.asarray(usual + high_pressure * (settled - usual))

    return pd.DataFrame(
        {
            "air": towards(MEAN_C + 3 * wander[0], FROST_NIGHT_AIR_C),
            "moisture": towards(wander[1], -1.5),
            "east": towards(1 + 2 * wander[2], 0.5),
            "north": towards(2 * wander[3], -0.8),
        },
        index=times,
    )


def at_stations(state: pd.DataFrame, stations: pd.DataFrame, random: np.random.Generator) -> dict[str, Floats]:
    """Return the true weather at `Landscape.place_stations`."""
    lat, height, hollow, sunny = (stations[name].to_numpy() for name in ("lat", "elevation", "hollow", "sunny"))
    fields = _open_ground(state, lat, height, swing_share=1)
    wind = np.hypot(fields["wind_u"], fields["wind_v"])
    # Cold air gathers through a clear, calm night, and drains from the ridges into the hollows.
    cooling = (fields["radiation"] < 30) * (1 - fields["cloud_cover"] / 100) * np.exp(-((wind / 3.5) ** 2))
    pool = POOL_C * lfilter([0.35], [1, -0.65], cooling, axis=0) * (0.15 + 0.6 * hollow)
    local = random.normal(0, 0.3, len(stations)) + 0.4 * _wander(wind.shape, 4, random)
    temperature = fields["temperature"] - pool + sunny * fields["radiation"] / 700 + local
    return {
        "temperature": temperature,
        "dew_point": np.minimum(fields["dew_point"] + 0.5 * _wander(wind.shape, 6, random), temperature),
        "wind_speed": wind * (0.9 - 0.35 * hollow) * np.exp(0.2 * _wander(wind.shape, 2, random)),
        "precipitation": fields["precipitation"] * random.gamma(4, 0.25, wind.shape),
    }


def model_run(state: pd.DataFrame, lat: Floats, lon: Floats, random: np.random.Generator) -> dict[str, Floats]:
    """Return the model's forecast at its grid points. `state` holds the true hours from lead 1 on."""
    growth = np.sqrt(np.arange(1, len(state) + 1) / 24)[:, None]
    believed = state + growth * _wander(state.shape, 18, random) * [0.7, 0.25, 0.5, 0.5]
    orography = REFERENCE_M + 110 * np.tanh(2 * (LON - lon) + (lat - LAT))
    fields = _open_ground(believed, lat, orography, swing_share=MODEL_SWING_SHARE)
    return fields | {
        "temperature": fields["temperature"] + MODEL_WARM_BIAS_C,
        "wind_u": fields["wind_u"] * MODEL_WIND_FACTOR,
        "wind_v": fields["wind_v"] * MODEL_WIND_FACTOR,
        "orography": orography[None],
    }


def _open_ground(state: pd.DataFrame, lat: Floats, height: Floats, *, swing_share: float) -> dict[str, Floats]:
    air, moisture, east, north = (state[[name]].to_numpy() for name in ("air", "moisture", "east", "north"))
    solar_hour = np.asarray(state.index.hour + LON / 15)[:, None]
    cloud = 1 / (1 + np.exp(-2.5 * moisture + 0.5))
    mean = air + STANDARD_LAPSE_C_PER_M * (height - REFERENCE_M) - 0.8 * (lat - LAT)
    # The second wave puts the minimum at dawn and the maximum in mid-afternoon.
    cycle = np.cos((solar_hour - 15.5) * np.pi / 12) + 0.2 * np.cos((solar_hour - 12.5) * np.pi / 6)
    temperature = mean + swing_share * DAILY_SWING_C * (1 - 0.7 * cloud) * cycle
    fields = {
        "temperature": temperature,
        "dew_point": np.minimum(mean - 2 - 9 * (1 - cloud), temperature),
        "wind_u": east * (1 + 0.25 * cycle),
        "wind_v": north * (1 + 0.25 * cycle),
        "cloud_cover": 100 * cloud,
        "radiation": 900 * (1 - 0.75 * cloud) * np.maximum(np.cos((solar_hour - 12.5) * np.pi / 12) + 0.1, 0) / 1.1,
        "precipitation": 2 * np.maximum(moisture - 1.1, 0) * (height / REFERENCE_M) ** 0.3,
    }
    return {name: np.broadcast_to(field, temperature.shape) for name, field in fields.items()}


def _wander(shape: tuple[int, ...], memory_hours: float, random: np.random.Generator) -> Floats:
    """Return noise of unit variance that forgets its past along the first axis."""
    kept = np.exp(-1 / memory_hours)
    shocks = random.normal(size=shape)
    shocks[1:] *= np.sqrt(1 - kept**2)
    noise: Floats = lfilter([1], [1, -kept], shocks, axis=0)
    return noise
