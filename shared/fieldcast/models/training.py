"""Fitting a region's models on the history up to a cutoff."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Floats, Ints, Mask
from fieldcast.common.blas import single_threaded
from fieldcast.common.progress import progress
from fieldcast.common.seconds import DAY_S, HOUR_S
from fieldcast.features.builder import station_features
from fieldcast.features.history import History
from fieldcast.features.panel import Panel
from fieldcast.frost.features import night_examples
from fieldcast.models.cards import TRAINING_SPAN, Scores
from fieldcast.models.predictor import Predictor
from fieldcast.models.settings import ModelSettings
from fieldcast.models.target import NIGHT, Models, TargetModel
from fieldcast.region import Region
from fieldcast.superres.spreading import STATION_FOLDS, Spreading
from fieldcast.variables import VARIABLES, Variable

FEWEST_DAYS, FEWEST_ROWS, MANY_STATIONS = 4, 30, 100
USUAL_ROWS = 60_000
"""Whole moments are sampled down to this. Rows of one day are so alike that more would add time and no skill."""
FEWEST_MOMENTS = 1000
"""A large network gets more rows, or it would learn the seasons and the leads from a few moments."""
MOST_ROWS = 400_000
"""The LSTM always gets this many, as its table needs rows for every station and lead."""
TIME_FOLDS = 4
UPDATED_SHARE, STALE_SHARE, STALEST_INTERVALS = 0.25, 0.04, 3
UPDATED_SHARE_OF_NIGHTS = 0.5


def fit_models(region: Region, history: History, cutoff: datetime, *, nights: bool = True) -> Models:
    """Fit each target that has enough history, from only what was known at the cutoff."""
    return fit_variants(region, history, cutoff, [region.model], nights=nights)[0]


@single_threaded()
def fit_variants(
    region: Region, history: History, cutoff: datetime, variants: Sequence[ModelSettings], *, nights: bool = True
) -> list[Models]:
    """The same for settings that differ only in `superres`, and so share their station models."""
    targets, scores = {}, {}
    for variable, panel, truth in training_sets(region.model_copy(update={"model": variants[0]}), history, cutoff):
        targets[variable.name], scores[variable.name] = _fit(variable, variants, panel, truth)
    for name in region.targets:
        if name not in targets and (early := _fit_early(variants, _seen(region, history, cutoff), name, cutoff)):
            targets[name] = early
    if nights and "temperature" in scores and (by_night := _fit_nights(region, variants, history, cutoff)):
        targets[NIGHT.name] = by_night
    return [
        Models(settings, cutoff, {name: models[place] for name, models in targets.items()}, scores)
        for place, settings in enumerate(variants)
    ]


def training_sets(region: Region, history: History, cutoff: datetime) -> Iterator[tuple[Variable, Panel, Floats]]:
    """Yield the features and the truth of each target that has enough history."""
    history = _seen(region, history, cutoff)
    for name in progress(region.targets, "Training"):
        rows = verified(history, name, cutoff)
        if _enough(rows, history.moments(*np.nonzero(rows.any(axis=2))).valid_time):
            yield VARIABLES[name], *examples(region.model, history, name, rows)


def _seen(region: Region, history: History, cutoff: datetime, updated: float = UPDATED_SHARE) -> History:
    """Return the runs to train on. Some are issued as updates are, and some as if the stations had gone silent."""
    history = history.runs((cutoff - TRAINING_SPAN).timestamp(), cutoff.timestamp())
    # A run's lot follows from its own time, so that it does not change as history grows.
    lot = pd.util.hash_array(history.init_time) / 2.0**64
    interval = np.diff(history.init_time, prepend=history.init_time[:1]).clip(max=DAY_S)
    later = np.where(region.has_updates & (lot < updated), lot / updated * interval, 0)
    stale = np.where(1 - lot < STALE_SHARE, (1 - lot) / STALE_SHARE * STALEST_INTERVALS * interval, 0)
    return history.issued(((later - stale) / HOUR_S).astype(np.int64) * HOUR_S)


def _most_rows(history: History) -> int:
    return min(max(USUAL_ROWS, FEWEST_MOMENTS * len(history.sites)), MOST_ROWS)


def _enough(rows: Mask, valid_time: Ints) -> bool:
    return bool(rows.sum() >= FEWEST_ROWS and len(np.unique(valid_time // DAY_S)) >= FEWEST_DAYS)


def verified(history: History, target: str, time: datetime) -> Mask:
    """Return which forecasts of the future had their observation by a time, as (run, lead, station)."""
    arrived = (history.known_at[target] <= time.timestamp())[history.slot]
    rows: Mask = arrived & np.isfinite(history.fields[target]) & history.ahead
    return rows


def examples(settings: ModelSettings, history: History, target: str, rows: Mask) -> tuple[Panel, Floats]:
    """Return features and the truth of some forecasts. The truth is NaN for the others of their moments."""
    run, lead = np.nonzero(rows.any(axis=2))
    most = MOST_ROWS if settings.reads_windows else _most_rows(history)
    chosen = np.sort(np.random.default_rng(0).permutation(len(run))[: len(run) * most // int(rows.sum())])
    run, lead = run[chosen], lead[chosen]
    truth = np.where(rows[run, lead], history.observed[target][history.slot[run, lead]], np.nan)
    return station_features(VARIABLES[target], settings, history, run, lead), truth


def _fit(
    variable: Variable, variants: Sequence[ModelSettings], panel: Panel, truth: Floats
) -> tuple[list[TargetModel], Scores]:
    in_time = time_folds(panel)
    predictor, held_out = Predictor.fit(variable, variants[0], panel, truth, in_time)

    def elsewhere(settings: ModelSettings) -> Spreading | Predictor:
        if settings.superres != "direct":
            return Spreading.fit(variable, settings, panel, predictor.around(panel, held_out), truth)
        observed = np.isfinite(truth).any(axis=0)
        folds = np.cumsum(observed)[None] % STATION_FOLDS if observed.sum() >= STATION_FOLDS else in_time
        return Predictor.fit(variable, settings, panel.without_past(), truth, folds)[0]

    scores = Scores(
        first_time=datetime.fromtimestamp(int(panel.moments.valid_time.min()), UTC),
        rows=int(np.isfinite(truth).sum()),
        features=list(predictor.recipe.columns),
        raw_mae=float(np.nanmean(np.abs(panel["raw"] - truth)[np.isfinite(held_out)])),
        held_out_mae=float(np.nanmean(np.abs(held_out - truth))),
    )
    return [TargetModel(predictor, elsewhere(settings)) for settings in variants], scores


def _fit_nights(
    region: Region, variants: Sequence[ModelSettings], history: History, cutoff: datetime
) -> list[TargetModel]:
    found = night_examples(region, _seen(region, history, cutoff, UPDATED_SHARE_OF_NIGHTS), cutoff, _most_rows(history))
    if not found or not _enough(np.isfinite(found[1]), found[0].moments.valid_time):
        return []
    # Nights are too few for anything but the default.
    return _fit(NIGHT, [ModelSettings(superres=each.superres) for each in variants], *found)[0]


def _fit_early(variants: Sequence[ModelSettings], history: History, target: str, cutoff: datetime) -> list[TargetModel]:
    """A few hours teach nothing about time, but in a large network they show how errors vary from place to place."""
    rows, variable = verified(history, target, cutoff), VARIABLES[target]
    if np.count_nonzero(rows.any(axis=(0, 1))) < MANY_STATIONS:
        return []
    panel, truth = examples(ModelSettings(), history, target, rows)
    running_bias = TargetModel.untrained(variable, variants[0])
    forecast = running_bias.observed_stations(panel)
    fitted = (
        Spreading.fit(variable, ModelSettings(superres=each.superres), panel, forecast, truth) for each in variants
    )
    return [replace(running_bias, elsewhere=each.uncalibrated()) for each in fitted]


def time_folds(panel: Panel) -> Ints:
    """Whole days are held out together, in unbroken stretches."""
    days, day = np.unique(panel.moments.valid_time // DAY_S, return_inverse=True)
    return (day * TIME_FOLDS // len(days))[:, None]
