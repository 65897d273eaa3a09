"""A small made-up network as tables, whose weather model has errors that the test chooses."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

START = pd.Timestamp("2024-03-01", tz="UTC")
LATENCY = pd.Timedelta("3h")
REGION = """\
name = "made-up"
simulated = true
targets = ["temperature"]
[forecast]
source = "table"
path = "forecasts.parquet"
latency = "3h"
[stations]
path = "stations.csv"
[[observations]]
source = "table"
path = "observations.parquet"
"""


def day(number):
    return START + pd.Timedelta(days=number)


@dataclass
class Network:
    stations: pd.DataFrame
    forecasts: pd.DataFrame
    observations: pd.DataFrame
    truth: pd.DataFrame

    def write(self, folder, extra=""):
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.stations.to_csv(folder / "stations.csv", index=False)
        self.forecasts.to_parquet(folder / "forecasts.parquet")
        self.observations.to_parquet(folder / "observations.parquet")
        (folder / "region.toml").write_text(REGION + extra)
        return folder / "region.toml"

    def as_of(self, run):
        """Only what had arrived when a run was issued."""
        forecasts, observations = self.forecasts, self.observations
        return Network(
            self.stations,
            forecasts[forecasts["init_time"] <= run],
            observations[observations["time"] <= run + LATENCY],
            self.truth,
        )

    def scored(self, hindcast):
        """The hindcast's rows of the future, with the true temperature."""
        rows = hindcast[(hindcast["valid_time"] > hindcast["issue_time"]) & (hindcast["variable"] == "temperature")]
        return rows.merge(self.truth.rename(columns={"time": "valid_time", "temperature": "truth"}))


def network(days=14, stations=8, leads=range(3, 37, 3), seed=0):
    """The model is too warm by 1.5 °C and by each station's own amount, most of all at night."""
    rng = np.random.default_rng(seed)
    sites = pd.DataFrame(
        {
            "station": [f"s{number}" for number in range(stations)],
            "lat": 49 + rng.uniform(0, 0.4, stations),
            "lon": 16 + rng.uniform(0, 0.6, stations),
            "elevation": rng.uniform(200, 400, stations).round(),
        }
    )
    hours = np.arange(24 * days + max(leads) + 1)
    times = START + pd.to_timedelta(hours, "h")
    weather = np.interp(hours, hours[::24], rng.normal(4, 3, len(hours[::24]))) - 5 * np.cos((hours - 3) * np.pi / 12)
    bias = 1.5 + rng.normal(0, 0.7, stations) + np.cos((hours[:, None] - 3) * np.pi / 12)
    actual = (weather[:, None] - bias + rng.normal(0, 0.3, bias.shape)).round(1)
    truth = pd.DataFrame(
        {
            "station": np.tile(sites["station"], len(hours)),
            "time": times.repeat(stations),
            "temperature": actual.ravel(),
        }
    )
    runs = []
    for run in range(days):
        at, miss = 24 * run + np.array(leads), rng.normal(0, 0.4)
        columns = {"station": np.tile(sites["station"], len(at)), "init_time": day(run)}
        values = (weather[at] + miss).repeat(stations).round(2)
        runs.append(pd.DataFrame(columns | {"valid_time": times[at].repeat(stations), "temperature": values}))
    return Network(sites, pd.concat(runs, ignore_index=True), truth.copy(), truth)


def mae(rows, column="value"):
    return float((rows[column] - rows["truth"]).abs().mean())
