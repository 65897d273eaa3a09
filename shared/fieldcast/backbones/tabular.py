"""The superresolution paper's two networks over a row of features: trained in torch, and served from ONNX."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from fieldcast.backbones.base import SEASON_NEEDS_DAYS, Examples, Inputs, Split
from fieldcast.backbones.graph import Batch, Feed, Graph
from fieldcast.backbones.machine import require
from fieldcast.common.arrays import Floats, Ints
from fieldcast.common.seconds import DAY_S
from fieldcast.features.places import YEAR_S
from fieldcast_schemas.base import Record

if TYPE_CHECKING:
    from fieldcast.backbones.networks.training import Learner

DAILY_HARMONICS, YEARLY_HARMONICS = 4, 2
FOURIER_FEATURES = ("site.lat", "site.lon", "site.elevation")
FOURIER_FREQUENCIES = np.array([1, 2, 4], np.float32)
"""In radians per standard deviation of a coordinate."""


class Layout(Record):
    """How a network's inputs and output relate to the features and the target."""

    from_guess: bool
    """It learns what the running bias leaves of an error. An absolute value it learns whole, as in the paper."""
    mean: float
    deviation: float
    fourier: list[int] = []
    """The features that also enter as waves."""
    periods: list[list[float]] = []
    """Groups of harmonics of the valid time, in seconds."""

    def start(self, inputs: Inputs) -> Floats:
        """Return what the network's output is added to."""
        return inputs.guess if self.from_guess else np.full_like(inputs.guess, self.mean)

    def groups(self, inputs: Inputs, rows: Ints) -> list[Floats]:
        """Return the network's inputs, in groups of columns."""
        features, time = inputs.features[rows], inputs.valid_time[rows, None]
        angles = [features[:, column, None] * FOURIER_FREQUENCIES for column in self.fourier]
        angles += [(2 * np.pi * (time / periods % 1)).astype(np.float32) for periods in map(np.array, self.periods)]
        return [features, *(np.hstack([np.sin(angle), np.cos(angle)]) for angle in angles)]

    def feed(self, inputs: Inputs) -> Feed:
        def batch(rows: Ints) -> Batch:
            return {"features": np.hstack(self.groups(inputs, rows))}

        return batch


@dataclass(frozen=True)
class Tabular:
    """What the two have in common."""

    layout: Layout
    graph: Graph

    @classmethod
    def fit(cls, examples: Examples) -> tuple[Self, Floats]:
        require("torch", f"Training the {examples.settings.backbone} backbone")
        from fieldcast.backbones.networks.export import export

        inputs, split = examples.inputs, examples.split()
        layout, network = cls.trained(examples, split)
        graph, value = export(network, layout.feed(inputs), split.held_out)
        return cls(layout, graph), layout.start(inputs) + layout.deviation * split.among_all(value)

    @classmethod
    def trained(cls, examples: Examples, split: Split) -> tuple[Layout, "Learner"]:
        """Return the network while it is still torch's."""
        from fieldcast.backbones.networks.training import train

        inputs, from_guess = examples.inputs, examples.settings.predict == "error"
        left = (examples.target - from_guess * inputs.guess)[split.training]
        layout = Layout(from_guess=from_guess, mean=left.mean(), deviation=left.std() + 1e-6)
        layout = cls._with_waves(layout, inputs)
        target = (examples.target - layout.start(inputs)) / layout.deviation
        return layout, train(lambda: cls._network(examples, layout), layout.feed(inputs), target, split)

    def predict(self, inputs: Inputs) -> Floats:
        value = self.graph.run(self.layout.feed(inputs), np.arange(len(inputs.features)))
        return self.layout.start(inputs) + self.layout.deviation * value

    def to_files(self) -> dict[str, bytes]:
        return {"layout.json": self.layout.model_dump_json().encode(), "network.onnx": self.graph.onnx}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        return cls(Layout.model_validate_json(files["layout.json"]), Graph(files["network.onnx"]))

    @staticmethod
    def _with_waves(layout: Layout, inputs: Inputs) -> Layout:
        return layout

    @staticmethod
    def _network(examples: Examples, layout: Layout) -> "Learner":
        raise NotImplementedError


class Transformer(Tabular):
    """Attention across features."""

    @staticmethod
    def _network(examples: Examples, layout: Layout) -> "Learner":
        from fieldcast.backbones.networks.transformer import FeatureTransformer

        robust = examples.variable.estimate == "median"
        return FeatureTransformer(len(examples.inputs.names), examples.settings.transformer, robust=robust)


class BayesNf(Tabular):
    """A neural field over space and time, extended with the terrain and the weather model's fields."""

    @staticmethod
    def _with_waves(layout: Layout, inputs: Inputs) -> Layout:
        cycles = [(DAY_S, DAILY_HARMONICS)] if np.ptp(inputs.valid_time % DAY_S) else []
        cycles += [(round(YEAR_S), YEARLY_HARMONICS)] if np.ptp(inputs.valid_time) >= SEASON_NEEDS_DAYS * DAY_S else []
        periods = [[length / (number + 1) for number in range(count)] for length, count in cycles]
        fourier = [column for column, name in enumerate(inputs.names) if name in FOURIER_FEATURES]
        return layout.model_copy(update={"fourier": fourier, "periods": periods})

    @staticmethod
    def _network(examples: Examples, layout: Layout) -> "Learner":
        from fieldcast.backbones.networks.bayesnf import NeuralField

        widths = [group.shape[1] for group in layout.groups(examples.inputs, np.arange(1))]
        groups = np.repeat(np.arange(len(widths)), widths).tolist()
        return NeuralField(groups, examples.settings.bayesnf, len(examples.target))
