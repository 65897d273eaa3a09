"""The scores against the `scores` package, and the tests of significance against SciPy and against chance."""

import numpy as np
import pandas as pd
import pytest
import scores
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import ttest_rel
from sklearn.calibration import calibration_curve

from fieldcast.verify.maps import structure
from fieldcast.verify.metrics import brier_score, error_scores, precision, rain_signs
from fieldcast.verify.probabilities import reliability_points
from fieldcast.verify.significance import Contest, Errors, holm

SEEDS = st.integers(0, 1000)


@given(SEEDS)
def test_errors_agree_with_scores_in_each_group_despite_gaps(seed):
    forecast, observed = np.random.default_rng(seed).normal([[[1]], [[0]]], 3, (2, 3, 40))
    observed[:, :5][observed[:, :5] > 0] = np.nan
    groups = pd.DataFrame({"group": np.arange(3).repeat(40)})
    ours = error_scores(pd.DataFrame({"a": forecast.ravel()}), pd.Series(observed.ravel()), groups)
    pair = [xr.DataArray(each, dims=["group", "row"]) for each in (forecast, observed)]
    theirs = {"mae": scores.continuous.mae, "rmse": scores.continuous.rmse, "bias": scores.continuous.additive_bias}
    for name, score in theirs.items():
        np.testing.assert_allclose(ours[name], score(*pair, preserve_dims=["group"]))
    assert ours["rows"].tolist() == np.isfinite(observed).sum(axis=1).tolist()


@given(SEEDS)
def test_brier_scores_and_reliability_agree_with_scores_and_scikit_learn(seed):
    probability, draw = map(pd.Series, np.random.default_rng(seed).uniform(size=(2, 200)))
    probability[:2], happened = [0, 1], draw < probability**2
    for said in (probability, probability > 0.5):
        theirs = scores.probability.brier_score(*(xr.DataArray(each.astype(float)) for each in (said, happened)))
        assert brier_score(said, happened) == approx(float(theirs))
    points = reliability_points(probability, happened)
    np.testing.assert_allclose(
        points[["frequency", "probability"]].T, calibration_curve(happened, probability, n_bins=10)
    )


@given(SEEDS)
def test_the_precision_of_rain_signs_agrees_with_scores(seed):
    predicted, true = map(pd.Series, np.random.default_rng(seed).normal(0, 0.3, (2, 100)).round(2))
    ours = precision(rain_signs(predicted, true))
    for sign, side in (("too wet", 1), ("too dry", -1)):
        events = (xr.DataArray((side * each >= 0.1).astype(float)) for each in (predicted, true))
        assert ours[sign] == approx(float(scores.categorical.BinaryContingencyManager(*events).precision()))


def test_a_maps_lapse_rate_and_variance_leave_out_the_sea():
    found = structure(np.array([10, 7, 4, np.nan]), np.array([0, 500, 1000, 3000]))
    assert found == approx({"places": 3, "lapse_per_km": -6, "variance": 6})


def contest(ours, raw, *, held_out=False):
    """Errors are (day, station)."""
    day, station = (pd.Series(each.ravel()) for each in np.indices(raw.shape))
    errors = pd.DataFrame({"ours": ours.ravel(), "raw": raw.ravel()})
    return Contest([Errors(errors, day, 1, station if held_out else None)])


def test_the_paired_test_is_the_t_test_of_blocks_of_days():
    ours, raw = np.random.default_rng(0).normal(0, [[[1]], [[1.2]]], (2, 27, 4))
    found = contest(ours, raw).gain("ours", "raw")
    blocks = [np.abs(each).reshape(9, -1).mean(axis=1) for each in (raw, ours)]
    expected = ttest_rel(*blocks)
    assert (found.gain, found.p_value) == approx((np.mean(blocks[0] - blocks[1]), expected.pvalue))
    assert (found.low, found.high) == approx(tuple(expected.confidence_interval()), abs=0.03)


@pytest.mark.parametrize("shared_by", ["day", "station"])
def test_equal_methods_are_seldom_told_apart_though_rows_share_their_luck(shared_by):
    random, shape = np.random.default_rng(0), (2, 27, 1) if shared_by == "day" else (2, 1, 10)
    pairs = (random.normal(size=shape) + random.normal(0, 0.2, (2, 27, 10)) for _ in range(100))
    gains = [contest(*pair, held_out=shared_by == "station").gain("ours", "raw") for pair in pairs]
    # Five of a hundred are expected. A test that took rows as independent would find about half.
    assert sum(each.p_value < 0.05 for each in gains) <= 11
    assert sum(not each.low < 0 < each.high for each in gains) <= 11


def test_a_few_days_give_a_gain_and_no_claim():
    found = contest(np.ones((5, 3)), np.full((5, 3), 3)).gain("ours", "raw")
    assert found.gain == 2 and np.isnan(found[1:]).all()


def test_holms_adjustment():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == approx([0.09, 0.04, 0.09, 0.6])
