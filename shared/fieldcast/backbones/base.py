"""What a backbone is given, and what it must offer."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from fieldcast.common.arrays import Floats, Ints, Mask
from fieldcast.common.seconds import DAY_S
from fieldcast.features.panel import Panel
from fieldcast.models.settings import ModelSettings
from fieldcast.variables import Variable

SEASON_NEEDS_DAYS = 330
"""With less history, the time of year only tells the training days apart, and misleads on every later one."""
LATE_SHARE = 0.25


@dataclass(frozen=True)
class Network:
    """Where each row stands among the stations' forecasts."""

    moment: Ints
    """Ascending, and shared by the rows of one run and valid time."""
    station: Ints
    """The same for a place in every run, whichever stations are added or retired."""


@dataclass(frozen=True)
class Inputs:
    """A row per forecast. The target is the weather model's error or the value itself, as the region sets."""

    features: Floats
    """Float32 and finite, with mean 0 and variance 1 in training."""
    unchanged: Floats
    """What the target would be if the weather model were right."""
    guess: Floats
    """The same after the running bias."""
    names: list[str]
    """Of the features."""
    panel: Panel
    rows: Mask
    """Where the rows are in the panel."""
    network: Network | None = None
    """None for places without a past: a map is forecast in blocks, so a cell must not depend on the other rows."""

    @cached_property
    def valid_time(self) -> Ints:
        return self.panel.moments.valid_time.repeat(self.rows.sum(axis=1))


@dataclass(frozen=True)
class Split:
    """The rows of some examples that a backbone learns from, and those that it is judged on."""

    training: Ints
    held_out: Ints
    rows: int

    def among_all(self, held_out: Floats) -> Floats:
        """Return the values of the held-out rows in their places, with NaN for every other row."""
        values = np.full(self.rows, np.nan, np.float32)
        values[self.held_out] = held_out
        return values


@dataclass(frozen=True)
class Examples:
    """Past inputs, and what came of them."""

    variable: Variable
    inputs: Inputs
    target: Floats
    fold: Ints
    """The block that a row is held out with, from 0: a stretch of time, or a group of stations."""
    days: int
    """All stations share a day's weather, so this is the true size of the sample."""
    settings: ModelSettings

    def split(self) -> Split:
        """Hold out the last days, for a backbone that is too costly to fit once per fold.

        Where folds are groups of stations, one group is also kept out of training, and only that one is judged.
        """
        days, day = np.unique(self.inputs.valid_time // DAY_S, return_inverse=True)
        late, aside = day >= (1 - LATE_SHARE) * len(days), self.fold == self.fold.max()
        if not (late & aside).any() or (late | aside).all():
            late = aside
        return Split(np.flatnonzero(~late & ~aside), np.flatnonzero(late & aside), len(day))


class Backbone(Protocol):
    """A learner. `Predictor` turns its values into quantiles, from the errors that it made on held-out rows."""

    @classmethod
    def fit(cls, examples: Examples) -> tuple[Self, Floats]:
        """Return the fitted backbone, and its prediction of each example from the other folds.

        A backbone that holds out one block predicts only that, and gives NaN for the other examples.
        """

    def predict(self, inputs: Inputs) -> Floats:
        """Return the target of each row."""

    def to_files(self) -> dict[str, bytes]:
        """Return everything fitted, in open formats, by file name."""

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        """Undo `to_files`."""
