"""Rain and radiation come as totals and means over windows of several hours. This makes them hourly."""

from collections.abc import Mapping

import numpy as np

from fieldcast.common.arrays import Floats
from fieldcast.nwp.decoding import Piece
from fieldcast.nwp.messages import FIELDS, Label
from fieldcast.variables import VARIABLES


def needs_earlier(label: Label, earlier_lead: int) -> bool:
    """Return whether an earlier lead's message would narrow a window."""
    return FIELDS[label.name].window in ("acc", "ave") and label.start < earlier_lead


def per_hour(pieces: Mapping[int, Piece], lead: int) -> tuple[Floats, int]:
    """Return one variable at a lead, and the number of cells left blank because their total fell.

    Totals and means become the rate per hour since the latest earlier lead in the same window. A total that falls by
    no more than packing can explain gives zero.

    Args:
        pieces: One variable's messages, by lead.
        lead: The hour at which the step ends.
    """
    label, values, _ = pieces[lead]
    grib = FIELDS[label.name]
    if not needs_earlier(label, lead):
        return values, 0
    inside = (hour for hour in range(lead - 1, label.start, -1) if hour in pieces)
    since = next((hour for hour in inside if pieces[hour].label.start == label.start), label.start)
    weight, earlier_weight = (lead - label.start, since - label.start) if grib.window == "ave" else (1, 1)
    total = values * weight - (pieces[since].values * earlier_weight if since > label.start else 0)
    fell = total < -grib.rounding * (weight + earlier_weight)
    rate = (total / (lead - since)).clip(0, VARIABLES[label.name].valid_range[1])
    return np.where(fell, np.nan, rate), int(fell.sum())
