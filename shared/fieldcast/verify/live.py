"""The forecasts that were issued lately, set against the observations that have arrived since."""

from threading import Lock

import numpy as np
import pandas as pd
from cachetools import LRUCache, cached

from fieldcast.common.seconds import HOUR_S, to_seconds
from fieldcast.features.history import History
from fieldcast.features.panel import Moments
from fieldcast.issuing.manifests import issue_stem
from fieldcast.models.leaning import MEMORY, TrackRecord
from fieldcast.store.base import Store
from fieldcast.store.parquet import from_parquet
from fieldcast_schemas.base import ForecastKey
from fieldcast_schemas.manifest import Skill

KIND, MARK = "stations", "-observed"
"""Where backbone-inference keeps its forecasts."""
CACHE_BYTES = 128_000_000
SCORE_COLUMNS = ["variable", "station", "lead_hours", "count", "mae", "raw_mae", "bias", "coverage"]


def verified_forecasts(store: Store, forecast: ForecastKey, history: History) -> pd.DataFrame | None:
    """Return the earlier issues' forecasts that have an observation, with their places in the history's arrays."""
    own = issue_stem(forecast, KIND)
    keys = store.keys_between(forecast.region, KIND, forecast.init_time - MEMORY, forecast.init_time)
    # Of an issue's revisions, the last one stands.
    issues = {key[: len(own)]: key for key in keys if MARK in key and key[: len(own)] < own}
    if not issues:
        return None
    table = pd.concat([_read(store, key) for key in issues.values()], ignore_index=True)
    moments = Moments(*(to_seconds(table[name]) for name in ("init_time", "issue_time", "valid_time")))
    (run, lead), place = history.places_of(moments), history.sites.index.get_indexer(table["station"])
    found = (run >= 0) & (lead >= 0) & (place >= 0) & (moments.valid_time > moments.issue_time)
    found &= moments.init_time >= (forecast.init_time - MEMORY).timestamp()
    observed = np.full(len(table), np.nan, np.float32)
    for name, values in history.observed.items():
        rows = np.flatnonzero(found & (table["variable"] == name))
        at = history.slot[run[rows], lead[rows]], place[rows]
        observed[rows] = np.where(history.known_at[name][at] <= forecast.issue_time.timestamp(), values[at], np.nan)
    hours = (moments.valid_time - moments.init_time) // HOUR_S
    table = table.assign(run=run, lead=lead, place=place, lead_hours=hours, observed=observed)
    table["first"] = table["issue_time"] == table.groupby("init_time")["issue_time"].transform("min")
    return table[np.isfinite(observed)] if np.isfinite(observed).any() else None


def track_record(verified: pd.DataFrame | None, history: History, target: str) -> TrackRecord:
    """Return a target's record, from the first issue of each run."""
    record = TrackRecord(history, target)
    if verified is not None:
        rows = verified[verified["first"] & (verified["variable"] == target)]
        at = tuple(rows[name].to_numpy() for name in ("run", "lead", "place"))
        record.add(at, rows["base"].to_numpy(), rows["correction"].to_numpy())
    return record


def score_table(verified: pd.DataFrame) -> pd.DataFrame:
    """Return the errors by variable, station and lead, beside the weather model's."""
    error, observed = verified["value"] - verified["observed"], verified["observed"]
    rows = verified[SCORE_COLUMNS[:3]].assign(
        mae=error.abs(),
        raw_mae=(verified["raw"] - observed).abs(),
        bias=error,
        coverage=observed.between(verified["q10"], verified["q90"]),
    )
    groups = rows.groupby(SCORE_COLUMNS[:3])
    return groups.mean().assign(count=groups.size()).reset_index()[SCORE_COLUMNS]


def skill(scores: pd.DataFrame) -> list[Skill]:
    """Return a score table's totals by variable."""
    return [
        Skill(
            variable=name,
            count=rows["count"].sum(),
            **{key: round(np.average(rows[key], weights=rows["count"]), 4) for key in ("mae", "raw_mae", "coverage")},
        )
        for name, rows in scores.groupby("variable")
    ]


_CACHE: LRUCache[tuple[str, str], pd.DataFrame] = LRUCache(CACHE_BYTES, lambda table: table.memory_usage().sum())


@cached(_CACHE, key=lambda store, key: (store.location, key), lock=Lock())
def _read(store: Store, key: str) -> pd.DataFrame:
    return from_parquet(store.read(key)).dropna(subset="value")
