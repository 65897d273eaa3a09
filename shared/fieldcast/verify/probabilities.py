"""Whether frost comes as often as its probability says."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fieldcast.frost.settings import FrostSettings
from fieldcast.models.probability import probability_below
from fieldcast.models.target import NIGHT
from fieldcast.verify.metrics import RAW, brier_score
from fieldcast.verify.trials import Trial

FROST_TARGETS = ("temperature", "temperature_min")
BINS = 10
EVENT = ["event", "below", "space"]


def frost_tables(trial: Trial, frost: FrostSettings) -> dict[str, pd.DataFrame]:
    """Return Brier scores, the raw model's yes or no among them, and the points of the reliability diagrams.

    Both are of later time. An `event` is the target itself, or a night's minimum, falling `below` a threshold.
    """
    if trial.variable.name not in FROST_TARGETS:
        return {}
    scores, points = {}, []
    for about, method, probability, rows in _forecasts(trial, frost):
        happened = rows["observed"] < about["below"]
        for name, said in {RAW: rows[RAW] < about["below"], method: probability}.items():
            score = {"rows": len(rows), "happened": happened.sum(), "brier": brier_score(said, happened)}
            scores[*about.values(), name] = about | {"method": name} | score
        points.append(reliability_points(probability, happened).assign(**about, method=method))
    reliability = pd.concat(points).set_index([*EVENT, "method"]).reset_index()
    return {"brier": pd.DataFrame(scores.values()), "frost_reliability": reliability}


def reliability_points(probability: pd.Series, happened: pd.Series) -> pd.DataFrame:
    """Return, for each tenth of probability that was forecast, its mean and how often the event came."""
    tenth = np.minimum(probability * BINS, BINS - 1).astype(int)
    groups = pd.DataFrame({"probability": probability, "frequency": happened}).groupby(tenth.rename("tenth"))
    return groups.mean().assign(rows=groups.size()).reset_index()


def _forecasts(
    trial: Trial, frost: FrostSettings
) -> Iterator[tuple[dict[str, str | float], str, pd.Series, pd.DataFrame]]:
    for column, below in frost.probability_names().items():
        for method, nights in trial.nights.items():
            for space, rows in nights.groupby("space"):
                yield {"event": NIGHT.name, "below": below, "space": space}, method, rows[column], rows
        for space, part in trial.spaces().items():
            rows = part.cases.assign(raw=part.values[RAW])
            for method, estimates in trial.estimates.items():
                probability = pd.Series(probability_below(estimates.loc[rows.index], below), rows.index)
                yield {"event": trial.variable.name, "below": below, "space": space}, method, probability, rows
