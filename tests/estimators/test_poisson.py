"""loss="poisson" in `KernelRegressor`."""

import numpy as np
import pytest
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_poisson_deviance
from sklearn.model_selection import KFold

import kernelpath as kp
from helpers import assert_close

_RNG = np.random.default_rng(0)
X = _RNG.standard_normal((1200, 3)) + 1
MEANS = np.exp(np.sin(2 * X[:, 0]) + X[:, 1] / 2)
Y = _RNG.poisson(MEANS)
N = 200


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("unit", [1e-2, 1, 30])
def test_a_linear_kernel_is_scikit_learns_model(unit, fit_intercept, rng):
    weights, options = rng.uniform(1, 3, N), {"fit_intercept": fit_intercept}
    ours = kp.KernelRegressor(kernel="linear", loss="poisson", alpha=9 * unit, **options)
    theirs = PoissonRegressor(alpha=9 * unit / weights.sum(), solver="newton-cholesky", **options)
    for model in (ours, theirs.set_params(tol=1e-8 * unit)):
        model.fit(X[:N], unit * Y[:N], weights)
    assert_close(ours.predict(X) / theirs.predict(X), np.ones(len(X)), 1e-6)
    assert_close(ours.coef_, theirs.coef_, 1e-6)


@pytest.mark.parametrize("units", [[1e-30], [1e30], [1, 500]])
def test_a_given_alpha_solves_the_equations(units):
    y, alpha = np.outer(Y[:N], units), 2 * units[0]
    model = kp.KernelRegressor(loss="poisson", alpha=alpha, gamma=0.5).fit(X[:N], y)
    means = np.exp(kp.reference.gram(X[:N], gamma=0.5) @ model.dual_coef_ + model.intercept_)
    assert_close(model.predict(X[:N]) / means, np.ones_like(y), 1e-9)
    assert_close(alpha * model.dual_coef_ / units, (y - means) / units, 1e-5)
    assert_close(np.exp(model.intercept_), y.mean(axis=0), 1e-12)


def test_the_unit_of_y_changes_no_choice():
    small, large = (
        kp.KernelRegressor(loss="poisson").fit(X[:N], unit * Y[:N]).predict(X) / unit
        for unit in (2.0**-60, 2.0**60)
    )
    assert_close(small, large, 1e-6)


def test_the_path_has_the_deviances_of_refits():
    cv = KFold(3)
    model = kp.KernelRegressor(loss="poisson", gamma=0.5, cv=cv, tol=1e-8).fit(X[:N], Y[:N])
    given, path = kp.KernelRegressor(loss="poisson", gamma=0.5, alpha=model.alpha_), model.path_
    for error, (train, test) in zip(
        path.fold_errors[path.best_index], cv.split(X[:N]), strict=True
    ):
        predicted = given.fit(X[train], Y[train]).predict(X[test])
        assert error == pytest.approx(mean_poisson_deviance(Y[test], predicted), rel=1e-6)
        assert_close(model.oof_prediction_[test], predicted, 1e-6)
    stages = list(model.staged_predict(X[:N]))
    assert_close([mean_poisson_deviance(Y[:N], own) for own in stages], path.training_error, 1e-6)


@pytest.mark.parametrize(
    "options", [{}, {"n_components": 60}, {"gamma": "learn"}, {"scoring": "r2"}], ids=str
)
def test_predictions_gradients_and_doubt_are_of_the_mean(options):
    model = kp.KernelRegressor(loss="poisson", **options).fit(X[:600], Y[:600])
    predicted, std = model.predict(new := X[600:], return_std=True)
    assert np.median(abs(np.log(predicted / MEANS[600:]))) < 0.2
    assert np.median(std / np.sqrt(MEANS[600:])) == pytest.approx(1, abs=0.2)
    lower, upper = model.predict_interval(new, adaptive=True)
    assert lower.min() == model.predict_interval(new)[0].min() == 0
    assert np.mean((lower <= Y[600:]) & (Y[600:] <= upper)) == pytest.approx(0.9, abs=0.04)
    step = np.array([1e-5, 0, 0])
    slopes = (model.predict(new + step) - model.predict(new - step)) / 2e-5
    assert_close(model.predict_gradient(new)[:, 0], slopes, 1e-5)


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, Y - 1, r"needs y >= 0, but row \d+ is negative"),
        ({}, 0 * Y, "needs some y > 0"),
        ({"method": "nesterov"}, Y, "no fixed step is safe"),
        ({"n_iter": 5}, Y, "no fixed step is safe"),
        ({"solver": "direct"}, Y, 'solver="direct" cannot fit ridge'),
        ({"n_neighbors": 8}, Y, 'loss="poisson"'),
    ],
)
def test_what_it_cannot_fit_is_refused(options, y, message):
    with pytest.raises(ValueError, match=message):
        kp.KernelRegressor(loss="poisson", **options).fit(X[:N], y[:N])


def test_what_a_given_model_cannot_say_is_refused():
    model = kp.KernelRegressor(kernel="linear", loss="poisson", alpha=1).fit(X[:N], Y[:N])
    with pytest.raises(ValueError, match="needs held-out rows"):
        model.predict(X, return_std=True)
    with pytest.raises(ValueError, match="overflows"):
        model.predict(1e5 * X)


def test_a_constant_count_is_fitted_at_once():
    model = kp.KernelRegressor(loss="poisson").fit(rows := np.eye(40)[:, :9], np.full(40, 7.0))
    assert model.predict(rows) == pytest.approx(7)
    assert model.n_products_ < 1000
