"""From torch to ONNX, checked."""

import io
import warnings

import numpy as np
import torch

from fieldcast.backbones.graph import Feed, Graph
from fieldcast.backbones.networks.training import Learner, tensors
from fieldcast.common.arrays import Floats, Ints
from fieldcast.errors import FieldcastError

TOLERANCE = 1e-3
"""In standard deviations of the target, which is what the networks put out."""
CHECKED_ROWS = 300


def export(network: Learner, feed: Feed, held_out: Ints) -> tuple[Graph, Floats]:
    """Return a network's graph, and the graph's value for each held-out row. It must agree with torch."""
    example, file = tensors(feed(held_out[[0, -1, 0]])), io.BytesIO()
    # The tracing exporter takes a tenth of a second, and its successor many seconds. It warns of its age, and of
    # shapes that it might have frozen, which the check below would find.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            tuple(example.values()),
            file,  # type: ignore[arg-type]
            input_names=list(example),
            dynamic_axes={name: [0] for name in example},
            dynamo=False,
        )
    graph = Graph(file.getvalue())
    value = graph.run(feed, held_out)
    checked = np.linspace(0, len(held_out) - 1, CHECKED_ROWS).astype(int)
    with torch.no_grad():
        gap = float(np.abs(network(**tensors(feed(held_out[checked]))).numpy() - value[checked]).max())
    if not gap <= TOLERANCE:
        raise FieldcastError(
            f"The ONNX export differs from torch by {gap:.2g} standard deviations on held-out rows, over the limit of "
            f"{TOLERANCE:g}, so the model was not kept. Install the versions of torch and onnxruntime in uv.lock."
        )
    return graph, value
