"""The dense solvers against NumPy and scikit-learn, and which solver a fit gets."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import KFold, LeaveOneOut, LeavePOut

import kernelpath as kp
from estimator_helpers import classification_problem
from helpers import METHODS, assert_close, regression_problem
from kernelpath import _system

X, Y = regression_problem(90, targets=2)
NEW = regression_problem(20, seed=1)[0]
WEIGHTS = np.random.default_rng(0).integers(0, 4, 90) * 0.7
each_intercept = pytest.mark.parametrize("intercept", [False, True, "free"])


@pytest.mark.parametrize("method", METHODS, ids=str)
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_given_iterate_is_the_references(method, kernel):
    model = method.regressor(n_iter=40, kernel=kernel, solver="dense", fit_intercept=False)
    model.fit(X, Y, WEIGHTS)
    K = kp.reference.gram(X, kernel=kernel, gamma=model.gamma_)
    assert_close(model.dual_coef_, method.reference(K, Y, 40, sample_weight=WEIGHTS), 1e-9)
    assert (model.solver_, model.n_products_) == ("dense", 1)


@each_intercept
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("method", ["auto", "heavy_ball"])
def test_a_search_has_the_errors_and_the_model_of_lanczos(method, kernel, intercept):
    options = {"method": method, "kernel": kernel, "fit_intercept": intercept}
    dense, krylov = (
        kp.KernelRegressor(solver=solver, **options).fit(X + 1, Y + 3, WEIGHTS)
        for solver in ("dense", "krylov")
    )
    assert (dense.solver_, krylov.solver_) == ("dense", "krylov")
    assert_close(dense.predict(NEW), krylov.predict(NEW), 1e-6)
    assert_close(dense.predict_interval(NEW), krylov.predict_interval(NEW), 1e-6)
    for name in ("fold_errors", "training_error"):
        assert_close(dense.path_[name][:12], krylov.path_[name][:12], 1e-7)


@pytest.mark.parametrize("rule", ["gcv", "discrepancy", "rademacher"])
def test_rules_without_folds_see_the_exact_degrees_of_freedom(rule):
    model = kp.KernelRegressor(n_iter=rule, method="ridge", solver="dense", gamma=0.3)
    path = model.fit(X, Y[:, 0]).path_
    values = np.linalg.eigvalsh(kp.reference.gram(X, gamma=0.3))[:, None]
    assert_close(path.degrees_of_freedom, (values / (values + path.alpha)).sum(axis=0), 1e-7)
    assert path.noise_std == pytest.approx(0.1, rel=0.4)


def test_cholesky_takes_an_alpha_for_each_target_and_a_validation_set():
    model = kp.KernelRegressor(alpha=[0.3, 0.01], gamma=0.5, solver="dense", fit_intercept=False)
    model.fit(X, Y, WEIGHTS, X_val=NEW, y_val=Y[:20])
    peer = KernelRidge(alpha=[0.3, 0.01], gamma=0.5, kernel="rbf").fit(X, Y, WEIGHTS)
    assert_close(model.dual_coef_, peer.dual_coef_, 1e-10)
    best = model.path_.best_index, [0, 1]
    errors = (peer.predict(NEW) - Y[:20]) ** 2, (peer.predict(X) - Y) ** 2
    assert_close(model.path_.validation_error[best], errors[0].mean(axis=0), 1e-10)
    assert_close(model.path_.training_error[best], np.average(errors[1], 0, WEIGHTS), 1e-10)


@pytest.mark.parametrize("alpha", [1e-12, 0])
@pytest.mark.parametrize("n", [100, 900])
def test_a_tiny_alpha_interpolates(n, alpha, rng):
    points, y = rng.random((n, 2)), rng.standard_normal(n)
    model = kp.KernelRegressor(gamma=2 * n, alpha=alpha).fit(points, y)
    assert_close(model.predict(points), y, 1e-5)
    assert model.alpha_ == alpha


def wide_kernel_problem():
    rng = np.random.default_rng(0)
    points = rng.standard_normal((500, 30))
    y = 20 * points @ rng.standard_normal(30) + 50 * rng.standard_normal(500)
    return points[:400], y[:400], points[400:], {"gamma": 5e-7, "alpha": 1e-10}


def test_a_very_wide_kernel_with_a_tiny_alpha_is_kernel_ridge():
    points, y, new, options = wide_kernel_problem()
    ours = kp.KernelRegressor(fit_intercept=False, **options).fit(points, y)
    assert_close(
        ours.predict(new), KernelRidge(kernel="rbf", **options).fit(points, y).predict(new), 1e-3
    )


@pytest.mark.parametrize("solver", ["krylov", "direct"])
def test_a_solver_that_rounding_keeps_from_its_tolerance_warns(solver):
    points, y, _, options = wide_kernel_problem()
    with pytest.warns(ConvergenceWarning, match="from reaching tol"):
        kp.KernelRegressor(solver=solver, fit_intercept=False, **options).fit(points, y)
    with pytest.warns(ConvergenceWarning, match="from reaching tol=1e-10"):
        kp.KernelRegressor(solver=solver, alpha=1, tol=1e-10).fit(X.astype(np.float32), Y)


def test_alpha_0_on_a_singular_matrix_is_capped_with_a_warning():
    with pytest.warns(ConvergenceWarning, match="cannot resolve"):
        model = kp.KernelRegressor(alpha=0, gamma=3.0).fit(np.tile(X[:30], (2, 1)), Y[:60])
    assert_close(model.predict(X[:30]), (Y[:30] + Y[30:60]) / 2, 0.02)


@each_intercept
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_closed_form_equals_leaving_out_each_row(kernel, intercept):
    options = {"kernel": kernel, "fit_intercept": intercept, "method": "ridge"}
    y = Y[:40] + 3 + 3 * (Y[40:80] - Y[50:])
    closed, refitted = (
        kp.KernelRegressor(cv=cv, solver="dense", **options).fit(X[:40] + 1, y, WEIGHTS[:40])
        for cv in (LeaveOneOut(), KFold(40))
    )
    assert_close(closed.path_.fold_errors[:40], refitted.path_.fold_errors[:40], 1e-8)
    assert_close(closed.predict(NEW), refitted.predict(NEW), 1e-8)


def test_leaving_one_out_of_many_rows_is_ridge_cv():
    points, y = regression_problem(2100, d=20)
    model = kp.KernelRegressor(kernel="linear", cv=LeaveOneOut()).fit(points + 2, y)
    peer = RidgeCV(model.path_.alpha, store_cv_results=True).fit(points + 2, y)
    assert (model.method_, model.solver_) == ("ridge", "dense")
    assert_close(model.path_.fold_errors, peer.cv_results_.T, 1e-8)
    assert_close(model.coef_, peer.coef_, 1e-8)


def test_the_classifier_leaves_one_out_too():
    points, labels = classification_problem(110)
    closed, refitted = (
        kp.KernelClassifier(cv=cv, method="ridge").fit(points, labels)
        for cv in (LeaveOneOut(), KFold(110))
    )
    assert_close(closed.decision_function(NEW), refitted.decision_function(NEW), 1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": LeaveOneOut(), "method": "gd"}, "over 1,000 folds.*for ridge"),
        ({"cv": LeavePOut(3)}, "over 1,000 folds"),
        ({"loss": "huber", "n_iter": 10**12}, "n_iter=1,000,000,000,000 .* lower n_iter"),
        ({"solver": "direct", "n_iter": 10**9}, 'limit is 100,000,000.*solver="auto"'),
    ],
)
def test_endless_work_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        kp.KernelRegressor(**options).fit(*regression_problem(2100))


@pytest.mark.parametrize("options", [{"solver": "dense"}, {"cv": LeaveOneOut()}])
def test_a_matrix_that_cannot_fit_is_refused_with_its_size(options, monkeypatch):
    monkeypatch.setattr(_system, "available_memory", lambda: 10**7)
    with pytest.raises(MemoryError, match=r"on 2,100 rows needs 0\.\d+ GB.*: use"):
        kp.KernelRegressor(**options).fit(*regression_problem(2100))


@pytest.mark.parametrize(
    ("n", "targets", "options", "solver"),
    [
        (60, None, {}, "dense"),
        (1500, None, {}, "krylov"),
        (600, 60, {}, "dense"),
        (60, None, {"storage": "free"}, "krylov"),
        (60, None, {"n_iter": 5}, "direct"),
        (60, None, {"loss": "huber"}, "newton"),
        (60, None, {"n_components": 9}, "sketch"),
    ],
)
def test_the_shapes_pick_the_solver(n, targets, options, solver):
    assert (
        kp.KernelRegressor(**options).fit(*regression_problem(n, targets=targets)).solver_ == solver
    )


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_coarse_to_fine_finds_what_the_whole_grid_has(kernel, monkeypatch, rng):
    points, y = regression_problem(150, d=8, targets=12)
    y += rng.standard_normal(y.shape) * np.logspace(-1, 0.5, 12)
    fine = kp.KernelRegressor(kernel=kernel, solver="dense").fit(points, y).path_
    monkeypatch.setattr("kernelpath._solvers.whole.FINE_WORK", 0)
    coarse = kp.KernelRegressor(kernel=kernel, solver="dense").fit(points, y).path_
    assert len(coarse.method) < 0.8 * len(fine.method)
    assert (coarse.validation_error.min(axis=0) < 1.003 * fine.validation_error.min(axis=0)).all()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("d", [5, 200])
def test_the_linear_kernel_is_ridge_with_few_or_many_features(d, form):
    points, y = regression_problem(60, d=d, targets=2)
    model = kp.KernelRegressor(kernel="linear", alpha=2.0, solver="dense").fit(form(points + 1), y)
    peer = Ridge(2.0).fit(points + 1, y)
    assert_close(model.coef_, peer.coef_, 1e-9)
    assert_close(model.dual_coef_, (y - peer.predict(points + 1)) / 2, 1e-9)


def test_a_feature_that_is_lost_in_anothers_rounding_warns():
    lost = pytest.warns(UserWarning, match="Standardise X")
    with lost, pytest.warns(ConvergenceWarning, match="cannot resolve"):
        kp.KernelRegressor(kernel="linear", alpha=1, solver="dense").fit(X * [1e9, 1, 1], Y)


def test_a_huge_iteration_is_capped_even_where_alpha_could_be_0():
    with pytest.warns(ConvergenceWarning, match="cannot resolve"):
        model = kp.KernelRegressor(method="nu", n_iter=10**15, gamma=9, solver="dense").fit(
            X[:9], Y[:9]
        )
    assert_close(model.predict(X[:9]), Y[:9], 1e-6)


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_the_units_of_x_do_not_change_a_linear_search(scale):
    plain, scaled = (
        kp.KernelRegressor(kernel="linear", solver="dense").fit(X * s, Y) for s in (1, scale)
    )
    assert_close(scaled.predict(X * scale), plain.predict(X), 1e-8)


def test_a_huge_alpha_gives_the_mean():
    assert_close(kp.KernelRegressor(alpha=1e300).fit(X, Y).predict(NEW)[0], Y.mean(axis=0), 1e-12)


@pytest.mark.parametrize("cv", [3, LeaveOneOut()], ids=["folds", "leave one out"])
def test_a_search_repeats_bit_for_bit_wherever_its_arrays_lie(cv):
    (X, y), padding, paths = regression_problem(110), [], set()
    for size in range(200, 6000, 500):
        padding.append(np.empty(size))
        model = kp.KernelRegressor(solver="dense", method="ridge", cv=cv).fit(X, y)
        paths.add(model.path_.fold_errors.tobytes())
    assert len(paths) == 1
