"""Widths and alpha from the marginal likelihood."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern

import kernelpath as kp
from helpers import assert_close
from kernelpath import _core
from kernelpath._select.likelihood import RidgeLikelihood, quietness
from kernelpath.reference import gram

U = np.random.default_rng(0).random((1400, 6))
NEW = U[400:]


def simulated(U):
    return np.exp(U[:, 0]) * np.sin(4 * U[:, 1]) + 0.2 * U[:, 2]


def error(model, new=NEW):
    return np.sqrt(np.mean((model.predict(new) - simulated(NEW)) ** 2)) / simulated(NEW).std()


def learner(**options):
    return kp.KernelRegressor(**{"kernel": "matern52", "gamma": "learn"} | options)


def dense_surprise(X, Y, weights, alpha, kernel):
    C = gram(X, kernel=kernel, gamma=1.0) + np.diag(alpha / weights)
    squares = (Y * np.linalg.solve(C, Y)).sum(axis=0)
    return (len(X) * np.log(squares) + np.linalg.slogdet(C)[1]).sum() / 2


@pytest.mark.parametrize("kernel", ["rbf", "matern12", "matern52", "laplacian", "poly"])
@pytest.mark.parametrize(("n", "k"), [(2, 1), (37, 3)])
def test_the_cores_likelihood_and_its_gradient(kernel, n, k, rng):
    X, Y, weights = rng.random((n, 4)), rng.normal(size=(n, k)), rng.uniform(0.5, 2, n)
    value, by_points, by_alpha = _core.Likelihood(kernel, 3, 1.0, Y, weights)(X, 0.1)
    assert value == pytest.approx(dense_surprise(X, Y, weights, 0.1, kernel), rel=1e-9)
    step = rng.normal(size=X.shape)
    for move, rise, slope in ((step, 0, (by_points * step).sum()), (0, 1, by_alpha)):
        ends = [
            dense_surprise(X + h * move, Y, weights, 0.1 * np.exp(h * rise), kernel)
            for h in (1e-6, -1e-6)
        ]
        assert slope == pytest.approx((ends[0] - ends[1]) / 2e-6, rel=1e-4, abs=1e-6)


def test_the_likelihood_of_each_alpha(rng):
    X, y, alphas = U[:30], rng.normal(size=(30, 1)), np.array([0.01, 0.3, 20])
    values, vectors = np.linalg.eigh(gram(X, gamma=1.0) / 30)
    excess = RidgeLikelihood(values, (vectors.T @ y) ** 2, 1e12).excess(30 / alphas)[:, 0]
    expected = [dense_surprise(X, y, np.ones(30), alpha, "rbf") for alpha in alphas]
    expected += quietness(alphas)[0]
    assert_close(np.diff(15 * np.log(excess)), np.diff(expected), 1e-9)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning:sklearn")
@pytest.mark.parametrize("rows", [20, 31, 60])
def test_a_few_runs_of_a_simulator_give_a_gaussian_processes_model(rows):
    X, y, units = U[:rows], simulated(U[:rows]), 10.0 ** np.arange(6)
    kernel = ConstantKernel() * Matern(np.ones(6), nu=2.5)
    peer = error(GaussianProcessRegressor(kernel, alpha=1e-8, normalize_y=True).fit(X, y))
    model = learner().fit(X * units, y)
    assert error(model, NEW * units) < 1.5 * peer
    assert abs(model.predict(X * units) - y).max() < 1e-3 * y.std()
    assert error(learner(alpha=1e-8).fit(X, y)) < 3 * peer
    assert error(learner().fit(X.astype(np.float32), y)) < 1.5 * peer
    assert error(kp.AutoKernelRegressor().fit(X, y)) < 0.4 * error(kp.KernelRegressor().fit(X, y))


def test_noise_is_not_interpolated_and_each_target_has_its_own(rng):
    X, y = U[:40], simulated(U[:40])
    model = learner().fit(X, np.column_stack([y, y + 0.5 * rng.normal(size=40), np.ones(40)]))
    assert model.alpha_[0] < 0.01 * model.alpha_[1]
    assert_close(model.predict(NEW)[:, 2], np.ones(1000), 1e-12)


def test_intervals_on_twenty_noisy_rows_allow_for_the_learned_widths(rng):
    covered = []
    for X in np.split(U[:400], 20):
        y, truth = (simulated(own) + 0.3 * rng.normal(size=len(own)) for own in (X, NEW))
        lower, upper = learner().fit(X, y).predict_interval(NEW, adaptive=True)
        covered.append(np.mean((lower <= truth) & (truth <= upper)))
    assert 0.83 < np.mean(covered) < 0.96


@pytest.mark.parametrize("features", [100, 300])
def test_many_features_are_told_apart_without_explaining_the_noise(features, rng):
    X = rng.random((600, features))
    y = simulated(X)
    assert learner().fit(X[:80], y[:80]).score(X[80:], y[80:]) > 0.95
    y += 0.4 * rng.normal(size=600)
    lower, upper = learner().fit(X[:80], y[:80]).predict_interval(X[80:], adaptive=True)
    assert np.mean((lower <= y[80:]) & (y[80:] <= upper)) > 0.7


def test_expected_improvement_finds_a_minimum(rng):
    X = U[:8, :3]
    while len(X) < 30:
        y, pool = np.square(X[:, :2] - [0.3, 0.8]) @ [1, 5], rng.random((2000, 3))
        mean, std = learner().fit(X, y).predict(pool, return_std=True)
        z = (y.min() - mean) / std
        X = np.vstack([X, pool[(std * (z * norm.cdf(z) + norm.pdf(z))).argmax()]])
    assert y.min() < 5e-4


@pytest.mark.parametrize("rows", [2, 3, 5])
def test_a_handful_of_rows_and_constant_columns_fit(rows):
    X, y = np.column_stack([U[:rows, :2], np.ones(rows)]), simulated(U[:rows])
    for model in (learner(), learner(kernel="auto"), kp.AutoKernelRegressor()):
        assert np.isfinite(model.fit(X, y).predict(X + 0.1, return_std=True)).all()
        assert_close(model.fit(0 * X, y).predict(X), np.full(rows, y.mean()), 1e-6)
