"""From quantiles to the probability of a threshold."""

import numpy as np
import pandas as pd
from scipy.special import expit

from fieldcast.common.arrays import Floats
from fieldcast.models.intervals import Estimate

_LOGIT_OF_Q90 = np.float32(np.log(9))


def probability_below(forecast: Estimate | pd.DataFrame, threshold: float) -> Floats:
    """Return the probability of a value below a threshold, from q10, q50 and q90.

    Each side of the median is logistic, since forecast errors have heavier tails than a normal distribution.
    """
    low, middle, high = (np.asarray(each) for each in (forecast.q10, forecast.q50, forecast.q90))
    width = np.where(threshold < middle, middle - low, high - middle).clip(1e-3)
    probability: Floats = expit(_LOGIT_OF_Q90 * (threshold - middle) / width)
    return probability
