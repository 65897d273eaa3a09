"""What a backbone is given, and what it must offer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, Self

from fieldcast.arrays import Floats, Ints
from fieldcast.variables import Variable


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
    network: Network | None = None
    """None for places without a past: a map is forecast in blocks, so a cell must not depend on the other rows."""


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


class Backbone(Protocol):
    """A learner. `Predictor` turns its values into quantiles, from the errors that it made on held-out rows."""

    @classmethod
    def fit(cls, examples: Examples) -> tuple[Self, Floats]:
        """Return the fitted backbone, and its prediction of each example from the other folds."""

    def predict(self, inputs: Inputs) -> Floats:
        """Return the target of each row."""

    def to_files(self) -> dict[str, bytes]:
        """Return everything fitted, in open formats, by file name."""

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        """Undo `to_files`."""
