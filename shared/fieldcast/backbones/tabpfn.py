"""TabPFN: a pretrained transformer that is not fitted, but reads a sample of the examples with every query."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from shlex import quote
from typing import Any, Self

import numpy as np
import pandas as pd

from fieldcast.backbones.base import Examples, Inputs
from fieldcast.backbones.machine import require, torch_device
from fieldcast.common.arrays import Floats, Ints
from fieldcast.errors import InputError
from fieldcast.store.parquet import from_parquet, to_parquet

WEIGHTS_REPOSITORY = "Prior-Labs/TabPFN-v2-reg"
"""Only version 2's licence allows any use, with attribution."""
FEWEST_ROWS = 100
"""A short history is not thinned below this."""
HELD_OUT_ROWS, BATCH_ROWS, MOST_CPU_QUERIES = 3000, 3000, 100_000


@dataclass(frozen=True)
class TabPfn:
    """The stored model is the sample. The weights stay in the library's own folder."""

    context: pd.DataFrame
    """The features, and last the target, under the name of the statistic to forecast."""

    @classmethod
    def fit(cls, examples: Examples) -> tuple[Self, Floats]:
        split, time = examples.split(), examples.inputs.valid_time
        # Whole valid times, since interpolation is calibrated on stations that are forecast together.
        times = np.unique(time[split.held_out])[:: -(-len(split.held_out) // HELD_OUT_ROWS)]
        judged = split.held_out[np.isin(time[split.held_out], times)]
        held_out = np.full(len(time), np.nan, np.float32)
        held_out[judged] = cls._of(examples, split.training)._predict(examples.inputs.features[judged])
        return cls._of(examples, np.arange(len(time))), held_out

    def predict(self, inputs: Inputs) -> Floats:
        return self._predict(inputs.features)

    def to_files(self) -> dict[str, bytes]:
        return {"context.parquet": to_parquet(self.context)}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        return cls(from_parquet(files["context.parquet"]))

    @classmethod
    def _of(cls, examples: Examples, rows: Ints) -> Self:
        settings, inputs = examples.settings.tabpfn, examples.inputs
        count = min(max(round(settings.share * len(rows)), FEWEST_ROWS), settings.most_rows)
        rows = np.sort(np.random.default_rng(0).permutation(rows)[:count])
        context = pd.DataFrame(inputs.features[rows], columns=inputs.names)
        return cls(context.assign(**{examples.variable.estimate: examples.target[rows]}))

    def _predict(self, features: Floats) -> Floats:
        regressor, statistic = self._regressor, self.context.columns[-1]
        if len(features) > MOST_CPU_QUERIES and torch_device() == "cpu":
            raise InputError(
                f"TabPFN would take hours over {len(features):,} forecasts, and on a CPU is limited to "
                f'{MOST_CPU_QUERIES:,} at a time. Use a GPU, superres = "knn" for maps, or a shorter period.'
            )
        batches = np.split(features, range(BATCH_ROWS, len(features), BATCH_ROWS))
        return np.concatenate([regressor.predict(batch, output_type=statistic) for batch in batches], dtype=np.float32)

    @cached_property
    def _regressor(self) -> Any:
        table = self.context.to_numpy(np.float32)
        return _untaught().fit(table[:, :-1], table[:, -1])


def _untaught() -> Any:
    require("tabpfn", "The tabpfn backbone")
    os.environ.setdefault("TABPFN_DISABLE_TELEMETRY", "1")
    from tabpfn import TabPFNRegressor
    from tabpfn.constants import ModelVersion

    # `most_rows` is the limit that counts here.
    regressor = TabPFNRegressor.create_default_for_version(
        ModelVersion.V2, device=torch_device(), ignore_pretraining_limits=True
    )
    # The library would fetch them unasked, in the middle of a forecast.
    if not (weights := Path(str(regressor.model_path))).is_file():
        raise InputError(
            f"TabPFN's weights are missing; fetch them with: hf download {WEIGHTS_REPOSITORY} {weights.name} "
            f"--local-dir {quote(str(weights.parent))}"
        )
    return regressor
