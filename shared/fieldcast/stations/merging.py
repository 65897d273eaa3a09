"""Which stored rows stand, and which rows bring the store up to date with a delivery."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Ints, Mask
from fieldcast.stations.long_table import CONTENT, READING, combine, microseconds
from fieldcast.stations.sources.delivery import Rewrite
from fieldcast.stations.timeline import place

MISREAD_SHARE = 0.5
"""Where a file now contradicts more than this of what it said, all that it said was wrong."""
_BLOCK_ROWS = 2**18


def standing(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the latest word on each reading that is not withdrawn, sorted by variable, station and time."""
    keys = _keys(rows, READING[:2])
    order = np.argsort(keys, kind="stable")
    repeated = np.zeros(len(order), bool)
    repeated[1:] = keys[order[1:]] == keys[order[:-1]]
    repeated[:-1] |= repeated[1:]
    contested = rows.iloc[order[repeated]].assign(position=np.flatnonzero(repeated), key=keys[order[repeated]])
    winners = _each_origins_last(contested).drop_duplicates("key", keep="last")
    repeated[winners["position"]] = False
    kept = rows.take(order[~repeated])
    return kept[kept["value"].notna()][[*READING, *CONTENT]].reset_index(drop=True)


def changes(stored: pd.DataFrame, delivered: pd.DataFrame, rewrites: Mapping[str, Rewrite]) -> tuple[pd.DataFrame, int]:
    """Return the rows to add, withdrawals first, and how many readings they add or alter."""
    if stored.empty:
        keys = _keys(delivered, READING[:2])
        keys.sort(kind="stable")
        return delivered, int(np.count_nonzero(keys[1:] != keys[:-1])) + bool(len(keys))
    said = _each_origins_last(stored[stored["origin"].isin(delivered["origin"].cat.categories)])[delivered.columns]
    old_keys, new_keys = _joint_keys(said, delivered, ["origin", *READING[:2]])
    final = ~pd.Index(new_keys).duplicated(keep="last")
    match = pd.Index(new_keys[final]).get_indexer(old_keys)
    same = _same(said, delivered[final], match)
    added = delivered[~pd.Index(new_keys).isin(old_keys[same])]
    withdrawn = said[(match < 0) & _replaced(said, delivered, rewrites, same)]
    return combine([withdrawn.assign(value=np.float32("nan")), added]), _count_new(standing(stored), added)


def _each_origins_last(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.sort_values("revision", kind="stable")
    last = ~pd.Index(_keys(rows, ["origin", *READING[:2]])).duplicated(keep="last")
    return rows[last & rows["value"].notna()]


def _replaced(said: pd.DataFrame, delivered: pd.DataFrame, rewrites: Mapping[str, Rewrite], same: Mask) -> Mask:
    """Return the rows that their file would still hold if they were right.

    A logger's file may drop its oldest rows, so a reading that is gone is withdrawn only from the middle of its
    station's rows, unless the file or its settings were mended as a whole.
    """
    replaced, time = np.zeros(len(said), bool), said["time"]
    spans = delivered.groupby(["origin", "station"], observed=True)["time"].agg(["min", "max"])
    for origin, rows in said.groupby("origin", observed=True).indices.items():
        if not (rewrite := rewrites.get(origin)):
            continue
        held = time.iloc[rows].between(rewrite.first, rewrite.last).to_numpy()
        span = spans.loc[origin].reindex(said["station"].iloc[rows].astype("str"))
        inside = (time.array[rows] >= span["min"].array) & (time.array[rows] <= span["max"].array)
        contradicted = inside & ~same[rows]
        misread = contradicted.sum() > max(MISREAD_SHARE * inside.sum(), 2)
        replaced[rows] = held if rewrite.settings_changed or misread else held & inside
    return replaced


def _count_new(before: pd.DataFrame, added: pd.DataFrame) -> int:
    old_keys, new_keys = _joint_keys(before, added, READING[:2])
    final = ~pd.Index(new_keys).duplicated(keep="last")
    return int((~_same(added[final], before, pd.Index(old_keys).get_indexer(new_keys[final]))).sum())


def _same(rows: pd.DataFrame, others: pd.DataFrame, match: Ints) -> Mask:
    same = match >= 0
    for name in CONTENT:
        same[same] = rows[name].to_numpy()[same] == others[name].to_numpy()[match[same]]
    return same


def _joint_keys(first: pd.DataFrame, second: pd.DataFrame, names: Sequence[str]) -> tuple[Ints, Ints]:
    keys = _keys(combine([first[[*names, "time"]], second[[*names, "time"]]]), names)
    return keys[: len(first)], keys[len(first) :]


def _keys(rows: pd.DataFrame, names: Sequence[str]) -> Ints:
    """Return a number for each row that is equal where the named columns and the time are."""
    series, count = np.zeros(len(rows), np.int64), 1
    for name in names:
        series *= len(rows[name].cat.categories)
        series += rows[name].cat.codes.to_numpy()
        count *= len(rows[name].cat.categories)
    # Points on the timeline have room for some hundred million series.
    keys: Ints = series if count < 2**28 else pd.factorize(series)[0]
    times = microseconds(rows)
    # In place, since a first poll may bring hundreds of millions of rows.
    for start in range(0, len(keys), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        keys[block] = place(keys[block], times[block] // 10**6)
    return keys
