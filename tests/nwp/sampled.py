"""Stored runs at stations as a table, which is easier to assert on than arrays."""

import numpy as np
import pandas as pd

from fieldcast.common.seconds import to_times
from fieldcast.nwp.at_stations import at_stations


def station_rows(region, store, runs, stations):
    found = at_stations(region, store, runs, stations)
    place, run, lead = np.nonzero(found.given.transpose(2, 0, 1))
    keys = {
        "station": stations.index[place],
        "init_time": to_times(found.init_time[run]),
        "valid_time": to_times(found.init_time[run] + found.leads[lead]),
    }
    return pd.DataFrame(keys | {name: values[run, lead, place] for name, values in found.fields.items()})
