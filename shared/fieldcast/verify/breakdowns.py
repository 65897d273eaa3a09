"""The error paper's tables: when and where a method beats the weather model, and how well it predicts its error."""

import numpy as np
import pandas as pd

from fieldcast.verify.metrics import RAW, error_scores, metric_of, precision, rain_signs
from fieldcast.verify.trials import Trial

NEAR = 2
"""In the variable's unit."""
MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
SEASONS = ["Dec–Feb", "Mar–May", "Jun–Aug", "Sep–Nov"]
HEIGHT_BANDS = 3


def breakdown_scores(trial: Trial, sites: pd.DataFrame, timezone: str) -> pd.DataFrame:
    """Return each method's errors in later time by lead, local hour, month, season and station group."""
    tables = []
    for space, part in trial.spaces().items():
        cases, local = part.cases, part.cases["valid_time"].dt.tz_convert(timezone).dt
        # A day's maximum or total is stamped at the midnight that ends it.
        month = (
            (cases["valid_time"] - pd.Timedelta(seconds=int(trial.variable.hourly != "top")))
            .dt.tz_convert(timezone)
            .dt.month
        )
        views = {
            "lead": (cases["valid_time"] - cases["init_time"]) // pd.Timedelta(hours=1),
            "hour": local.hour,
            "month": pd.Categorical.from_codes(month - 1, MONTHS),
            "season": pd.Categorical.from_codes(month % 12 // 3, SEASONS),
            "group": station_groups(sites).loc[cases["station"]].array,
        }
        for view, key in views.items():
            scores = _scores_by(part, pd.DataFrame({"key": key}, cases.index))
            tables.append(scores.astype({"key": object}).assign(space=space, view=view))
    return pd.concat(tables).set_index(["space", "view"]).reset_index()


def station_groups(sites: pd.DataFrame) -> pd.Series:
    """Return the station list's groups or, where it has none, bands of height that hold equally many stations."""
    if sites["group"].notna().any():
        return sites["group"].fillna("no group")
    heights = sites["elevation"].round()
    if heights.nunique() < 2:
        return pd.Series("all stations", sites.index)
    bands = pd.qcut(heights, HEIGHT_BANDS, duplicates="drop").cat.remove_unused_categories()
    names = [f"{low:.0f} to {high:.0f} m" for low, high in heights.groupby(bands).agg(["min", "max"]).to_numpy()]
    return bands.cat.rename_categories(names).cat.add_categories("unknown height").fillna("unknown height")


def station_scores(trial: Trial, sites: pd.DataFrame) -> pd.DataFrame:
    """Return each method's errors in later time at each station, with its position."""
    tables = [_scores_by(part, part.cases[["space", "station"]]) for part in trial.spaces().values()]
    return pd.concat(tables).join(sites[["lat", "lon", "elevation"]], on="station")


def _scores_by(part: Trial, by: pd.DataFrame) -> pd.DataFrame:
    scores = error_scores(part.values, part.cases["observed"], by)
    errors = scores[metric_of(part.variable)]
    raw = errors.xs(RAW, level="method").reindex(errors.index.droplevel("method")).to_numpy()
    return scores.assign(loses_to_raw=errors > raw).reset_index()


def errors_of(part: Trial, method: str) -> tuple[pd.Series, pd.Series]:
    """Return the weather model's error (forecast − observation) as a method predicted it, and as it turned out."""
    return part.values[RAW] - part.values[method], part.values[RAW] - part.cases["observed"]


def error_predictions(trial: Trial) -> pd.DataFrame:
    """Return the share of predicted errors that came within `NEAR` of the true one, and the two's correlation."""
    rows = []
    for space, part in trial.spaces().items():
        for method in part.values:
            predicted, true = errors_of(part, method)
            near = ((predicted - true).abs().round(4) <= NEAR).mean()
            correlation = predicted.corr(true) if predicted.std() > 0 and true.std() > 0 else np.nan
            rows.append({"space": space, "method": method, f"within_{NEAR}": near, "correlation": correlation})
    return pd.DataFrame(rows)


def sign_counts(trial: Trial) -> pd.DataFrame:
    """Return, for each predicted sign of a rain error, how often each sign came true, and the precision."""
    tables = []
    for space, part in trial.spaces().items():
        for method in trial.methods:
            confusion = rain_signs(*errors_of(part, method))
            table = confusion.T.rename(columns=lambda sign: f"was_{sign.replace(' ', '_')}").rename_axis(columns=None)
            tables.append(table.assign(precision=precision(confusion), space=space, method=method).reset_index())
    return pd.concat(tables).set_index(["space", "method"]).reset_index()
