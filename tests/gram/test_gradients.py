"""predict_gradient, against central differences of the model's own values."""

import numpy as np
import pytest
from scipy import sparse

import kernelpath as kp
from estimator_helpers import classification_problem, decision_values
from helpers import assert_close, cauchy_kernel, regression_problem
from kernelpath import _core

X, Y = regression_problem(70, targets=2)
X, NEW = abs(X), 0.01 + abs(regression_problem(37, seed=1)[0])


def differences(model, points, step=1e-6):
    moves = step * np.eye(points.shape[1])
    slopes = [
        decision_values(model, points + h) - decision_values(model, points - h) for h in moves
    ]
    return np.stack(slopes, axis=-1) / (2 * step)


@pytest.mark.parametrize("kernel", _core.kernel_names)
def test_every_kernel(kernel):
    options = {"gamma": [0.5, 0.0, 1.5]} if _core.kernel_traits(kernel, 3, 1).has_width else {}
    alpha = 1e-6 if kernel == "spline" else 0.1
    model = kp.KernelRegressor(kernel=kernel, alpha=alpha, **options).fit(X, Y)
    assert_close(model.predict_gradient(NEW), differences(model, NEW), 1e-6)


@pytest.mark.parametrize(
    "model",
    [
        kp.KernelRegressor(kernel="linear", fit_intercept=False),
        kp.KernelRegressor(n_components=15, kernel="matern52"),
        kp.KernelRegressor(n_components=15, sketch="fourier"),
        kp.OnlineKernelRegressor(),
        kp.OnlineKernelRegressor(n_components=15),
        kp.KernelClassifier(),
        kp.KernelClassifier(kernel="linear"),
    ],
    ids=str,
)
def test_every_kind_of_model(model):
    model.fit(X, classification_problem(70)[1] if "Classifier" in str(model) else Y[:, 0])
    assert_close(model.predict_gradient(NEW), differences(model, NEW), 1e-6)


@pytest.mark.parametrize("kernel", ["rbf", "tanimoto"])
def test_wide_sparse_and_single_rows_in_several_blocks(kernel, rng, monkeypatch):
    monkeypatch.setattr("kernelpath._sketches.blocks._BLOCK_ENTRIES", 45 * 70)
    points = rng.random((100, 70)).round(2) * (rng.random((100, 70)) < 0.3)
    dense = kp.KernelRegressor(kernel=kernel, alpha=0.1).fit(points, points[:, 0])
    expected = differences(dense, points[:5] + 0.125)
    for form, tolerance in ((sparse.csr_array, 1e-6), (np.float32, 1e-4)):
        model = kp.KernelRegressor(kernel=kernel, alpha=0.1).fit(form(points), points[:, 0])
        assert_close(model.predict_gradient(form(points[:5] + 0.125)), expected, tolerance)


@pytest.mark.parametrize("kernel", ["laplacian", "matern12"])
def test_a_kink_gives_the_mean_of_its_two_slopes(kernel):
    model = kp.KernelRegressor(kernel=kernel, alpha=0.1).fit(X, Y)
    assert_close(model.predict_gradient(X), differences(model, X, 1e-7), 1e-6)


def test_rows_of_zeros():
    zero, points = np.zeros((1, 3)), X * (X > 0.3)
    points = points[points.any(axis=1)]
    for kernel in ("tanimoto", "chi2"):
        model = kp.KernelRegressor(kernel=kernel, alpha=0.1).fit(points, points[:, 0])
        forward = (model.predict(1e-8 * np.eye(3)) - model.predict(zero)) / 1e-8
        assert_close(model.predict_gradient(zero)[0], forward, 1e-5)
    assert not kp.KernelRegressor(kernel="cosine").fit(X, Y).predict_gradient(zero).any()


def test_a_kernel_without_a_formula_is_refused():
    with pytest.raises(ValueError, match="predict_gradient needs a built-in kernel"):
        kp.KernelRegressor(kernel=cauchy_kernel).fit(X, Y).predict_gradient(NEW)
