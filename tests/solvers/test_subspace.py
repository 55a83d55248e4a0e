"""solver="subspace" through the estimators, against the dense solver."""

import gc

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit

import kernelpath as kp
from estimator_helpers import attempts, classification_problem
from helpers import METHODS, assert_close, cauchy_kernel, limit_threads, regression_problem
from kernelpath import _system
from kernelpath._solvers import subspace_run
from kernelpath._solvers.lanczos import LanczosSolver
from kernelpath._solvers.landmark_costs import LandmarkCosts

ROWS, ALL = 400, regression_problem(500, d=5, targets=2)
(X, NEW), (Y, NEW_Y) = (np.split(part, [ROWS]) for part in ALL)
y, WEIGHTS = Y[:, 0], np.random.default_rng(0).integers(0, 4, ROWS) * 0.7


@pytest.fixture(autouse=True)
def _few_landmarks(monkeypatch):
    """As on many rows: the search is quick, and the landmarks leave much to correct."""
    monkeypatch.setattr("kernelpath._select.accuracy.SMALL_ROWS", 100)
    monkeypatch.setattr("kernelpath._solvers.landmark_costs.MOST_LANDMARKS", 64)
    monkeypatch.setattr("kernelpath._solvers.lanczos.CHEAP_PRODUCTS", 20)
    monkeypatch.setattr("kernelpath._solvers.subspace.CHEAP_PRODUCTS", 20)


def rms(values, weights=None):
    return np.sqrt(np.average(np.square(values), axis=0, weights=weights))


def check_search(X, y, weights=None, *, backend="cpu", fit=None, **options):
    """The choice is as good as the whole path's, and the kept model is the one that it names."""
    fit = fit or {}
    model = kp.KernelRegressor(solver="subspace", backend=backend, **options)
    model.fit(X, y, weights, **fit)
    assert model.solver_ == "subspace"
    whole = kp.KernelRegressor(solver="dense", **options).fit(X, y, weights, **fit)
    ours, lowest = (np.min(m.path_.validation_error, axis=0) for m in (model, whole))
    np.testing.assert_allclose(ours, lowest, rtol=0.01)
    assert model.step_ == pytest.approx(whole.step_, rel=2e-4)

    chosen = {"method": model.method_, "n_iter": model.n_iter_, "alpha": model.alpha_}
    exact = kp.KernelRegressor(solver="dense", **{**options, **chosen, "gamma": model.gamma_})
    difference = model.predict(X) - exact.fit(X, y, weights).predict(X)
    assert (rms(difference, weights) < 0.02 * np.sqrt(ours)).all()  # as docs/solvers.md promises
    return model


@pytest.mark.parametrize("method", ["auto", "ridge", "gd", "nu", "nesterov", "heavy_ball"])
def test_every_method_is_searched(method, backend):
    check_search(X, y, method=method, backend=backend)


@pytest.mark.parametrize("intercept", [False, True, "free"])
@pytest.mark.parametrize("kernel", ["rbf", "matern12", "poly"])
def test_kernels_weights_and_intercepts(kernel, intercept, backend):
    options = {"kernel": kernel, "gamma": 0.02, "fit_intercept": intercept}
    check_search(X, y + 2, WEIGHTS, backend=backend, **options)


def test_each_target_has_its_own_choice(backend):
    model = check_search(
        X, Y * [1, 1e6] + np.outer(np.cos(np.arange(ROWS)), [1, 0]), backend=backend
    )
    assert model.effective_time_[1] > 2 * model.effective_time_[0]


@pytest.mark.parametrize("cv", [TimeSeriesSplit(3), ShuffleSplit(6, random_state=0)], ids=type)
def test_folds_may_overlap_or_leave_rows_out(cv, backend):
    check_search(X, y, cv=cv, backend=backend)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_validation_set(dtype, backend):
    fit = {"X_val": NEW.astype(dtype), "y_val": NEW_Y[:, 0]}
    model = check_search(X.astype(dtype), y, fit=fit, backend=backend)
    seen = np.mean((model.predict(NEW) - NEW_Y[:, 0]) ** 2)
    assert model.path_.validation_error[model.path_.best_index] == pytest.approx(seen, rel=0.01)


@pytest.mark.parametrize("validation", [False, True])
@pytest.mark.parametrize("kind", ["sparse", "callable", "precomputed"])
def test_every_kind_of_kernel(kind, validation):
    rows, new, options = {
        "sparse": (sparse.csr_array(X), sparse.csr_array(NEW), {}),
        "callable": (X, NEW, {"kernel": cauchy_kernel}),
        "precomputed": (cauchy_kernel(X, X), cauchy_kernel(NEW, X), {"kernel": "precomputed"}),
    }[kind]
    check_search(rows, y, fit={"X_val": new, "y_val": NEW_Y[:, 0]} if validation else {}, **options)


@pytest.mark.parametrize("classes", [2, 4])
def test_classes(classes, backend):
    rows, labels = classification_problem(ROWS, classes)
    model = kp.KernelClassifier(solver="subspace", backend=backend).fit(rows, labels)
    whole = kp.KernelClassifier(solver="dense").fit(rows, labels)
    assert model.solver_ == "subspace"
    lowest = whole.path_.validation_error.min()
    assert model.path_.validation_error.min() == pytest.approx(lowest, rel=0.01)


@pytest.mark.parametrize("rule", ["gcv", "discrepancy", "rademacher"])
def test_the_rules_without_folds(rule, backend):
    options = {"n_iter": rule, "method": "ridge", "gamma": 0.1}
    model = kp.KernelRegressor(solver="subspace", backend=backend, **options).fit(X, y)
    whole = kp.KernelRegressor(solver="dense", **options).fit(X, y)
    assert model.solver_ == "subspace"
    assert 0.49 < model.alpha_ / whole.alpha_ < 2.01
    values = np.linalg.eigvalsh(kp.reference.gram(X, gamma=0.1))
    freedom = model.path_.degrees_of_freedom[model.path_.best_index]
    exact = np.sum(values / (values + model.alpha_))
    assert freedom == pytest.approx(exact, abs=3 * np.sqrt(exact / 8))


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-7), (np.float32, 1e-4)])
def test_a_given_alpha_is_kernel_ridge(dtype, tolerance, backend):
    options = {"alpha": [0.3, 0.02], "gamma": 0.2, "kernel": "rbf"}
    model = kp.KernelRegressor(solver="subspace", fit_intercept=False, backend=backend, **options)
    model.fit(X.astype(dtype), Y, WEIGHTS)
    assert model.solver_ == "subspace"
    peer = KernelRidge(**options).fit(X, Y, WEIGHTS)
    assert_close(model.predict(NEW.astype(dtype)), peer.predict(NEW), tolerance)
    assert (model.dual_coef_[WEIGHTS == 0] == 0).all()


def test_a_tiny_alpha_keeps_its_tolerance(monkeypatch):
    monkeypatch.undo()
    rows, targets = regression_problem(1200, d=4)
    ours, exact = (
        kp.KernelRegressor(solver=solver, alpha=1e-6, gamma=0.25).fit(rows, targets)
        for solver in ("subspace", "dense")
    )
    assert rms(ours.predict(rows) - exact.predict(rows)) < 1e-8 * targets.std()


@pytest.mark.parametrize("method", METHODS, ids=str)
def test_a_given_iterate_is_the_references(method, backend):
    options = {"solver": "subspace", "fit_intercept": False, "tol": 1e-5, "backend": backend}
    model = method.regressor(n_iter=60, **options).fit(X, y)
    assert model.solver_ == "subspace"
    K = kp.reference.gram(X, gamma=model.gamma_)
    assert rms(model.predict(X) - K @ method.reference(K, y, 60)) < 1e-5 * rms(y)


@pytest.mark.parametrize("kernel", ["rbf", "matern52", "matern12"])
@pytest.mark.parametrize("seed", range(3))
def test_a_model_that_interpolates_has_its_true_validation_error(kernel, seed, monkeypatch):
    monkeypatch.setattr("kernelpath._solvers.landmark_costs.MOST_LANDMARKS", 128)
    X = np.random.default_rng(seed).uniform(-1.7, 1.7, (600, 6))
    y, folds = np.sin(2 * X[:, 5]) + X[:, 0] * X[:, 1] / 2, KFold(3)
    options = {"kernel": kernel, "gamma": 0.25}
    model = kp.KernelRegressor(solver="subspace", method="ridge", cv=folds, **options).fit(X, y)
    assert model.solver_ == "subspace"
    K, squares = kp.reference.gram(X, **options) + model.alpha_ * np.eye(len(y)), []
    for rows, held in folds.split(X):
        mean = y[rows].mean()
        coefficients = np.linalg.solve(K[np.ix_(rows, rows)], y[rows] - mean)
        squares.append(np.square(K[np.ix_(held, rows)] @ coefficients + mean - y[held]))
    reported = model.path_.validation_error[model.path_.best_index]
    assert reported == pytest.approx(np.mean(squares), rel=0.005)


@pytest.mark.parametrize("seed", range(4))
def test_every_row_of_a_path_that_ends_in_interpolation_has_its_true_error(seed, monkeypatch):
    """The last rows' predictions must be combined to more digits than there are."""
    monkeypatch.setattr("kernelpath._solvers.landmark_costs.MOST_LANDMARKS", 150)
    monkeypatch.setattr("kernelpath._solvers.subspace.CHEAP_PRODUCTS", 150)
    rows = regression_problem(150, d=2, seed=seed)
    ours, whole = (
        kp.KernelRegressor(kernel="matern52", solver=solver).fit(*rows).path_
        for solver in ("subspace", "dense")
    )
    for method in ("ridge", "gd", "nu", "nesterov"):
        found, true = (own.validation_error[own.method == method][:25] for own in (ours, whole))
        np.testing.assert_allclose(found[: len(true)], true[: len(found)], rtol=5e-3)


def test_a_curve_that_levels_off_is_not_followed_to_its_end():
    """Each correction makes a later row the lowest, by a hair."""
    X = np.random.default_rng(0).standard_normal((ROWS, 60))
    model = check_search(X, np.sin(X[:, :3].sum(axis=1) / 3), method="ridge")
    assert attempts(model) == ["subspace float32"]


def test_the_reported_errors_bound_the_true_ones():
    fit = {"X_val": X, "y_val": y + 0.3 * np.cos(np.arange(ROWS))}
    options = {"method": "ridge", "gamma": 0.2}
    model = kp.KernelRegressor(solver="subspace", **options).fit(X, y, **fit)
    path = model.path_
    assert (path.solver_error > 0).all()
    for alpha, error, bound in zip(
        path.alpha, path.validation_error, path.solver_error, strict=True
    ):
        exact = kp.KernelRegressor(alpha=alpha, gamma=0.2, solver="dense").fit(X, y).predict(X)
        assert abs(np.sqrt(error) - rms(exact - fit["y_val"])) <= bound + 1e-6


def test_more_landmarks_are_taken_where_they_save_products(monkeypatch, backend):
    few = check_search(X, y, backend=backend)
    monkeypatch.setattr("kernelpath._solvers.landmark_costs.MOST_LANDMARKS", 300)
    monkeypatch.setattr("kernelpath._solvers.landmark_costs.FIRST_LANDMARKS_COST", 0)
    monkeypatch.setattr("kernelpath._solvers.landmark_costs.STEP_SECONDS", 1)
    assert check_search(X, y, backend=backend).n_products_ < few.n_products_ / 2


def test_a_quick_search_computes_in_float32_and_predicts_in_float64(backend):
    model = check_search(X + 1.7e9, y, gamma=0.2, backend=backend)
    assert attempts(model) == ["subspace float32"]
    assert model.X_fit_.dtype == model.predict(NEW).dtype == np.float64


@pytest.mark.parametrize("cause", ["far clusters", "tolerance", "polynomial"])
def test_float32_is_not_tried_where_it_would_lose_digits(cause):
    rows = X + (cause == "far clusters") * 1e7 * np.sign(X[:, :1])
    options = {"tolerance": {"tol": 1e-3}, "polynomial": {"kernel": "poly"}}.get(cause, {})
    model = check_search(rows, y, gamma=0.1, **options)
    assert attempts(model) == ["subspace float64"]


def test_a_path_past_float32_goes_on_in_float64(monkeypatch):
    monkeypatch.setattr("kernelpath._solvers.landmark_costs.MOST_LANDMARKS", 300)
    model = check_search(X[:, :2], np.sin(X[:, 0]) + 1e-3 * np.cos(np.arange(ROWS)), gamma=0.05)
    assert attempts(model) == ["subspace float32", "subspace float64"]
    assert model.effective_time_ / model.step_ > 3e7  # where float32's path ends


def test_landmarks_that_see_past_float32_are_kept_where_lanczos_looked_cheaper(monkeypatch):
    monkeypatch.setattr(LanczosSolver, "cost", lambda *_: 2.0)
    monkeypatch.setattr(LandmarkCosts, "total", lambda costs: 1.0 if costs.single else 3.0)
    model = kp.KernelRegressor(gamma=0.05, storage="free").fit(X[:, :1], np.sin(X[:, 0]) + 1e-3 * y)
    assert attempts(model) == ["subspace float32", "subspace float64"]
    assert model.attempts_[0].products == 0


def test_a_model_that_float64_does_not_confirm_is_fitted_again(monkeypatch):
    monkeypatch.setattr("kernelpath._solvers.precision.SINGLE_WIDTHS", np.inf)
    model = check_search(X + 3e6 * np.sign(X[:, :1]), y, gamma=0.1)
    assert attempts(model) == ["subspace float32", "subspace float64"]


@pytest.mark.parametrize("cause", ["narrow", "zero", "tolerance", "rounded", "memory"])
def test_lanczos_takes_over_where_landmarks_cannot_serve(cause, monkeypatch):
    rounded = kp.reference.gram(X, gamma=0.02).round(2)
    rows, options, reason = {
        "narrow": (X, {"gamma": 1e3}, "narrow kernel"),
        "zero": (0 * X, {"kernel": "poly", "coef0": 0, "gamma": 1}, "matrix of zeros"),
        "tolerance": (X, {"tol": 1e-9}, None),
        "rounded": (rounded, {"kernel": "precomputed"}, "coarsely rounded"),
        "memory": (X, {}, "free memory"),
    }[cause]
    if cause == "memory":
        monkeypatch.setattr(
            "kernelpath._solvers.subspace_run.PRODUCT_VECTORS", _system.available_memory()
        )
    model, krylov = (
        kp.KernelRegressor(solver=solver, **options).fit(rows, y)
        for solver in ("subspace", "krylov")
    )
    assert model.solver_ == "krylov"
    np.testing.assert_array_equal(model.dual_coef_, krylov.dual_coef_)
    assert reason in model.attempts_[0].reason if reason else len(model.attempts_) == 1


@pytest.mark.parametrize("most", [2, 3, 6])
def test_max_products_ends_it_with_a_warning(most):
    with pytest.warns(ConvergenceWarning, match="max_products"):
        model = kp.KernelRegressor(solver="subspace", max_products=most).fit(X, y)
    assert model.n_products_ <= most
    assert np.isfinite(model.predict(NEW)).all()


def test_a_constant_target_is_its_intercept(backend):
    model = kp.KernelRegressor(solver="subspace", backend=backend).fit(X, np.full(ROWS, 3.0))
    assert (model.predict(NEW) == 3).all()


def test_the_factor_is_freed_when_the_fit_ends():
    gc.collect()
    gc.disable()
    try:
        kp.KernelRegressor(solver="subspace").fit(X, y)
        assert not any(type(own) is subspace_run.SubspaceRun for own in gc.get_objects())
    finally:
        gc.enable()


def test_a_seed_gives_one_model():
    with limit_threads(2):
        first, second = (kp.KernelRegressor(solver="subspace").fit(X, y) for _ in range(2))
    np.testing.assert_array_equal(first.dual_coef_, second.dual_coef_)


def test_auto_takes_it_for_a_quick_search_on_many_rows(monkeypatch, backend):
    monkeypatch.undo()
    rows, targets = regression_problem(5000, d=6)
    model = kp.KernelRegressor(backend=backend).fit(rows, targets)
    krylov = kp.KernelRegressor(backend=backend, solver="krylov").fit(rows, targets)
    assert model.solver_ == "subspace"
    assert model.n_products_ < krylov.n_products_ / 3
    lowest = krylov.path_.validation_error.min()
    assert model.path_.validation_error.min() == pytest.approx(lowest, rel=0.01)
