"""Names for the array types in signatures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Times = NDArray[np.datetime64]
"""In UTC."""

UTC_TIME = "datetime64[us, UTC]"
"""The dtype of every time column."""
