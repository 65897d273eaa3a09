"""The superresolution paper's tables: the four splits, the gain from KNN, the tests, and silent stations."""

import pandas as pd

from fieldcast.verify.metrics import RAW, error_scores, metric_of
from fieldcast.verify.significance import Contest
from fieldcast.verify.splits import HELD_OUT, LATER, SEEN
from fieldcast.verify.trials import Trial, method_name, method_settings

SERIES_DAYS, SERIES_POINTS = 7, 45
"""A series runs for this many days, or for this many of its usual steps if that is longer."""


def split_scores(trial: Trial) -> pd.DataFrame:
    """Return each method's errors in each split of time and space."""
    whole = trial.where()
    return error_scores(whole.values, whole.cases["observed"], whole.cases[["time", "space"]]).reset_index()


def gains(trial: Trial) -> pd.DataFrame:
    """Return each method's gain over the raw model, and that of KNN and kriging over `direct`, in each split."""
    pairs = [(method, RAW) for method in trial.methods]
    pairs += [(each, direct) for each in trial.methods if each != (direct := _direct(each))]
    rows = []
    for time, space in trial.where().cases[["time", "space"]].drop_duplicates().itertuples(index=False):
        contest = Contest([trial.where(time=time, space=space).errors()])
        about = {"time": time, "space": space, "metric": metric_of(trial.variable)}
        about |= {"days": contest.days, "blocks": contest.blocks}
        rows += [about | {"method": each, "over": over} | contest.gain(each, over)._asdict() for each, over in pairs]
    return pd.DataFrame(rows)


def _direct(method: str) -> str:
    return method_name(method_settings(method)[0], "direct")


def silence_scores(trial: Trial) -> pd.DataFrame:
    """Return each method's errors in later time, by the share of the seen stations that is silent."""
    cases = trial.cases[trial.cases["time"] == LATER]
    return error_scores(trial.values.loc[cases.index], cases["observed"], cases[["space", "silent"]]).reset_index()


def series(trial: Trial, method: str) -> pd.DataFrame:
    """Return the start of later time at the held-out stations where a method did best, middling and worst."""
    parts = trial.spaces()
    part = parts.get(HELD_OUT) or parts[SEEN]
    rows = part.cases[["station", "space", "init_time", "valid_time", "observed"]].assign(
        raw=part.values[RAW], method=method, **trial.estimates[method].loc[part.cases.index]
    )
    stations = (rows["value"] - rows["observed"]).abs().groupby(rows["station"]).agg(["mean", "size"])
    ranked = stations[stations["size"] >= stations["size"].median() / 2].sort_values("mean").index
    picks = {ranked[len(ranked) // 2]: "typical"} | (
        {ranked[0]: "best", ranked[-1]: "worst"} if ranked.size > 2 else {}
    )
    # Where runs overlap, a time shows its newest forecast.
    rows = rows.sort_values(["valid_time", "init_time"]).drop_duplicates(["station", "valid_time"], keep="last")
    return pd.concat(_opening(rows[rows["station"] == name]).assign(pick=pick) for name, pick in picks.items())


def _opening(rows: pd.DataFrame) -> pd.DataFrame:
    times = rows["valid_time"]
    span = max(pd.Timedelta(days=SERIES_DAYS), SERIES_POINTS * times.diff().median())
    return rows[times < times.iloc[0] + span]
