"""One night, forecast by successive runs. There are no readings, so the forecast is the weather model's."""

import pandas as pd
import pytest

from fieldcast.alerts.issuing import alert_log
from fieldcast.issuing.manifests import latest_manifest
from fieldcast.region import load_region
from fieldcast_schemas.messages import RunDue
from fieldcast_services import backbone_inference, feature_assembler, gfs_ingest, knn_superres, publisher
from fieldcast_services.commands.inputs import store_inputs
from fieldcast_services.context import Context
from tests.pipeline.tables import LATENCY, day, network

HOUR = pd.Timedelta("1h")
DAWN = day(1) + 9 * HOUR


@pytest.fixture
def issue(tmp_path, store):
    """Publishes the run of an hour, which forecasts a steady temperature, and returns its alerts."""
    made, runs = network(days=1, stations=1), {}

    def publish(hour, temperature, *, until=DAWN, now=None):
        start = day(0) + hour * HOUR
        times = pd.date_range(start + HOUR, until, freq="h")
        runs[hour] = pd.DataFrame(
            {"station": "s0", "init_time": start, "valid_time": times, "temperature": temperature}
        )
        made.forecasts = pd.concat(runs.values())
        region = load_region(made.write(tmp_path / "in")).model_copy(update={"observations": []})
        context = Context(store, {region.name: region}, lambda: (now or start + LATENCY).to_pydatetime())
        store_inputs(region, store, context.now())
        messages = [RunDue(region=region.name, init_time=start, issue_time=start + LATENCY)]
        for stage in (gfs_ingest, feature_assembler, backbone_inference, knn_superres, publisher):
            messages = stage.handle(*messages, context)
        return messages[1:]

    return publish


def test_an_alert_is_sent_on_crossing_and_again_only_when_it_changes_or_clears(issue):
    assert issue(6, 9.0) == []
    (raised,) = issue(7, 0.0)
    assert (raised.kind, raised.place, raised.status, raised.supersedes) == ("frost", "s0", "active", None)
    assert (raised.start, raised.end, raised.simulated) == (day(0) + 18 * HOUR, DAWN, True)
    assert raised.probabilities[0].model_dump() == {"below": 0, "probability": 0.5}
    assert issue(8, 0.3) == []
    (worse,) = issue(9, -4.0)
    assert (worse.status, worse.supersedes, worse.value) == ("active", raised.id, -4)
    (cleared,) = issue(10, 9.0)
    assert (cleared.status, cleared.supersedes, cleared.value) == ("cleared", worse.id, 9)
    assert issue(11, 9.0) == []


def test_a_night_only_partly_covered_raises_an_alert_and_never_clears_one(issue, store):
    (raised,) = issue(6, -1.0, until=day(1))
    assert not raised.whole
    assert issue(7, 9.0, until=day(1)) == []
    assert alert_log(store, latest_manifest(store, "made-up")).standing == [raised]
    assert [each.status for each in issue(8, 9.0)] == ["cleared"]


def test_a_redelivery_repeats_its_alerts_with_the_same_ids(issue):
    first = issue(6, -1.0)
    issue(7, 9.0)
    assert issue(6, -1.0) == first != []


def test_a_superseded_or_expired_run_sends_none(issue):
    issue(8, 9.0)
    assert issue(7, -5.0) == []
    assert issue(9, -5.0, now=DAWN + HOUR) == []


def test_an_alert_says_when_the_weather_model_is_expected_to_be_far_off(tmp_path, store):
    made = network(days=6)
    made.forecasts.loc[made.forecasts["station"] == "s2", "temperature"] += 6
    region = load_region(made.write(tmp_path, "[alerts]\nmodel_error = { temperature = 4.5 }\n"))
    context = Context(store, {region.name: region}, (day(5) + LATENCY).to_pydatetime)
    store_inputs(region, store, context.now())
    messages = [RunDue(region=region.name, init_time=day(5), issue_time=context.now())]
    for stage in (gfs_ingest, feature_assembler, backbone_inference, knn_superres, publisher):
        messages = stage.handle(*messages, context)
    (alert,) = (each for each in messages[1:] if each.kind == "model_error")
    assert (alert.place, alert.variable) == ("s2", "temperature")
    assert alert.raw - alert.value > 4.5
