"""An intercept that is not penalised, against the bordered system and scikit-learn."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import scale

import kernelpath as kp
from estimator_helpers import classification_problem
from helpers import KERNELS, METHODS, assert_close, kernel_options, regression_problem

X, Y = regression_problem(70, targets=2)
X, Y = X + 0.5, Y + 4
NEW = regression_problem(20, seed=1)[0]
WEIGHTS = np.random.default_rng(0).integers(0, 4, 70) * 0.7
ROUTES = [*({"solver": name} for name in ("dense", "krylov", "direct")), {"centers": X}]
each_route = pytest.mark.parametrize("route", ROUTES, ids=["dense", "krylov", "direct", "sketch"])


def centred(K, cross, p):
    return cross - p @ K - (cross @ p)[:, None] + p @ K @ p


@each_route
@pytest.mark.parametrize("kernel", KERNELS)
def test_ridge_solves_the_bordered_system(kernel, route):
    options = kernel_options(kernel, gamma=0.4, degree=2)
    model = kp.KernelRegressor(alpha=0.05, fit_intercept="free", **options, **route)
    K, w = kp.reference.gram(X, **options), WEIGHTS[:, None]
    system = np.block([[w * K + 0.05 * np.eye(70), w], [np.ones(70), 0]])
    *c, b = np.linalg.solve(system, np.vstack([w * Y, [0, 0]]))
    expected = kp.reference.gram(NEW, X, **options) @ c + b
    assert_close(model.fit(X, Y, WEIGHTS).predict(NEW), expected, 1e-6)


@each_route
@pytest.mark.parametrize("method", METHODS, ids=str)
def test_a_method_runs_on_the_centred_kernel_at_every_stage(method, route):
    model = method.regressor(n_iter=50, gamma=0.4, fit_intercept="free", **route).fit(X, Y, WEIGHTS)
    K, p = kp.reference.gram(X, gamma=0.4), WEIGHTS / WEIGHTS.sum()
    iterations = model.path_.iteration.astype(int)
    C = method.reference(centred(K, K, p), Y - p @ Y, iterations, sample_weight=WEIGHTS)
    expected = centred(K, kp.reference.gram(NEW, X, gamma=0.4), p) @ C + p @ Y
    assert_close(list(model.staged_predict(NEW)), expected, 1e-6)
    assert_close(model.predict(NEW), expected[-1], 1e-6)


@each_route
def test_fold_errors_equal_those_of_separate_fits(route):
    splits = [(np.arange(45), np.arange(45, 70)), (np.arange(30, 70), np.arange(30))]
    options = {"gamma": 0.4, "fit_intercept": "free", "method": "nu"}
    model = kp.KernelRegressor(cv=splits, **options, **route).fit(X, Y[:, 0])
    for fold, (train, test) in enumerate(splits):
        alone = kp.KernelRegressor(n_iter=model.n_iter_, **options).fit(X[train], Y[train, 0])
        expected = np.mean((alone.predict(X[test]) - Y[test, 0]) ** 2)
        assert model.path_.fold_errors[model.path_.best_index, fold] == pytest.approx(expected)


@pytest.mark.parametrize("centers", [None, X], ids=["exact", "sketch"])
@pytest.mark.parametrize("loss", ["huber", "logistic"])
def test_other_losses_descend_on_the_intercept_too(loss, centers):
    options = {"method": "nesterov", "n_iter": 30, "gamma": 0.4, "fit_intercept": "free"}
    if loss == "huber":
        y, model = (
            Y[:, 0],
            kp.KernelRegressor(loss=loss, huber_delta=0.2, centers=centers, **options),
        )
        curvature, residual = 1, lambda f: np.clip(y - f, -0.2, 0.2)
    else:
        y, model = Y[:, 0] > 4.5, kp.KernelClassifier(loss=loss, centers=centers, **options)
        curvature, residual = 0.25, lambda f: y - expit(f)
    values = getattr(model.fit(X, y, WEIGHTS), "decision_function", model.predict)(X)

    K, p = kp.reference.gram(X, gamma=0.4), WEIGHTS / WEIGHTS.sum()
    f = previous = np.full(70, model.set_params(n_iter=0).fit(X, y, WEIGHTS).intercept_)
    moves = model.step_ * centred(K, K, p) + 1 / curvature
    for t in range(30):
        ahead = f + max(t - 1, 0) / (t + 3) * (f - previous)
        previous, f = f, ahead + moves @ (p * residual(ahead))
    assert_close(values, f, 1e-6)


@pytest.mark.parametrize("offset", [0, 1.7e9])
@pytest.mark.parametrize("options", [{}, {"solver": "krylov"}, {"loss": "huber"}], ids=str)
def test_the_linear_kernel_fits_a_line_anywhere(options, offset):
    x = np.arange(1.0, 21)[:, None]
    model = kp.KernelRegressor(kernel="linear", **options).fit(x + offset, 2 * x[:, 0])
    assert_close(model.predict(np.array([[0.0], [30]]) + offset), [0, 60], 1e-5)
    assert model.coef_ == pytest.approx([2])


@pytest.mark.parametrize(
    "kernel", ["precomputed", lambda A, B: A @ B.T], ids=["precomputed", "callable"]
)
def test_a_users_own_linear_kernel_fits_a_line(kernel):
    x = np.arange(1.0, 21)[:, None]
    points = x @ x.T if kernel == "precomputed" else x
    model = kp.KernelRegressor(kernel=kernel).fit(points, 2 * x[:, 0] + 7)
    assert_close(model.predict(points), 2 * x[:, 0] + 7, 1e-6)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("route", [*ROUTES[:3], {"n_components": 3}], ids=str)
def test_the_linear_kernel_at_a_given_alpha_is_ridge(route, form):
    model = kp.KernelRegressor(kernel="linear", alpha=3.0, **route).fit(form(X + 9), Y, WEIGHTS)
    peer = Ridge(3.0).fit(X + 9, Y, WEIGHTS)
    assert_close(model.coef_, peer.coef_, 1e-7)
    assert_close(model.intercept_, peer.intercept_, 1e-7)
    assert_close(model.predict(form(NEW)), peer.predict(NEW), 1e-7)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("threshold", [1, 1.5])
def test_a_linear_boundary_need_not_pass_through_the_origin(threshold, class_weight, loss, rng):
    points = rng.random((900, 2))
    y = points.sum(axis=1) > threshold
    model = kp.KernelClassifier(kernel="linear", loss=loss, class_weight=class_weight)
    model.fit(points[:300], y[:300])
    assert model.score(points[300:], y[300:]) > (
        0.97 if loss == "logistic" else 0.8 if threshold > 1 else 0.95
    )
    assert model.coef_.shape == (1, 2)


def test_logistic_iris_is_as_good_as_logistic_regression():
    points, y = load_iris(return_X_y=True)
    model = kp.KernelClassifier(kernel="linear", loss="logistic").fit(scale(points), y)
    assert model.score(scale(points), y) >= LogisticRegression().fit(scale(points), y).score(
        scale(points), y
    )


def test_only_a_fitted_linear_model_has_weights():
    assert not hasattr(kp.KernelRegressor(kernel="linear"), "coef_")
    assert not hasattr(kp.KernelClassifier(n_iter=3).fit(*classification_problem()), "coef_")
    with pytest.raises(ValueError, match=r"fit_intercept .*\"free\", not 'mean'"):
        kp.KernelRegressor(fit_intercept="mean").fit(X, Y)


@pytest.mark.parametrize("solver", ["dense", "krylov"])
def test_a_far_column_of_a_sparse_matrix_costs_no_accuracy(solver):
    points = np.column_stack([X[:, 0] + 1e6, np.maximum(X[:, 1:], 0)])
    model = kp.KernelRegressor(kernel="linear", alpha=1e-3, solver=solver)
    model.fit(sparse.csr_array(points), Y, WEIGHTS)
    assert_close(model.predict(points), Ridge(1e-3).fit(points, Y, WEIGHTS).predict(points), 1e-7)


@pytest.mark.parametrize("offset", [10, 1000])
def test_a_users_own_linear_kernel_is_recognised_far_from_the_origin(offset):
    K = (X + offset) @ (X + offset).T
    model = kp.KernelRegressor(kernel="precomputed", alpha=1).fit(K, Y)
    assert_close(model.predict(K), Ridge().fit(X, Y).predict(X), 1e-6)


@pytest.mark.parametrize("gamma", [1e-4, 0.01, 0.3, 5])
@pytest.mark.parametrize("kernel", ["rbf", "matern52", "poly"])
@pytest.mark.parametrize("d", [1, 3])
def test_a_matrix_that_holds_the_constant_keeps_the_mean(d, kernel, gamma):
    K = kp.reference.gram(X[:, :d], kernel=kernel, gamma=gamma)
    assert_close(
        kp.KernelRegressor(kernel="precomputed", alpha=1).fit(K, Y).intercept_,
        Y.mean(axis=0),
        1e-12,
    )
