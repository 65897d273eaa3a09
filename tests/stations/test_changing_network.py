"""A trained model goes on forecasting when the station list changes."""

import pandas as pd

from fieldcast.region import load_region
from fieldcast.simulation.region import write_simulated_region
from fieldcast_services import forecast


def test_stations_are_added_and_retired_without_retraining(tmp_path, store):
    region = load_region(write_simulated_region(tmp_path / "valley", days=9, leads=6, cells=16, stations=8))
    everyone, models = pd.read_csv(region.stations.path), []
    for listed in (everyone[1:], everyone[:-1]):
        listed.to_csv(region.stations.path, index=False)
        forecast(region, store=store, output=tmp_path / "out")
        rows = pd.read_csv(tmp_path / "out/stations.csv")
        assert set(rows["station"]) == set(listed["station"])
        assert rows["value"].notna().all()
        models.append(store.keys(f"{region.name}/models"))
    assert models[0] == models[1] != []
