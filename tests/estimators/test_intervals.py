"""Prediction intervals from the held-out residuals."""

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold, RepeatedKFold, cross_val_predict

import kernelpath as kp
from helpers import assert_close, regression_problem


def half_width(model, X, coverage=0.9):
    lower, upper = model.predict_interval(X, coverage)
    assert_close((lower + upper) / 2, model.predict(X), 1e-12)
    return (upper - lower)[0] / 2


@pytest.mark.parametrize(
    "options", [{}, {"solver": "direct"}, {"loss": "huber", "huber_delta": 50.0}], ids=str
)
def test_the_width_is_the_conformal_rank_of_each_targets_out_of_fold_residuals(options):
    X, y = regression_problem(99, targets=2)
    y *= [1, 1000]
    options = {"gamma": 0.3, "method": "nesterov", **options}
    model = kp.KernelRegressor(cv=KFold(3), **options).fit(X, y)
    fixed = kp.KernelRegressor(n_iter=model.n_iter_, **options)
    sizes = np.sort(abs(y - cross_val_predict(fixed, X, y, cv=KFold(3))), axis=0)
    for coverage, rank in (0.9, 90), (0.901, 91), (0.99, 99), (1e-9, 1):
        np.testing.assert_allclose(half_width(model, X, coverage), sizes[rank - 1], 1e-4)


def test_a_validation_set_gives_split_conformal_intervals():
    X, y = regression_problem(targets=1)
    model = kp.KernelRegressor(alpha=0.1).fit(X[19:], y[19:], X_val=X[:19], y_val=y[:19])
    sizes = np.sort(abs(y - model.predict(X))[:19], axis=0)
    assert model.predict_interval(X)[0].shape == (120, 1)
    assert_close(half_width(model, X), sizes[17], 1e-6)


def test_weights_decide_which_rows_are_covered(rng):
    X, y = regression_problem(200)
    y[100:] += 5 * rng.standard_normal(100)
    weights = np.repeat([1, 1e-3], 100)
    plain, weighted, scaled = (
        half_width(kp.KernelRegressor().fit(X, y, sample_weight=w), X)
        for w in (None, weights, 1000 * weights)
    )
    assert weighted < plain / 5
    assert scaled == pytest.approx(weighted)


@pytest.mark.parametrize("cv", [3, RepeatedKFold(n_splits=3, n_repeats=3, random_state=0)])
def test_too_few_rows_for_the_coverage(cv):
    X, y = regression_problem(18)
    model = kp.KernelRegressor(cv=cv).fit(X, y)
    assert half_width(model, X) > 0
    with pytest.raises(ValueError, match=r"coverage=0\.95 needs at least 19 .* had 18"):
        model.predict_interval(X, 0.95)


@pytest.mark.parametrize("options", [{"n_iter": 5}, {"alpha": 1}, {"n_iter": "gcv"}], ids=str)
def test_a_refit_with_no_held_out_rows_has_no_interval(options):
    X, y = regression_problem()
    model = kp.KernelRegressor().fit(X, y).set_params(**options).fit(X, y)
    with pytest.raises(ValueError, match="needs held-out rows"):
        model.predict_interval(X)


def test_bad_calls():
    X, y = regression_problem()
    with pytest.raises(NotFittedError):
        kp.KernelRegressor().predict_interval(X)
    model = kp.KernelRegressor().fit(X, y)
    for coverage in 0, 1, 90, np.nan, "0.9":
        with pytest.raises(ValueError, match="coverage must be"):
            model.predict_interval(X, coverage)
    with pytest.raises(ValueError, match="needs at least"):
        model.predict_interval(X, 1 - 1e-16)


@pytest.mark.parametrize("name", ["california", "protein", "kin8nm"])
def test_coverage_on_real_data(load_data, name):
    X, y, X_test, y_test = load_data(name, 2000)
    lower, upper = kp.KernelRegressor().fit(X, y).predict_interval(X_test)
    assert 0.88 <= np.mean((lower <= y_test) & (y_test <= upper)) <= 0.93


def test_the_unit_of_the_weights_changes_no_width(rng):
    X, weights = rng.standard_normal((60, 2)), rng.uniform(1, 3, 60)
    y = X[:, 0] + rng.standard_normal(60)
    fits = (kp.KernelRegressor().fit(X, y, unit * weights) for unit in (1e-3, 1e5))
    np.testing.assert_allclose(*(model.predict_interval(X) for model in fits), atol=1e-8)
