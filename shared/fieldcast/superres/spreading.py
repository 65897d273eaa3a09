"""The one way in which a place without observations, a map cell or a silent station, is corrected and calibrated."""

from collections.abc import Callable
from typing import Literal, Self

import numpy as np
from pydantic import Field as Setting

from fieldcast.backbones.ridge import fit_ridge
from fieldcast.common.arrays import Floats, Mask
from fieldcast.features.panel import Panel
from fieldcast.models.intervals import Estimate, Intervals, clock_clues, typical_deviation
from fieldcast.models.settings import ModelSettings
from fieldcast.superres.knn import Knn
from fieldcast.superres.kriging import Kernel
from fieldcast.superres.sources import Field, leave_one_out
from fieldcast.variables import Variable
from fieldcast_schemas.base import Record

FEWEST_STATIONS = 5
"""With fewer, leaving one out says too little to fit anything by."""
STATION_FOLDS = 5
PRIOR_STATIONS = 10
"""With this many stations, half of the fitted contrast is used."""
UNCORRECTED_WIDTH = 1.25
"""A place that no station speaks for keeps its own bias, on top of the weather model's usual error."""

Corrector = Callable[[Panel], Estimate]


class Spreading(Record):
    """Interpolates the stations' forecasts, or their corrections. The defaults serve until there is history."""

    method: Kernel | Knn = Setting(default=Kernel(), discriminator="method")
    predict: Literal["error", "absolute"] = "error"
    contrast: dict[str, float] = {}
    """Slopes on how a place differs from the stations around it, as in height or in the model's forecast."""
    largest_contrast: float = 0
    variance: float | None = None
    """Of the interpolation, per unit of the method's own."""
    intervals: Intervals = Intervals()

    @classmethod
    def untrained(cls, settings: ModelSettings) -> Self:
        return cls(method=Knn() if settings.superres == "knn" else Kernel())

    @classmethod
    def fit(
        cls, variable: Variable, settings: ModelSettings, stations: Panel, held_out: Estimate, truth: Floats
    ) -> Self:
        """Fit by forecasting each station from the others' held-out forecasts."""
        from fieldcast.superres.kernel_fit import fit_kernel

        model = cls.untrained(settings).model_copy(update={"predict": settings.predict})
        company = np.isfinite(held_out.value).sum(axis=1)
        if company.max() < FEWEST_STATIONS:
            return model
        reference = model._reference(variable, stations)
        spread, names = held_out.value - reference, []
        if isinstance(model.method, Kernel):
            model = model.model_copy(update={"method": fit_kernel(stations, spread)})
            names = [*stations.names("nwp", "site.cover"), "site.elevation", "site.position_near", "site.position_far"]
        layers = np.array([spread, *(_whole_or_zero(stations[name], np.isfinite(spread)) for name in names)])
        around, variance = leave_one_out(model.method, stations, layers)
        value = reference + model._trust(company[:, None]) * around[0]
        update: dict[str, object] = {"variance": float(np.nanmean((spread - around[0]) ** 2) / np.nanmean(variance))}
        if names:
            slopes, shift = _fit_contrast(variable, layers[1:] - around[1:], truth - value)
            value += shift
            largest = float(np.nanquantile(np.abs(shift), 0.999))
            update |= {"contrast": dict(zip(names, slopes.tolist(), strict=True)), "largest_contrast": largest}
        model = model.model_copy(update=update)
        prior = model._prior_scale(variable, held_out, variance)
        return model.model_copy(
            update={"intervals": Intervals.fit(variable, value, truth, prior, clock_clues(stations))}
        )

    def uncalibrated(self) -> Self:
        """Return this with the intervals that serve until there is history."""
        return self.model_copy(update={"intervals": Intervals()})

    def corrector(self, variable: Variable, stations: Panel, forecast: Estimate) -> Corrector:
        """Return the function that forecasts other places at these moments, from the stations that have a forecast."""
        sources = np.isfinite(forecast.value)
        usable = {name: ~(np.isnan(stations[name]) & sources).any(axis=1, keepdims=True) for name in self.contrast}

        def contrast(places: Panel) -> Floats:
            total = np.zeros(places.shape, np.float32)
            for name, slope in self.contrast.items():
                np.add(total, np.float32(slope) * places[name], out=total, where=usable[name])
            return total

        # Interpolation is linear, so the contrast's terms are summed first and carried as one layer.
        layers = [
            forecast.value - self._reference(variable, stations),
            *([contrast(stations)] if self.contrast else []),
        ]
        field, trust = Field(self.method, stations, np.array(layers)), self._trust(sources.sum(axis=1, keepdims=True))
        alone = ~sources.any(axis=1)

        def correct(places: Panel) -> Estimate:
            around, variance = field.at(places)
            value = self._reference(variable, places) + trust * around[0]
            if self.contrast:
                shift = (contrast(places) - around[1]).clip(-self.largest_contrast, self.largest_contrast)
                np.add(value, shift, out=value, where=np.isfinite(shift))
            prior = self._prior_scale(variable, forecast, variance)
            value[alone], prior[alone] = places["base"][alone], UNCORRECTED_WIDTH * typical_deviation(variable)
            value[np.isnan(places["base"])] = np.nan
            return self.intervals.around(variable, value, prior, clock_clues(places))

        return correct

    def _reference(self, variable: Variable, places: Panel) -> Floats:
        """Return what is taken off before interpolation, and put back after."""
        if self.predict == "error":
            return places["base"]
        # KNN stays as its paper has it. Kriging takes absolute values down to sea level.
        lapse = variable.lapse_per_m if isinstance(self.method, Kernel) else 0
        return np.float32(lapse) * places["site.elevation"]

    def _trust(self, stations: Floats) -> Floats:
        """One station's error may be all its own, so a map takes only part of what a very small network says."""
        halved = self.predict == "error" and isinstance(self.method, Kernel)
        return np.asarray(1 - halved / (1 + np.maximum(stations, 1) ** 2), np.float32)

    def _prior_scale(self, variable: Variable, forecast: Estimate, variance: Floats) -> Floats:
        """A place is as unsure as the stations are, and more so the farther it is from them."""
        squares = forecast.deviation() ** 2
        count = np.isfinite(squares).sum(axis=1, keepdims=True).clip(1)
        at_stations = np.nansum(squares, axis=1, keepdims=True) / count
        between = (variable.typical_error / 2) ** 2 if self.variance is None else self.variance
        scale: Floats = np.sqrt((at_stations + 1e-9).astype(np.float32) + np.float32(between) * variance)
        return scale


def _whole_or_zero(values: Floats, sources: Mask) -> Floats:
    """A predictor that some station lacks is left out of that moment."""
    return np.where((np.isnan(values) & sources).any(axis=1, keepdims=True), 0, values)


def _fit_contrast(variable: Variable, departures: Floats, missed: Floats) -> tuple[Floats, Floats]:
    """Return a slope per departure, and the shift that slopes from other stations give each station."""
    rows = np.isfinite(missed)
    table, station = departures[:, rows].T, np.nonzero(rows)[1]
    size = np.sqrt(np.mean(table**2, axis=0))
    size[size < 1e-3] = np.inf
    rank = np.unique(station, return_inverse=True)[1]
    ridge, held_out = fit_ridge(table / size, missed[rows], rank % STATION_FOLDS, robust=variable.estimate == "median")
    share = (rank.max() + 1) / (rank.max() + 1 + PRIOR_STATIONS)
    shift = np.full(missed.shape, np.nan, np.float32)
    shift[rows] = share * (held_out - ridge.intercept)
    return share * np.array(ridge.slopes) / size, shift
