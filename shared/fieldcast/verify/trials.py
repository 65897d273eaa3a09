"""Every method's forecasts of one target, on the same rows, through the code that makes hindcasts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Mask
from fieldcast.common.progress import progress
from fieldcast.common.seconds import DAY_S, to_seconds
from fieldcast.common.times import iso
from fieldcast.errors import FieldcastError, InputError
from fieldcast.features.history import History
from fieldcast.frost.lows import observed_minima
from fieldcast.hindcast import forecast_runs
from fieldcast.models.cards import TRAINING_SPAN
from fieldcast.models.target import Models, TargetModel
from fieldcast.models.training import FEWEST_DAYS, FEWEST_ROWS, fit_variants, verified
from fieldcast.region import Region
from fieldcast.variables import VARIABLES, Variable
from fieldcast.verify import splits
from fieldcast.verify.metrics import RAW, power_of
from fieldcast.verify.significance import Errors
from fieldcast.verify.splits import HELD_OUT, LATER, SEEN, TRAINING

SUPERRES = ("direct", "knn", "kriging")
ESTIMATE = ["value", "q10", "q50", "q90"]
STRETCH_VALUES = 4_000_000
"""A larger history is replayed a stretch at a time, which bounds memory."""


def method_name(backbone: str, superres: str) -> str:
    """Return what the report calls a pair of `[model]` settings."""
    return f"{backbone}-{superres}"


def method_settings(method: str) -> tuple[str, str]:
    """Undo `method_name`."""
    backbone, _, superres = method.rpartition("-")
    return backbone, superres


@dataclass(frozen=True)
class Trial:
    """What was forecast and observed. `cases`, `values` and `estimates` share one index."""

    variable: Variable
    cases: pd.DataFrame
    """station, init_time, valid_time, observed, the split's `time` and `space`, and the share of stations `silent`."""
    values: pd.DataFrame
    """A column per method, the raw model first."""
    estimates: dict[str, pd.DataFrame]
    """By method, with quantiles. Only of later time, with no station silent."""
    models: dict[str, TargetModel]
    nights: dict[str, pd.DataFrame]
    """By method, with an index of its own: the whole nights still to come in later time, if the leads show any."""
    held_out: pd.Index
    """The stations that `models` never saw."""
    later_runs: int
    """How many could be scored. Where they are too large, `cases` has a sample of them."""

    @property
    def methods(self) -> list[str]:
        return list(self.estimates)

    def where(self, **wanted: object) -> Self:
        """Return the cases with some values. No station is silent unless that is asked for."""
        rows = np.all([self.cases[name] == value for name, value in ({"silent": 0} | wanted).items()], axis=0)
        return replace(self, cases=self.cases[rows], values=self.values[rows])

    def spaces(self) -> dict[str, Self]:
        """Return later time, at the seen stations and at any that were held out."""
        parts = {space: self.where(time=LATER, space=space) for space in (SEEN, HELD_OUT)}
        return {space: part for space, part in parts.items() if len(part.cases)}

    def errors(self) -> Errors:
        """Return every method's errors, for tests of significance."""
        cases, errors = self.cases, self.values.sub(self.cases["observed"], axis=0)
        day = pd.Series(to_seconds(cases["valid_time"]) // DAY_S)
        sampled = cases["station"] if (cases["space"] == HELD_OUT).all() else None
        return Errors(errors, day, power_of(self.variable), sampled)


class _Pass(NamedTuple):
    """One replay: which forecasts it scores, and which stations never report in it."""

    time: str
    silent_share: float
    rows: Mask
    hidden: pd.Index


class _Replayed(NamedTuple):
    """A pass's cases, and for each variant its estimates of them and its tables of nights."""

    cases: pd.DataFrame
    estimates: list[pd.DataFrame]
    nights: list[list[pd.DataFrame]]


def run_trial(
    region: Region,
    history: History,
    start: datetime,
    backbones: Sequence[str],
    folds: int | None,
    say: Callable[[str], None],
) -> tuple[Trial, dict[str, str]]:
    """Train each backbone up to `start` and replay it. Return why any could not run, too. The region has one target."""
    (target,) = region.targets
    runs = history.init_time[:, None, None]
    trained = verified(history, target, start) & (runs >= (start - TRAINING_SPAN).timestamp())
    later = splits.scorable(history, target) & (runs >= start.timestamp())
    if not later.any():
        raise InputError(f"No forecast of {target} from {iso(start)} on has an observation to be scored against.")
    held_out = splits.held_out_stations(history, later, folds or (None if region.grid else 1))
    passes = [_passes(history, target, trained, later, stations) for stations in held_out]

    cases, values, estimates, models, nights, left_out = pd.DataFrame(), {}, {}, {}, {}, {}
    for backbone in backbones:
        say(f"Training and replaying {backbone} for {target}")
        settings = [region.model.model_copy(update={"backbone": backbone, "superres": each}) for each in SUPERRES]
        own = region.model_copy(update={"model": settings[0]})
        try:
            fitted = [
                fit_variants(own, splits.without_observations(history, each), start, settings)
                for each in progress(held_out, "Folds")
            ]
        except FieldcastError as error:
            left_out[backbone] = str(error)
            continue
        if not all(variants[0].targets for variants in fitted):
            raise InputError(
                f"There is too little history of {target} before {iso(start)}: training needs {FEWEST_ROWS} "
                f"observations of forecasts, on {FEWEST_DAYS} days or more."
            )
        parts = [
            _replay(own, history, variants, each, held_out[fold], _scored_as_seen(history, held_out, fold))
            for fold, variants in enumerate(progress(fitted, "Replaying folds"))
            for each in passes[fold]
        ]
        cases = pd.concat([part.cases for part in parts], ignore_index=True)
        for number, (superres, variant) in enumerate(zip(SUPERRES, fitted[0], strict=True)):
            method = method_name(backbone, superres)
            table = pd.concat([part.estimates[number] for part in parts], ignore_index=True)
            if own_nights := [each for part in parts for each in part.nights[number]]:
                nights[method] = pd.concat(own_nights, ignore_index=True)
            values[method], models[method] = table["value"].copy(), variant.of(target)
            estimates[method] = table[(cases["time"] == LATER) & (cases["silent"] == 0)]
    if not values:
        raise InputError(" ".join(dict.fromkeys(left_out.values())))
    every = pd.DataFrame({RAW: cases.pop(RAW)} | values)
    later_runs = int(later.any(axis=(1, 2)).sum())
    return Trial(VARIABLES[target], cases, every, estimates, models, nights, held_out[0], later_runs), left_out


def _passes(history: History, target: str, trained: Mask, later: Mask, held_out: pd.Index) -> list[_Pass]:
    silent = splits.silent_stations(splits.without_observations(history, held_out), target)
    return [
        _Pass(TRAINING, 0, trained, held_out),
        _Pass(LATER, 0, later, held_out),
        *(_Pass(LATER, share, later, held_out.union(stations)) for share, stations in silent.items()),
    ]


def _scored_as_seen(history: History, held_out: list[pd.Index], fold: int) -> pd.Index:
    """Each station is, once: in the first fold that does not hold it out."""
    stations = history.sites.index
    return stations.difference(held_out[0]) if fold == 0 else held_out[0] if fold == 1 else stations[:0]


def _replay(
    region: Region, history: History, variants: list[Models], scope: _Pass, held_out: pd.Index, seen: pd.Index
) -> _Replayed:
    chosen = splits.sampled_runs(history, scope.rows)
    shown = splits.without_observations(history, scope.hidden)
    shown = replace(shown, given=history.given & chosen[:, None, None])
    runs = history.init_time[chosen]
    stretches = np.array_split(runs, min(len(runs), 1 + history.given.size // STRETCH_VALUES))
    with_nights = scope.time == LATER and not scope.silent_share
    replayed = [forecast_runs(region, shown, each[0], each[-1], variants, nights=with_nights) for each in stretches]
    by_variant = [[table for stretch in own for table in stretch] for own in zip(*replayed, strict=True)]
    tables = [pd.concat([each for each in own if "night_start" not in each], ignore_index=True) for own in by_variant]
    cases = tables[0][["station", "init_time", "valid_time", RAW]]
    init, valid = to_seconds(cases["init_time"]), to_seconds(cases["valid_time"])
    station = history.sites.index.get_indexer(cases["station"])
    at = history.init_time.searchsorted(init), history.leads.searchsorted(valid - init), station
    hidden = cases["station"].isin(held_out)
    cases = cases.assign(
        observed=history.observed[region.targets[0]][history.slot[at[:2]], station],
        time=scope.time,
        space=np.where(hidden, HELD_OUT, SEEN),
        silent=float(scope.silent_share),
    )
    kept = scope.rows[at] & (hidden | cases["station"].isin(seen))
    nights = [
        [_scored_nights(history, each, held_out, seen) for each in own if "night_start" in each] for own in by_variant
    ]
    return _Replayed(cases[kept], [table.loc[kept, ESTIMATE] for table in tables], nights)


def _scored_nights(history: History, nights: pd.DataFrame, held_out: pd.Index, seen: pd.Index) -> pd.DataFrame:
    """A night under way is left out: its minimum so far would flatter every method, and the raw model has none."""
    hidden = nights["station"].isin(held_out)
    nights = nights.assign(observed=observed_minima(history, nights), space=np.where(hidden, HELD_OUT, SEEN))
    ahead = nights["whole"] & (nights["night_start"] >= nights["issue_time"])
    return nights[ahead & (hidden | nights["station"].isin(seen))].dropna(subset=["observed", RAW])
