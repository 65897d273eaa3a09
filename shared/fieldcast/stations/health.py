"""What the stations have lately reported, and which of them need a visit."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from fieldcast.stations.long_table import usable

SHOWN = timedelta(days=3)
JUDGED = timedelta(days=1)
SILENT_AFTER = timedelta(hours=3)
"""Behind the network's newest observation; or two of its usual intervals, where that is longer."""
FAULTY_SHARE = 0.25


def recent_observations(flagged: pd.DataFrame, targets: Sequence[str], issue_time: datetime) -> pd.DataFrame:
    """Return the targets' last hourly values that were known at an issue time."""
    known = flagged[(flagged["time"] > issue_time - SHOWN) & (flagged["known_at"] <= issue_time)]
    rows = known.loc[known["variable"].isin(targets), ["station", "time", "variable", "value", "flag", "reason"]]
    return rows.astype(dict.fromkeys(("station", "variable", "flag", "reason"), "str")).reset_index(drop=True)


def station_health(sites: pd.DataFrame, observations: pd.DataFrame) -> pd.DataFrame:
    """Return each station's place, and whether it is `reporting`, `silent` or `faulty`.

    `rejected` counts the values that quality control kept out on the last day, and `reason` is why it last did.
    """
    newest = observations["time"].max()
    day = observations[observations["time"] > newest - JUDGED] if len(observations) else observations
    day = day.assign(rejected=~day.index.isin(usable(day).index)).sort_values("time", kind="stable")
    # By variable, so that one broken sensor shows among sound ones.
    worst = day.groupby(["station", "variable"])["rejected"].mean().groupby("station").max()
    rejections = day[day["rejected"]].groupby("station")["reason"]
    table = sites[["lat", "lon", "elevation"]].assign(
        last_observed=observations.groupby("station")["time"].max().reindex(sites.index),
        rejected=rejections.size().reindex(sites.index, fill_value=0),
        reason=rejections.last().reindex(sites.index),
    )
    usual = observations["time"].drop_duplicates().sort_values().diff().median()
    heard = table["last_observed"] >= (newest - max(SILENT_AFTER, 2 * usual) if len(day) else table["last_observed"])
    status = np.select([~heard, worst.reindex(sites.index) >= FAULTY_SHARE], ["silent", "faulty"], "reporting")
    return table.assign(status=status).rename_axis("station").reset_index()
