"""A backbone with all that surrounds it: its inputs, its target, and its quantiles."""

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Literal, Self

import numpy as np

from fieldcast.backbones.base import SEASON_NEEDS_DAYS, Backbone, Examples, Inputs, Network
from fieldcast.backbones.registry import BACKBONES
from fieldcast.common.arrays import Floats, Ints, Mask
from fieldcast.common.seconds import DAY_S
from fieldcast.features.lags import paper_inputs
from fieldcast.features.panel import Panel
from fieldcast.models.intervals import Estimate, Intervals, uncertainty
from fieldcast.models.settings import ModelSettings
from fieldcast.variables import Variable
from fieldcast_schemas.base import Record


class Column(Record):
    """An input as training saw it. Later values are held to this range, and a missing one becomes the mean."""

    low: float
    high: float
    mean: float
    deviation: float


class Recipe(Record):
    """Everything of a predictor but the backbone's own files."""

    backbone: str | None = None
    """None until there is enough history, and then the running bias is the forecast."""
    predict: Literal["error", "absolute"] = "error"
    features: Literal["all", "paper"] = "all"
    columns: dict[str, Column] = {}
    intervals: Intervals = Intervals()


@dataclass(frozen=True)
class Predictor:
    """Forecasts the places of a panel."""

    variable: Variable
    recipe: Recipe = Recipe()  # noqa: RUF009 (it is frozen)
    backbone: Backbone | None = None

    @classmethod
    def fit(
        cls, variable: Variable, settings: ModelSettings, panel: Panel, truth: Floats, fold: Ints
    ) -> tuple[Self, Floats]:
        """Return the predictor, and its value at the rows that the backbone held out; NaN at the others."""
        rows = np.isfinite(truth)
        days = np.unique(panel.moments.valid_time[rows.any(axis=1)] // DAY_S)
        names = _feature_names(variable, settings, panel)
        if np.ptp(days) < SEASON_NEEDS_DAYS:
            names = [name for name in names if not name.startswith("time.year")]
        columns = _columns(panel, names, rows)
        recipe = Recipe(
            backbone=settings.backbone, predict=settings.predict, features=settings.features, columns=columns
        )
        inputs, reference = _inputs(recipe, panel, rows)
        folds = np.broadcast_to(fold, rows.shape)[rows]
        examples = Examples(variable, inputs, truth[rows] - reference, folds, len(days), settings)
        backbone, held_out = _backbone(settings.backbone).fit(examples)
        value = np.full(rows.shape, np.nan, np.float32)
        value[rows] = (reference + held_out).clip(*variable.valid_range)
        intervals = Intervals.fit(variable, value, truth, *uncertainty(variable, panel))
        return cls(variable, recipe.model_copy(update={"intervals": intervals}), backbone), value

    def estimate(self, panel: Panel, rows: Mask) -> Estimate:
        """Return the forecast of some (moment, place) pairs, and NaN for the others."""
        value = np.full(panel.shape, np.nan, np.float32)
        if rows.any():
            inputs, reference = _inputs(self.recipe, panel, rows)
            value[rows] = reference + (self.backbone.predict(inputs) if self.backbone else inputs.guess)
        return self.around(panel, value)

    def around(self, panel: Panel, value: Floats) -> Estimate:
        """Return values with their quantiles."""
        return self.recipe.intervals.around(self.variable, value, *uncertainty(self.variable, panel))

    def to_files(self) -> dict[str, bytes]:
        return {"recipe.json": self.recipe.model_dump_json().encode()} | (
            self.backbone.to_files() if self.backbone else {}
        )

    @classmethod
    def from_files(cls, variable: Variable, files: Mapping[str, bytes]) -> Self:
        recipe = Recipe.model_validate_json(files["recipe.json"])
        return cls(variable, recipe, _backbone(recipe.backbone).from_files(files) if recipe.backbone else None)


def _backbone(name: str) -> type[Backbone]:
    kind: type[Backbone] = resolve_name(BACKBONES[name])
    return kind


def _feature_names(variable: Variable, settings: ModelSettings, panel: Panel) -> list[str]:
    if settings.reads_windows:
        return panel.names("site", "time", "nwp")
    return paper_inputs(variable, panel) if settings.features == "paper" else panel.names("site", "time", "nwp", "past")


def _columns(panel: Panel, names: list[str], rows: Mask) -> dict[str, Column]:
    columns = {}
    for name in names:
        values = panel[name][rows].astype(float)
        values = values[np.isfinite(values)]
        if len(values) and np.ptp(values) > 1e-6 * np.abs(values).max():
            columns[name] = Column(low=values.min(), high=values.max(), mean=values.mean(), deviation=values.std())
    return columns


def _inputs(recipe: Recipe, panel: Panel, rows: Mask) -> tuple[Inputs, Floats]:
    """Return the backbone's inputs, and what its output is added to."""
    features = np.empty((int(rows.sum()), len(recipe.columns)), np.float32)
    for number, (name, column) in enumerate(recipe.columns.items()):
        features[:, number] = (panel[name][rows].clip(column.low, column.high) - column.mean) / column.deviation
    base = panel["base"][rows]
    reference = base if recipe.predict == "error" else np.zeros_like(base)
    unchanged = base - reference
    moment, place = np.nonzero(rows)
    network = Network(moment, panel.place_keys()[place]) if "guess" in panel.columns else None
    guess = unchanged + (np.nan_to_num(panel["guess"][rows]) if recipe.features == "all" else 0)
    features = np.nan_to_num(features, copy=False)
    return Inputs(features, unchanged, guess, list(recipe.columns), panel, rows, network), reference
