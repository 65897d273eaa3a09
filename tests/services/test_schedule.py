"""Which runs fall due. No archive is asked: its calendar is known."""

from datetime import timedelta

import pytest

from fieldcast.issuing.schedule import due
from fieldcast.region import Region
from fieldcast.store.opening import open_store
from tests.services.published import LATENCY, RUN, publish

HOUR = timedelta(hours=1)
REGION = Region(name="r", forecast={"source": "gfs", "latency": LATENCY}, grid={"bbox": [16, 49, 17, 50]})


@pytest.fixture
def store(tmp_path):
    return open_store(tmp_path)


def hours_due(store, hour, **options):
    """Both the time and the runs are in hours from RUN."""
    return [
        (run.init_time - RUN) / HOUR for run in due(REGION, store, RUN + hour * HOUR, catch_up=24 * HOUR, **options)
    ]


def test_a_new_region_starts_with_its_newest_run(store):
    assert hours_due(store, 9.99) == [0]
    assert hours_due(store, 10) == [0, 6]


def test_after_downtime_the_runs_that_the_store_lacks_are_due(store):
    hours_due(store, 4)
    for hour in (0, 12):
        publish(store, RUN + hour * HOUR)

    assert hours_due(store, 22) == [6, 18]
    assert hours_due(store, 244) == [216, 222, 228, 234, 240]


def test_older_runs_can_be_asked_for(store):
    assert hours_due(store, 4, issue_from=RUN - 36 * HOUR) == [-36, -30, -24, -18, -12, -6, 0]
