"""The error paper's LSTM, as a backbone: trained in torch, and served from ONNX."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from fieldcast.backbones.base import Examples, Inputs
from fieldcast.backbones.graph import Graph
from fieldcast.backbones.linear_table import LinearTable
from fieldcast.backbones.lstm_inputs import Encoding
from fieldcast.backbones.machine import require
from fieldcast.common.arrays import Floats
from fieldcast_schemas.base import Record

PRIOR_ROWS = 100
"""A station and lead needs this many held-out rows for half of its own line to be used."""


class Lookup(Record):
    """Everything fitted but the network."""

    encoding: Encoding
    unit: float
    table: LinearTable


@dataclass(frozen=True)
class Lstm:
    """It always learns the weather model's error; `predict` only decides what is spread over the map."""

    lookup: Lookup
    graph: Graph

    @classmethod
    def fit(cls, examples: Examples) -> tuple[Self, Floats]:
        require("torch", "Training the lstm backbone")
        from fieldcast.backbones.networks.export import export
        from fieldcast.backbones.networks.lstm import ErrorLstm
        from fieldcast.backbones.networks.training import train

        inputs, split, settings = examples.inputs, examples.split(), examples.settings.lstm
        encoding = Encoding.fit(examples.variable.name, inputs, split.training)
        error, feed = inputs.unchanged - examples.target, encoding.feed(inputs)
        unit = float(error[split.training].std()) + 1e-6
        sizes = len(inputs.names), encoding.category_sizes, encoding.observed_channels, settings.hidden
        alpha = settings.alpha_for(examples.variable)
        network = train(lambda: ErrorLstm(*sizes, alpha, unit), feed, error / unit, split)
        graph, value = export(network, feed, split.held_out)

        station, lead = (each[split.held_out] for each in encoding.cells(inputs))
        shape = encoding.category_sizes[0], len(encoding.leads)
        table, held_out = LinearTable.fit(shape, station, lead, unit * value, error[split.held_out], PRIOR_ROWS)
        lookup = Lookup(encoding=encoding, unit=unit, table=table)
        return cls(lookup, graph), inputs.unchanged - split.among_all(held_out)

    def predict(self, inputs: Inputs) -> Floats:
        encoding = self.lookup.encoding
        error = self.lookup.unit * self.graph.run(encoding.feed(inputs), np.arange(len(inputs.features)))
        return inputs.unchanged - self.lookup.table.apply(*encoding.cells(inputs), error)

    def to_files(self) -> dict[str, bytes]:
        return {"lookup.json": self.lookup.model_dump_json().encode(), "network.onnx": self.graph.onnx}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        return cls(Lookup.model_validate_json(files["lookup.json"]), Graph(files["network.onnx"]))
