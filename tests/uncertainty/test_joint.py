"""return_cov and sample_y, against scikit-learn's Gaussian process."""

import numpy as np
import pandas as pd
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

import kernelpath as kp
from helpers import assert_close, regression_problem
from kernelpath._uncertainty import posterior

X, y = regression_problem(600)
NEW = regression_problem(30, seed=1)[0]
NEW = np.vstack([1.5 * NEW, 1.5 * NEW + 0.1])


def process(rows, alpha, is_free=False):
    """Its covariance at NEW, for gamma = 0.5. A free intercept adds its doubt of a constant."""
    peer = GaussianProcessRegressor(RBF(1.0) + WhiteKernel(alpha), alpha=0, optimizer=None)
    ones, covariance = peer.fit(rows, np.ones(len(rows))).predict(NEW, return_cov=True)
    return covariance + is_free * np.outer(1 - ones, 1 - ones) / peer.alpha_.sum()


def correlations(covariance):
    return covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))


@pytest.mark.parametrize("options", [{"alpha": 0.05}, {"alpha": 1e-6}, {"method": "ridge"}])
@pytest.mark.parametrize("intercept", [True, "free"])
def test_the_covariance_is_a_multiple_of_the_gaussian_processes(options, intercept):
    model = kp.KernelRegressor(gamma=0.5, fit_intercept=intercept, **options).fit(X[:150], y[:150])
    mean, found = model.predict(NEW, return_cov=True)
    expected = process(X[:150], model.alpha_, intercept == "free")
    assert_close(found / found.trace(), expected / expected.trace(), 1e-6)
    assert_close(found.diagonal(), model.predict(NEW, return_std=True)[1] ** 2, 1e-12)
    assert_close(mean, model.predict(NEW), 1e-12)


@pytest.mark.parametrize(
    ("options", "limit"),
    [
        ({}, 0.03),
        ({"n_neighbors": 64}, 0.08),
        ({"n_components": 150}, 0.08),
        ({"n_components": 600, "sketch": "fourier"}, 0.25),
    ],
)
def test_models_of_many_rows_have_about_its_correlations(options, limit, monkeypatch):
    monkeypatch.setattr(posterior, "EXACT_ROWS", 200)
    model = kp.KernelRegressor(gamma=0.5, alpha=0.1, **options).fit(X, y)
    found, expected = model.predict(NEW, return_cov=True)[1], correlations(process(X, 0.1))
    assert np.diag(expected, 30).max() > 0.8
    assert abs(correlations(found) - expected).max() < limit
    assert_close(found.diagonal(), model.predict(NEW, return_std=True)[1] ** 2, 1e-12)
    assert np.linalg.eigvalsh(found).min() > 0


@pytest.mark.parametrize("sketch", ["nystroem", "fourier"])
def test_a_sketch_gives_a_total_the_error_that_the_exact_model_does(sketch):
    new = regression_problem(1000, seed=2)[0]
    exact, found = (
        kp.KernelRegressor(gamma=0.3, **own).fit(X, y).predict(new, return_cov=True)[1].sum() ** 0.5
        for own in ({}, {"n_components": 200, "sketch": sketch})
    )
    assert found == pytest.approx(exact, rel=0.4)


@pytest.mark.parametrize("kind", [kp.KernelRegressor, kp.AutoKernelRegressor])
def test_draws_have_the_mean_and_the_covariance(kind):
    model = kind().fit(X[:40], np.column_stack([y[:40], 100 * X[:40, 0] * y[:40]]))
    mean, covariance = model.predict(NEW[::6], return_cov=True)
    draws = model.sample_y(NEW[::6], 40_000, random_state=1)
    assert (covariance.shape, draws.shape) == ((10, 10, 2), (10, 2, 40_000))
    for j, own in enumerate(covariance.T):
        std = np.sqrt(own.diagonal())
        assert abs((draws[:, j].mean(axis=1) - mean[:, j]) / std).max() < 0.03
        assert abs((np.cov(draws[:, j]) - own) / np.outer(std, std)).max() < 0.04
    assert np.array_equal(model.sample_y(NEW, 2), model.sample_y(NEW, 2, random_state=0))
    assert not np.array_equal(model.sample_y(NEW, 2), model.sample_y(NEW, 2, random_state=1))


def test_draws_of_a_model_without_noise_pass_through_its_rows():
    rows, truth = X[:20], np.sin(X[:20, 0])
    model = kp.KernelRegressor(alpha=0, gamma=0.5).fit(rows, truth)
    draws = model.sample_y(np.vstack([rows, NEW[:1], NEW[:1]]), 50)
    assert abs(draws[:20] - truth[:, None]).max() < 1e-4
    assert abs(draws[20] - draws[21]).max() < 1e-4 < draws[20].std() / 100


def test_rows_with_one_new_label_share_its_effect(rng):
    shop = rng.integers(8, size=400)
    table = pd.DataFrame({"shop": np.array(list("abcdefgh"))[shop], "x": X[:400, 0]})
    model = kp.AutoKernelRegressor().fit(table, 3 * np.cos(shop) + y[:400])
    new = pd.DataFrame({"shop": ["x", "x", "z", "a"], "x": [0.0, 1.0, 0.5, 0.0]})
    found = correlations(model.predict(new, return_cov=True)[1])
    assert found[0, 1] > 0.7
    assert abs(found[0, 2]) < found[0, 1] / 2  # the model has one guess for all new labels
    assert abs(found[0, 3]) < 0.2


def test_what_is_refused():
    model = kp.KernelRegressor(alpha=0.1).fit(X[:30], y[:30])
    with pytest.raises(ValueError, match="one of return_std and return_cov"):
        model.predict(NEW, return_std=True, return_cov=True)
    with pytest.raises(ValueError, match="return_cov takes at most 5,000 rows of X at a time"):
        model.predict(np.zeros((5001, 3)), return_cov=True)
    with pytest.raises(ValueError, match="sample_y takes at most 5,000"):
        model.sample_y(np.zeros((5001, 3)))
    with pytest.raises(ValueError, match="n_samples"):
        model.sample_y(NEW, 0)
    with pytest.raises(MemoryError, match="sample_y"):
        model.sample_y(NEW, 10**14)
    model.fit(X[:30], 1e200 * y[:30])
    assert np.isfinite(model.sample_y(NEW)).all()
    with pytest.raises(ValueError, match="y is too large"):
        model.predict(NEW, return_cov=True)
