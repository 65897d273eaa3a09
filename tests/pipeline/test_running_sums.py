"""What a run sees of the past, against the rule spelt out for one forecast and station at a time."""

from datetime import timedelta
from itertools import product

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from fieldcast.features.history import NEVER, History
from fieldcast.features.ledger import Grouping, Ledger, RunningSum

HOUR, WINDOW_HOURS, HALF_LIFE_HOURS = 3600, 30, 12


def ragged(random, runs=12, leads=4, stations=3):
    """Runs at uneven times, and stations that each report late in their own way, or not at all."""
    init_time = HOUR * np.sort(random.choice(80, runs, replace=False))
    hours = HOUR * np.sort(random.choice(20, leads, replace=False))
    times, slot = np.unique(init_time[:, None] + hours, return_inverse=True)
    known_at = times[:, None] + HOUR * random.choice([0, 0, 1, 7, 40], (len(times), stations))
    known_at[random.random(known_at.shape) < 0.2] = NEVER
    verified = (known_at[slot] < NEVER) & (random.random((runs, leads, stations)) < 0.9)
    sites = pd.DataFrame(index=range(stations))
    return History(sites, init_time, init_time + 4 * HOUR, hours, verified, {}, times, slot, {}, {"t": known_at})


def seen_by(history, run, station):
    for past, lead in product(range(run + 1), range(len(history.leads))):
        arrived = history.known_at["t"][history.slot[past, lead], station] <= history.issue_time[run]
        recent = history.init_time[run] - history.init_time[past] <= WINDOW_HOURS * HOUR
        if history.given[past, lead, station] and arrived and recent:
            yield history.init_time[past] + history.leads[lead], past, lead


@given(seed=st.integers(0, 2**32), runs=st.lists(st.integers(0, 11), min_size=1, max_size=8))
def test_a_run_sums_what_had_arrived_within_its_window_whichever_other_runs_look(seed, runs):
    history = ragged(random := np.random.default_rng(seed))
    cube = random.normal(size=history.given.shape)
    ledger = Ledger(history, "t", history.given, np.array(runs), timedelta(hours=WINDOW_HOURS))
    running = RunningSum(ledger, Grouping.by_station(ledger), HALF_LIFE_HOURS / 24)
    totals, newest = running.total(ledger.values(cube)), ledger.newest()

    for (moment, run), station in product(enumerate(runs), history.sites.index):
        seen = list(seen_by(history, run, station))
        weights = [2 ** ((valid - history.issue_time[run]) / HOUR / HALF_LIFE_HOURS) for valid, _, _ in seen]
        values = [cube[past, lead, station] for _, past, lead in seen]
        np.testing.assert_allclose(running.count[moment, station], sum(weights), atol=1e-9)
        np.testing.assert_allclose(totals[moment, station], np.dot(weights, values), atol=1e-9)
        entry = newest[moment, station]
        found = (ledger.valid_time[entry], ledger.run[entry], ledger.lead[entry]) if entry >= 0 else None
        assert found == max(seen, default=None)
