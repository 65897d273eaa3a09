"""`fieldcast models list` and `promote`."""

import pytest
from typer.testing import CliRunner

from fieldcast.errors import InputError
from fieldcast_services import forecast, promote, train
from fieldcast_services.cli.main import app
from tests.pipeline.tables import day, network


def models_command(*words):
    return CliRunner().invoke(app, ["models", *map(str, words)], catch_exceptions=False).output


def test_a_rollback_serves_new_forecasts_and_changes_no_version(tmp_path):
    region, store = network().write(tmp_path, '[model]\nbackbone = "lightgbm"'), tmp_path / "store"
    assert "`fieldcast train` writes one" in models_command("list", region, "--store", store)
    old, new = (train(region, until=day(number), store=store) for number in (8, 13))
    listed = models_command("list", region, "--store", store)
    assert listed.index(f"  {old.version}  lightgbm, kriging, error, SIMULATED") < listed.index(f"* {new.version}")
    scores = new.scores["temperature"]
    assert f"held-out MAE {scores.held_out_mae:.2f} °C, raw {scores.raw_mae:.2f}" in listed
    assert "from 2024-03-01 to 2024-03-14" in listed
    before = forecast(region, store=store)
    files = {path: path.read_bytes() for path in store.glob("*/models/**/*.*")}

    assert old.version in models_command("promote", region, old.version.split("-")[1].upper(), "--store", store)

    assert f"* {old.version}" in models_command("list", region, "--store", store)
    after = forecast(region, store=store)
    assert (before.model_version, after.model_version) == (new.version, old.version)
    assert after.revision != before.revision
    assert all(path.read_bytes() == data for path, data in files.items())


def test_a_version_that_is_unknown_or_made_for_other_settings_is_refused(tmp_path):
    region, store = network().write(tmp_path), tmp_path / "store"
    card = train(region, store=store, backbone="lightgbm")
    assert "made for other settings" in models_command("list", region, "--store", store)
    with pytest.raises(InputError, match=r"made for other settings.*backbone lightgbm"):
        promote(region, card.version, store=store)
    for name in ("", "latest", "../cards"):
        with pytest.raises(InputError, match=r"has no version.*models list"):
            promote(region, name, store=store, backbone="lightgbm")
