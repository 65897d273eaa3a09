"""Everything fitted for one target, and the forecasts that it makes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

import numpy as np

from fieldcast.features.panel import Panel
from fieldcast.features.places import like_stations
from fieldcast.models.cards import Scores
from fieldcast.models.intervals import Estimate
from fieldcast.models.predictor import Predictor
from fieldcast.models.settings import ModelSettings
from fieldcast.superres.spreading import Corrector, Spreading
from fieldcast.variables import VARIABLES, Variable

_DIRECT = "direct-"
NIGHT = replace(VARIABLES["temperature"], name="night_minimum")
"""The target that comes with temperature, where the leads are close enough to show a night."""


def variable_of(target: str) -> Variable:
    """Return what a model of that name forecasts."""
    return NIGHT if target == NIGHT.name else VARIABLES[target]


@dataclass(frozen=True)
class TargetModel:
    """A predictor for the stations that have observations, and a way to reach every other place."""

    at_stations: Predictor
    elsewhere: Spreading | Predictor
    """A predictor here is `superres = "direct"`: it was trained without any station's past, and runs at each place."""

    @classmethod
    def untrained(cls, variable: Variable, settings: ModelSettings) -> Self:
        """Return the running bias, spread by the prior kernel."""
        return cls(Predictor(variable), Spreading.untrained(settings))

    @property
    def variable(self) -> Variable:
        return self.at_stations.variable

    def observed_stations(self, stations: Panel) -> Estimate:
        """Forecast the stations with a recent past; the others are NaN."""
        return self.at_stations.estimate(stations, np.isfinite(stations["observed_hours_ago"] + stations["base"]))

    def corrector(self, stations: Panel, forecast: Estimate) -> Corrector:
        """Return the function that forecasts places without observations."""
        elsewhere = self.elsewhere
        correct: Corrector = (
            elsewhere.corrector(self.variable, stations, forecast)
            if isinstance(elsewhere, Spreading)
            else lambda places: elsewhere.estimate(places.without_past(), np.isfinite(places["base"]))
        )
        return lambda places: correct(like_stations(places, stations))

    def to_files(self) -> dict[str, bytes]:
        if isinstance(self.elsewhere, Spreading):
            return self.at_stations.to_files() | {"spreading.json": self.elsewhere.model_dump_json().encode()}
        return self.at_stations.to_files() | {_DIRECT + name: data for name, data in self.elsewhere.to_files().items()}

    @classmethod
    def from_files(cls, variable: Variable, files: Mapping[str, bytes]) -> Self:
        direct = {name.removeprefix(_DIRECT): data for name, data in files.items() if name.startswith(_DIRECT)}
        return cls(
            Predictor.from_files(variable, files),
            Predictor.from_files(variable, direct)
            if direct
            else Spreading.model_validate_json(files["spreading.json"]),
        )


@dataclass(frozen=True)
class Models:
    """A model version in memory."""

    settings: ModelSettings
    cutoff: datetime
    targets: dict[str, TargetModel]
    scores: dict[str, Scores]

    def of(self, target: str) -> TargetModel:
        """Return a target's model, or the untrained one where history was too short."""
        return self.targets.get(target) or TargetModel.untrained(variable_of(target), self.settings)
