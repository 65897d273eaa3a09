"""Whether intervals and probabilities mean what they say."""

import numpy as np
import pandas as pd

from fieldcast.models.intervals import LEVELS
from fieldcast.verify.trials import Trial

WIDTH_BINS = 5
NOMINAL_COVERAGE = LEVELS["q90"] - LEVELS["q10"]


def interval_scores(trial: Trial) -> pd.DataFrame:
    """Return how often observations fell under each quantile and from q10 to q90: in all, and by the interval's width.

    An observation that equals a quantile, as no rain does, is inside the interval. `below` leaves it out and
    `at_or_below` counts it, and a calibrated quantile's level lies between the two.
    """
    tables = []
    for space, part in trial.spaces().items():
        observed = part.cases["observed"]
        for method in trial.methods:
            estimate = trial.estimates[method].loc[observed.index]
            rows = pd.DataFrame(
                {
                    "width": estimate["q90"] - estimate["q10"],
                    "coverage": observed.between(estimate["q10"], estimate["q90"]),
                    **{f"below_{name}": observed < estimate[name] for name in LEVELS},
                    **{f"at_or_below_{name}": observed <= estimate[name] for name in LEVELS},
                }
            )
            fifth = np.ceil(rows["width"].rank(pct=True) * WIDTH_BINS).astype(int).astype(str)
            for widths in (pd.Series("all", rows.index), fifth):
                groups = rows.groupby(widths.rename("widths"))
                tables.append(groups.mean().assign(rows=groups.size(), space=space, method=method).reset_index())
    return pd.concat(tables).set_index(["space", "method", "widths", "rows"]).reset_index()
