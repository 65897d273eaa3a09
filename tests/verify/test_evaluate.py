"""`fieldcast evaluate`: its numbers, its verdict and its files."""

import sys

import numpy as np
import pandas as pd
import pytest
import scores
import xarray as xr
from pytest import approx

from fieldcast.errors import InputError
from fieldcast_services import evaluate, hindcast
from tests.pipeline.tables import day, network

METHODS = ["lightgbm-direct", "lightgbm-knn", "lightgbm-kriging"]
# Eleven days of history keep a model for two more, so a hindcast of two runs does not retrain.
START, QUICK = day(11), {"backbones": ["lightgbm"], "folds": 1}


@pytest.fixture(scope="module")
def made():
    return network(days=13, stations=10, leads=range(3, 37, 3))


@pytest.fixture(scope="module")
def study(made, tmp_path_factory):
    return evaluate(made.write(tmp_path_factory.mktemp("region")), start=START, **QUICK)


def rows_of(study, table, **wanted):
    rows = study.tables[table]
    return rows[(rows[list(wanted)] == pd.Series(wanted)).all(axis=1)].set_index("method")


@pytest.fixture(scope="module")
def hidden(made, study, tmp_path_factory):
    """A region whose files lack the held-out stations' readings."""
    held_out, folder = study.findings[0].trial.held_out, tmp_path_factory.mktemp("hidden")
    region = made.write(folder)
    made.observations[~made.observations["station"].isin(held_out)].to_parquet(folder / "observations.parquet")
    return region, held_out


@pytest.mark.parametrize("superres", ["direct", "knn", "kriging"])
def test_later_time_scores_are_those_of_a_hindcast_that_never_saw_the_held_out_stations(made, study, hidden, superres):
    region, held_out = hidden
    rows = made.scored(hindcast(region, START, backbone="lightgbm", superres=superres))
    assert len(held_out) == 2
    for space, part in rows.groupby(np.where(rows["station"].isin(held_out), "held_out", "seen")):
        ours = rows_of(study, "splits", time="later", space=space)
        for method, column in ((f"lightgbm-{superres}", "value"), ("raw", "raw")):
            pair = xr.DataArray(part[column]), xr.DataArray(part["truth"])
            expected = len(part), float(scores.continuous.mae(*pair)), float(scores.continuous.rmse(*pair))
            assert ours.loc[method, ["rows", "mae", "rmse"]].tolist() == approx(expected, abs=1e-4)


def test_the_brier_scores_of_nights_are_those_of_the_hindcasts_nights_still_to_come(study, hidden):
    nights = hindcast(hidden[0], START, backbone="lightgbm", nights=True).dropna(subset="observed")
    nights = nights[nights["whole"] & (nights["night_start"] > nights["issue_time"])]
    happened = nights["observed"] < 0
    ours = rows_of(study, "brier", event="night_minimum", below=0, space="seen")
    assert 0 < happened.sum() == ours.at["raw", "happened"] and len(nights) == ours.at["raw", "rows"]
    assert ours.at["raw", "brier"] == approx(((nights["raw"] < 0) != happened).mean())
    assert ours.at["lightgbm-kriging", "brier"] == approx(((nights["below_0"] - happened) ** 2).mean(), abs=1e-5)


def test_every_view_adds_up_to_its_split(study):
    splits = study.tables["splits"]
    assert len(splits) == 4 * (1 + len(METHODS))
    whole = rows_of(study, "splits", time="later", space="seen")
    for view in ("lead", "hour", "month", "season", "group"):
        rows = rows_of(study, "breakdowns", space="seen", view=view)
        means = (rows["mae"] * rows["rows"]).groupby("method").sum() / whole["rows"]
        assert means.to_dict() == approx(whole["mae"].to_dict())
    apart = rows_of(study, "splits", time="later", space="held_out")["mae"]
    gain = rows_of(study, "gains", time="later", space="held_out", over="lightgbm-direct")["gain"]
    assert gain["lightgbm-knn"] == approx(apart["lightgbm-direct"] - apart["lightgbm-knn"])


def test_silent_stations_are_still_scored_and_cost_skill(study):
    rows = rows_of(study, "silence", space="seen", method="lightgbm-kriging").set_index("silent")
    assert rows.index.tolist() == [0, 0.1, 0.3, 0.5] and rows["rows"].nunique() == 1
    assert rows.at[0.5, "mae"] > rows.at[0, "mae"]


def test_two_days_are_too_few_for_a_sure_verdict(study):
    assert "too early to be sure" in study.verdict.headline
    assert "SIMULATED" in study.verdict.reasons[-1]


def test_a_model_with_nothing_to_correct_is_not_said_to_be_beaten(tmp_path):
    made = network(days=30, stations=2, leads=[12])
    truth = made.truth.rename(columns={"time": "valid_time"})
    made.forecasts = made.forecasts.drop(columns="temperature").merge(truth)
    study = evaluate(made.write(tmp_path), output=tmp_path / "report", **QUICK)
    assert study.verdict.headline.startswith("Fieldcast does not beat the raw model")
    page = (tmp_path / "report/report.html").read_text()
    assert "too few stations to hold any out" in page and "drawn at random" not in page


def test_a_report_says_when_it_scores_a_sample_and_its_series_end_with_their_week(tmp_path, monkeypatch):
    monkeypatch.setattr("fieldcast.verify.splits.MOST_ROWS", 100)
    study = evaluate(
        network(days=60, stations=2, leads=range(3, 27, 3)).write(tmp_path), output=tmp_path / "r", **QUICK
    )
    times = study.tables["series"]["valid_time"]
    assert "7 of the 20 runs of later time were drawn at random" in (tmp_path / "r/report.html").read_text()
    assert times.max() - times.min() < pd.Timedelta(days=7)


def test_a_backbone_that_cannot_run_is_left_out_with_its_remedy_and_a_new_report_replaces_the_old(
    tmp_path, monkeypatch
):
    monkeypatch.setitem(sys.modules, "torch", None)
    region, folder = network(days=45, stations=3, leads=[12]).write(tmp_path), tmp_path / "report"
    folder.mkdir()
    (folder / "report.html").write_text('<meta name="generator" content="Fieldcast 0"><a download="old.csv">')
    for name in ("old.csv", "mine.csv"):
        (folder / name).write_text("a")
    study = evaluate(region, output=folder, backbones=["blend,LSTM"])
    assert "fieldcast[torch]" in study.left_out["lstm"]
    assert study.verdict.headline == "Keep blend with kriging. It clearly beats the raw model."
    assert {path.stem for path in folder.glob("*.csv")} == {*study.tables, "mine"}
    assert not list(tmp_path.glob("**/fieldcast-store"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"backbones": ["lightgmb"]}, "did you mean 'lightgbm'"),
        ({"folds": 6}, "--folds takes 1 to 5"),
        ({"start": day(1)}, "too little history of temperature before"),
        ({"start": day(40)}, "No forecast of temperature from"),
        ({"output": "."}, "holds files that a report could overwrite"),
        ({"output": "region.toml"}, "is a file"),
    ],
)
def test_what_cannot_be_evaluated_is_refused_by_its_cause(made, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=cause):
        evaluate(made.write(tmp_path), **QUICK | options)
