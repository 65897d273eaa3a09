"""Scores. The forecast comes first, as one column or a column per method, and then what was observed."""

import numpy as np
import pandas as pd

from fieldcast.variables import Variable

RAW = "raw"
"""The weather model as it came, which stands among the methods under this name."""
SIGNS = ["too dry", "right", "too wet"]
TRACE_MM = 0.1
"""A rain gauge's step. A smaller error has no sign."""


def power_of(variable: Variable) -> int:
    """Return 1 where methods are ranked by MAE, and 2 for RMSE: by MAE, never forecasting rain would win."""
    return 1 if variable.estimate == "median" else 2


def metric_of(variable: Variable) -> str:
    """Return the name of the score that methods are ranked by."""
    return "mae" if power_of(variable) == 1 else "rmse"


def error_scores(values: pd.DataFrame, observed: pd.Series, by: pd.DataFrame) -> pd.DataFrame:
    """Return rows, mae, rmse and bias (forecast − observation) of each method, in each group of the columns `by`."""
    errors, keys = values.sub(observed, axis=0).astype(float), [by[name] for name in by]
    scores = {
        "rows": errors.groupby(keys).count(),
        "mae": errors.abs().groupby(keys).mean(),
        "rmse": (errors**2).groupby(keys).mean() ** 0.5,
        "bias": errors.groupby(keys).mean(),
    }
    return pd.concat({name: each.rename_axis(columns="method").stack() for name, each in scores.items()}, axis=1)


def brier_score(probability: pd.Series, happened: pd.Series) -> float:
    """Return the mean squared error of probabilities. A yes or no is a probability of 1 or 0."""
    return float(((probability.astype(float) - happened) ** 2).mean())


def rain_signs(predicted_error: pd.Series, true_error: pd.Series) -> pd.DataFrame:
    """Return how often the weather model was too dry, right or too wet (rows), against what was predicted (columns)."""

    def sign(error: pd.Series) -> pd.Categorical:
        return pd.Categorical.from_codes(1 + np.sign(error).astype(int) * (error.abs().round(4) >= TRACE_MM), SIGNS)

    return pd.crosstab(sign(true_error), sign(predicted_error), rownames=["true"], colnames=["predicted"], dropna=False)


def precision(confusion: pd.DataFrame) -> pd.Series:
    """Return the share of each prediction that came true; NaN for one that was never made."""
    return pd.Series(np.diag(confusion), confusion.columns) / confusion.sum()
