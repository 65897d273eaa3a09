"""The forecast gets over what goes wrong in a network or in the weather model."""

import numpy as np
import pandas as pd
import pytest
from prometheus_client import REGISTRY

from fieldcast_services import forecast, hindcast
from fieldcast_services.runtime.forecast_metrics import expose
from tests.pipeline.tables import day, mae, network

START, DAYS = 30, 50


def between(rows, first, last):
    return rows[rows["init_time"].between(day(first), day(last))]


def test_a_sensor_that_drifts_for_ten_days_and_is_then_mended(tmp_path):
    made = network(days=DAYS)
    seen = made.observations
    drifting = (seen["station"] == "s1") & seen["time"].between(day(START), day(START + 10))
    seen.loc[drifting, "temperature"] += 0.6 * (seen["time"] - day(START)) / pd.Timedelta("1D")
    made.observations = seen[seen["station"] != "s4"]
    rows = made.scored(hindcast(made.write(tmp_path), day(START)))
    mended = between(rows[rows["station"] == "s1"], START + 13, DAYS)
    assert mae(mended) < mae(mended, "raw")
    just_after = between(rows[rows["station"] == "s1"], START + 10, START + 11)
    assert mae(between(mended, DAYS - 4, DAYS)) < 0.6 * mae(just_after)
    # The other stations, and the one that is corrected like a map cell, are never worse than the raw model.
    for _, others in between(rows[rows["station"] != "s1"], START + 6, START + 12).groupby("basis"):
        assert mae(others) < 0.7 * mae(others, "raw")


@pytest.mark.parametrize("change", [-1.5, -4, 3], ids=["bias gone", "bias reversed", "bias tripled"])
def test_a_sudden_change_in_the_weather_models_bias(tmp_path, change):
    made = network(days=DAYS)
    made.forecasts.loc[made.forecasts["init_time"] >= day(START + 1), "temperature"] += change
    rows = made.scored(hindcast(made.write(tmp_path), day(START)))
    first, soon, late = (between(rows, START + a, START + b) for a, b in ((1, 1), (4, 9), (14, 20)))
    assert mae(soon) <= mae(soon, "raw")
    assert mae(late) < min(0.8 * mae(late, "raw"), 0.6 * mae(first))


def test_half_the_stations_going_silent(tmp_path):
    made = network(days=DAYS, stations=12)
    silent, seen = [f"s{number}" for number in range(6)], made.observations
    made.observations = seen[~(seen["station"].isin(silent) & (seen["time"] > day(START + 1)))]
    rows = between(made.scored(hindcast(made.write(tmp_path), day(START))), START + 3, DAYS)
    for _, own in rows.groupby(rows["station"].isin(silent)):
        assert mae(own) < 0.5 * mae(own, "raw")
        assert own["truth"].between(own["q10"], own["q90"]).mean() > 0.65


def test_published_forecasts_are_scored_when_their_observations_arrive(tmp_path, store):
    made = network(days=4)
    region, earlier = made.write(tmp_path / "in"), []
    for run in range(4):
        published = forecast(region, run=day(run), output=tmp_path / "out", store=store)
        earlier.append(
            pd.read_csv(tmp_path / "out/stations.csv", parse_dates=["init_time", "issue_time", "valid_time"])
        )
    rows = made.scored(pd.concat(earlier))
    rows = rows[rows["valid_time"] <= published.issue_time]
    (skill,) = published.skill
    assert (skill.count, skill.mae, skill.raw_mae) == pytest.approx((len(rows), mae(rows), mae(rows, "raw")), abs=1e-3)

    scores = pd.read_csv(tmp_path / "out/scores.csv").set_index(["station", "lead_hours"])
    own = rows[(rows["station"] == "s3") & (rows["valid_time"] - rows["init_time"] == pd.Timedelta("12h"))]
    np.testing.assert_allclose(scores.loc[("s3", 12), ["count", "mae"]].astype(float), [3, mae(own)], atol=2e-3)

    expose(published)
    expose(forecast(region, run=day(1), store=store))
    labels = {"region": "made-up", "variable": "temperature"}
    assert REGISTRY.get_sample_value("fieldcast_live_mae", labels) == skill.mae
    assert REGISTRY.get_sample_value("fieldcast_live_raw_mae", labels) == skill.raw_mae
