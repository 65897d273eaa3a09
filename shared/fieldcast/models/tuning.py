"""The superresolution paper's grid search for the transformer's architecture."""

from collections.abc import Iterator
from datetime import datetime
from itertools import product

import numpy as np

from fieldcast.backbones.ridge import loss
from fieldcast.backbones.settings import TransformerSettings
from fieldcast.common.progress import progress
from fieldcast.features.history import History
from fieldcast.models.predictor import Predictor
from fieldcast.models.settings import ModelSettings
from fieldcast.models.training import time_folds, training_sets
from fieldcast.region import Region

GRID = {"embedding": (16, 32), "depth": (1, 2), "heads": (2, 4), "hidden": (32, 128), "dropout": (0.1, 0.3)}


def tuned(region: Region, history: History, cutoff: datetime) -> Region:
    """Return the region with the architecture, its own or one of the grid, that does best on held-out days."""
    candidates = list(dict.fromkeys([region.model, *_grid(region.model)]))
    relative = np.zeros(len(candidates))
    for variable, panel, truth in training_sets(region, history, cutoff):
        losses = []
        for settings in progress(candidates, f"Tuning for {variable.name}"):
            errors = Predictor.fit(variable, settings, panel, truth, time_folds(panel))[1] - truth
            losses.append(loss(errors[np.isfinite(errors)], robust=variable.estimate == "median") + 1e-9)
        relative += np.array(losses) / losses[0]
    return region.model_copy(update={"model": candidates[int(relative.argmin())]})


def _grid(settings: ModelSettings) -> Iterator[ModelSettings]:
    for values in product(*GRID.values()):
        architecture = TransformerSettings.model_validate(dict(zip(GRID, values, strict=True)))
        yield settings.model_copy(update={"transformer": architecture})
