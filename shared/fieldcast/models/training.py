"""Fitting a region's models on the history up to a cutoff."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from fieldcast.arrays import Floats, Ints
from fieldcast.features.builder import station_features
from fieldcast.features.history import History
from fieldcast.features.panel import DAY_S, Panel
from fieldcast.models.cards import TRAINING_SPAN, Scores
from fieldcast.models.predictor import Predictor
from fieldcast.models.settings import ModelSettings
from fieldcast.models.target import TargetModel
from fieldcast.progress import progress
from fieldcast.region import Region
from fieldcast.superres.spreading import STATION_FOLDS, Spreading
from fieldcast.variables import VARIABLES, Variable

FEWEST_DAYS, FEWEST_ROWS = 4, 30
MOST_ROWS = 60_000
"""Whole moments are sampled down to this. Rows of one day are so alike that more would add time and no skill."""
TIME_FOLDS = 4


@dataclass(frozen=True)
class Fitted:
    """One target's model, and how it did."""

    model: TargetModel
    scores: Scores


def fit_targets(region: Region, history: History, cutoff: datetime) -> dict[str, Fitted]:
    """Fit each target that has enough history, from only what was known at the cutoff."""
    history = history.runs((cutoff - TRAINING_SPAN).timestamp(), cutoff.timestamp())
    fitted = {}
    for name in progress(region.targets, "Training"):
        if examples := _examples(VARIABLES[name], history, cutoff):
            fitted[name] = _fit(VARIABLES[name], region.model, *examples)
    return fitted


def _examples(variable: Variable, history: History, cutoff: datetime) -> tuple[Panel, Floats] | None:
    """Return features and the truth, which is NaN where it was unknown at the cutoff."""
    ahead = history.init_time[:, None] + history.leads > history.issue_time[:, None]
    known = (history.known_at[variable.name] <= cutoff.timestamp()) & np.isfinite(history.fields[variable.name])
    run, lead = np.nonzero(ahead & known.any(axis=2))
    rows = int(known[run, lead].sum())
    if rows < FEWEST_ROWS or len(np.unique(history.moments(run, lead).valid_time // DAY_S)) < FEWEST_DAYS:
        return None
    chosen = np.sort(np.random.default_rng(0).permutation(len(run))[: len(run) * MOST_ROWS // rows])
    run, lead = run[chosen], lead[chosen]
    truth = np.where(known[run, lead], history.observed[variable.name][run, lead], np.nan)
    return station_features(variable, history, run, lead), truth


def _fit(variable: Variable, settings: ModelSettings, panel: Panel, truth: Floats) -> Fitted:
    in_time = _time_folds(panel)
    predictor, held_out = Predictor.fit(variable, settings, panel, truth, in_time)
    elsewhere: Spreading | Predictor
    if settings.superres == "direct":
        observed = np.isfinite(truth).any(axis=0)
        folds = np.cumsum(observed)[None] % STATION_FOLDS if observed.sum() >= STATION_FOLDS else in_time
        elsewhere, _ = Predictor.fit(variable, settings, panel.without_past(), truth, folds)
    else:
        elsewhere = Spreading.fit(variable, settings, panel, predictor.around(panel, held_out), truth)
    scores = Scores(
        first_time=datetime.fromtimestamp(int(panel.moments.valid_time.min()), UTC),
        rows=int(np.isfinite(truth).sum()),
        features=list(predictor.recipe.columns),
        raw_mae=float(np.nanmean(np.abs(panel["raw"] - truth))),
        held_out_mae=float(np.nanmean(np.abs(held_out - truth))),
    )
    return Fitted(TargetModel(predictor, elsewhere), scores)


def _time_folds(panel: Panel) -> Ints:
    """Whole days are held out together, in unbroken stretches."""
    days, day = np.unique(panel.moments.valid_time // DAY_S, return_inverse=True)
    return (day * TIME_FOLDS // len(days))[:, None]
