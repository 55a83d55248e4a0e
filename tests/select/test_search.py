"""Choosing the model on held-out rows."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_val_score

import kernelpath as kp
from helpers import METHODS, assert_close
from kernelpath import _system

ALL_METHODS = ["gd", "heavy_ball", "nu", "nesterov", "ridge"]


def problem(n=200, d=3, noise=0.3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n + 300, d))
    f = np.sin(2 * X[:, 0]) + 0.5 * X[:, -1] ** 2
    return X[:n], f[:n] + noise * rng.standard_normal(n), X[n:], f[n:]


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def choices(model):
    return {"method": model.method_, "n_iter": model.n_iter_, "alpha": model.alpha_}


def at_row(path, row):
    if path.method[row] == "ridge":
        return {"alpha": path.alpha[row]}
    return {"method": path.method[row], "n_iter": int(path.iteration[row])}


@pytest.mark.parametrize("method", ["gd", "ridge"])
def test_an_exact_search_shows_only_exact_rows_and_the_turn(method):
    X, y, *_ = problem(1200, d=6, noise=0.1)
    path = kp.KernelRegressor(method=method).fit(X, y).path_
    assert path.stop_reason == "minimum"
    assert path.best_index == path.validation_error.argmin() <= len(path.method) - 3
    assert path.solver_error.max() < 2e-8 * y.std()


@pytest.mark.parametrize("solver", ["krylov", "direct"])
@pytest.mark.parametrize("method", ALL_METHODS)
def test_fold_errors_equal_those_of_separate_fits(method, solver):
    X, y, *_ = problem(120)
    y, weights = y + 5, np.random.default_rng(1).uniform(0.5, 2, len(y))
    splits = list(KFold(3).split(X))
    model = kp.KernelRegressor(method=method, gamma=0.7, cv=splits, solver=solver)
    path = model.fit(X, y, weights).path_
    for row in (0, path.best_index, len(path.method) - 1):
        for fold, (train, test) in enumerate(splits):
            alone = kp.KernelRegressor(gamma=0.7, **at_row(path, row))
            residual = alone.fit(X[train], y[train], weights[train]).predict(X[test]) - y[test]
            expected = np.average(residual**2, weights=weights[test])
            assert path.fold_errors[row, fold] == pytest.approx(expected, rel=1e-6)
    assert path.validation_error[path.best_index] == pytest.approx(path.validation_error.min())


@pytest.mark.parametrize("method", ["auto", *ALL_METHODS])
def test_refit_with_the_choices_gives_the_same_model(method):
    X, y, X_new, _ = problem()
    model = kp.KernelRegressor(method=method).fit(X, y)
    refit = kp.KernelRegressor(**choices(model)).fit(X, y)
    assert_close(refit.predict(X_new), model.predict(X_new), 1e-7)
    assert refit.effective_time_ == pytest.approx(model.effective_time_)


@pytest.mark.parametrize("method", ["gd", "nu", "nesterov", "ridge"])
def test_both_solvers_choose_the_same_model(method):
    X, y, X_new, _ = problem()
    direct, krylov = (
        kp.KernelRegressor(method=method, solver=solver, max_products=10**5).fit(X, y)
        for solver in ("direct", "krylov")
    )
    assert direct.n_iter_ == krylov.n_iter_
    assert_close(direct.predict(X_new), krylov.predict(X_new), 1e-6)


@pytest.mark.parametrize("alpha", [1e-4, 0.03, 10])
@pytest.mark.parametrize("solver", ["auto", "direct"])
def test_alpha_alone_is_kernel_ridge(alpha, solver, backend):
    X, y, X_new, _ = problem()
    weights = np.random.default_rng(1).uniform(0.1, 3, len(y))
    options = {"alpha": alpha, "kernel": "rbf", "gamma": 0.4}
    ours = kp.KernelRegressor(fit_intercept=False, solver=solver, backend=backend, **options).fit(
        X, y, weights
    )
    theirs = KernelRidge(**options).fit(X, y, weights)
    assert_close(ours.predict(X_new), theirs.predict(X_new), 1e-5)
    assert_close(ours.dual_coef_, theirs.dual_coef_, 1e-5)
    assert (ours.method_, ours.n_iter_, ours.alpha_) == ("ridge", None, alpha)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_large_search_is_as_good_as_an_exact_one(dtype, backend):
    X, y, X_new, _ = problem(2600, d=5, noise=0.2)
    quick = kp.KernelRegressor(backend=backend).fit(X.astype(dtype), y)
    exact = kp.KernelRegressor(tol=1e-7, backend=backend).fit(X, y)
    assert quick.n_products_ < exact.n_products_
    best = [m.path_.validation_error[m.path_.best_index] for m in (quick, exact)]
    assert best[0] == pytest.approx(best[1], rel=0.01)
    refit = kp.KernelRegressor(backend=backend, **choices(quick)).fit(X, y)
    assert rmse(quick, X_new, refit.predict(X_new)) < 0.01 * np.sqrt(best[0])


def test_solver_error_covers_the_true_error():
    X, y, X_val, y_val = problem(600, d=5)
    loose = kp.KernelRegressor(method="ridge", tol=0.03).fit(X, y, X_val=X_val, y_val=y_val)
    error = rmse(loose, X, kp.KernelRegressor(alpha=loose.alpha_).fit(X, y).predict(X))
    assert 1e-9 < error <= loose.path_.solver_error[loose.path_.best_index] <= 0.03 * y.std()


@pytest.mark.parametrize("solver", ["krylov", "direct"])
@pytest.mark.parametrize("options", [{}, {"alpha": 1e-4}, {"n_iter": 5000}, {"gamma": "cv"}])
@pytest.mark.parametrize("limit", [2, 15])
def test_max_products_bounds_the_run_and_warns(limit, options, solver):
    X, y, X_new, _ = problem(noise=0.02)
    model = kp.KernelRegressor(max_products=limit, solver=solver, **options)
    with pytest.warns(ConvergenceWarning, match="max_products"):
        model.fit(X, y)
    assert model.n_products_ <= limit
    assert np.isfinite(model.predict(X_new)).all()


@pytest.mark.parametrize("options", [{"method": "nu"}, {"alpha": 0.01}, {"n_iter": 300}])
def test_the_recursion_takes_over_when_the_basis_does_not_fit(options, monkeypatch):
    X, y, X_new, _ = problem()
    roomy = kp.KernelRegressor(**options).fit(X, y)
    monkeypatch.setattr(_system, "available_memory", lambda: 40_000)
    cramped = kp.KernelRegressor(**options).fit(X, y)
    assert cramped.n_products_ > roomy.n_products_
    assert_close(cramped.predict(X_new), roomy.predict(X_new), 1e-6)


def test_rows_sorted_by_y_are_shuffled_into_folds():
    X, y, X_new, f = problem()
    order = np.argsort(y)
    ordered, plain = kp.KernelRegressor().fit(X[order], y[order]), kp.KernelRegressor().fit(X, y)
    assert rmse(ordered, X_new, f) < 1.15 * rmse(plain, X_new, f)


@pytest.mark.parametrize("cv", [4, GroupKFold(3)])
def test_groups_keep_repeated_rows_from_leaking(cv):
    X, y, *_ = problem(60, noise=1)
    X, y, groups = np.repeat(X, 4, axis=0), np.repeat(y, 4), np.repeat(np.arange(60), 4)
    parted = list(KFold(shuffle=True, random_state=0).split(X))
    leaking = kp.KernelRegressor(gamma=2, cv=parted).fit(X, y)
    grouped = kp.KernelRegressor(gamma=2, cv=cv).fit(X, y, groups=groups)
    assert grouped.path_.validation_error.min() > 10 * leaking.path_.validation_error.min()


def test_a_time_series_splitter_gives_scikit_learns_scores():
    X, y, *_ = problem()
    model = kp.KernelRegressor(gamma=0.3, cv=TimeSeriesSplit(3)).fit(X, y)
    fixed = kp.KernelRegressor(gamma=0.3, **choices(model))
    scores = cross_val_score(fixed, X, y, cv=TimeSeriesSplit(3), scoring="neg_mean_squared_error")
    assert_close(model.path_.fold_errors[model.path_.best_index], -scores, 1e-6)


@pytest.mark.parametrize("solver", ["krylov", "direct"])
@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
def test_a_validation_set_replaces_the_folds(solver, scoring, backend):
    X, y, X_val, y_val = problem()
    model = kp.KernelRegressor(solver=solver, scoring=scoring, backend=backend).fit(
        X, y, X_val=X_val, y_val=y_val
    )
    error = mean_absolute_error if scoring else lambda a, b: np.mean((a - b) ** 2)
    staged = [error(y_val, stage) for stage in model.staged_predict(X_val)]
    assert_close(model.path_.validation_error, np.array(staged), 1e-6)
    assert error(y_val, model.predict(X_val)) == pytest.approx(min(staged), rel=1e-6)


@pytest.mark.parametrize("factor", [1e-6, 1e6, 1e-200])
def test_the_scale_of_y_does_not_change_the_choice(factor, backend):
    X, y, X_new, _ = problem()
    plain, scaled = (
        kp.KernelRegressor(backend=backend).fit(X, y),
        kp.KernelRegressor(backend=backend).fit(X, factor * y),
    )
    assert choices(scaled) == choices(plain)
    assert_close(scaled.predict(X_new) / factor, plain.predict(X_new), 1e-7)


@pytest.mark.parametrize("solver", ["krylov", "direct"])
def test_a_wavy_curve_does_not_stop_the_search(solver):
    X, y, *_ = problem(noise=0.05)
    model = kp.KernelRegressor(
        method="heavy_ball", momentum=0.95, solver=solver, max_products=10**5
    )
    path = model.fit(X, y).path_
    errors = path.validation_error
    first_bump = np.flatnonzero(np.diff(errors) > 0)[0]
    assert errors[path.best_index] < 0.5 * errors[first_bump]


def test_a_plateau_does_not_stop_the_search():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (300, 1))
    y = X[:, 0] + 0.5 * np.sin(14 * X[:, 0]) + 0.1 * rng.standard_normal(300)
    assert rmse(kp.KernelRegressor().fit(X, y), X, y) < 0.12


@pytest.mark.parametrize(("dtype", "bound"), [(np.float64, 1e-4), (np.float32, 3e-3)])
@pytest.mark.parametrize("method", ["auto", "gd", "nu"])
def test_noise_free_targets_give_a_good_fit_and_no_warning(method, dtype, bound):
    X = np.random.default_rng(0).uniform(-1, 1, (600, 2)).astype(dtype)
    y = np.sin(3 * X[:, 0]) * X[:, 1]
    model = kp.KernelRegressor(method=method).fit(X[:400], y[:400])
    assert rmse(model, X[400:], y[400:]) < bound


def test_a_model_past_the_precision_is_capped_with_a_warning():
    X, y, X_new, f = problem(noise=0)
    with pytest.warns(ConvergenceWarning, match="float64"):
        model = kp.KernelRegressor(n_iter=10**12).fit(X.astype(np.float32), y)
    assert model.path_.stop_reason == "precision"
    assert model.n_iter_ < 10**8
    assert rmse(model, X_new, f) < 0.3


def test_predictions_shift_with_y():
    X, y, X_new, _ = problem()
    plain, shifted = kp.KernelRegressor().fit(X, y), kp.KernelRegressor().fit(X, y + 1e6)
    assert_close(shifted.predict(X_new) - 1e6, plain.predict(X_new), 1e-6)


@pytest.mark.parametrize("n_iter", ["cv", "gcv", "discrepancy", "rademacher", 100])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_constant_inputs_give_the_mean(kernel, n_iter, backend):
    X, y, X_new, _ = problem(50)
    model = kp.KernelRegressor(kernel=kernel, n_iter=n_iter, backend=backend)
    assert (model.fit(X, np.full(50, 0.1)).predict(X_new) == 0.1).all()
    for level in (0.0, 3.0):
        constant = np.full_like(X, level)
        assert model.fit(constant, y).predict(constant) == pytest.approx(y.mean(), abs=1e-6)


def test_a_constant_column_changes_nothing_at_a_given_gamma():
    X, y, *_ = problem()
    wider = np.column_stack([X, np.full(len(X), 7.0)])
    models = [kp.KernelRegressor(gamma=0.3).fit(points, y) for points in (X, wider)]
    assert_close(models[1].predict(wider), models[0].predict(X), 1e-7)


@pytest.mark.parametrize("n", [2, 3, 4])
def test_fewer_rows_than_folds_are_left_out_one_at_a_time(n):
    X, y, X_new, _ = problem(n)
    K, K_new = (kp.reference.gram(rows, X, gamma=1 / (3 * X.var())) for rows in (X, X_new))
    model = kp.KernelRegressor(gamma="scale").fit(X, y)

    def ridge(rows, alpha):
        return np.linalg.solve(
            K[rows][:, rows] + alpha * np.eye(rows.sum()), y[rows] - y[rows].mean()
        )

    if model.method_ == "ridge":
        c = ridge(np.ones(n, bool), model.alpha_)
    else:
        (method,) = (method for method in METHODS if method.name == model.method_)
        c = method.closed_form(K, y - y.mean(), model.n_iter_, model.step_)
    assert_close(model.predict(X_new), y.mean() + K_new @ c, 1e-9)

    path, kept = model.path_, ~np.eye(n, dtype=bool)
    rows = np.flatnonzero(path.method == "ridge")
    left_out = [
        [y[rest].mean() + K[i, rest] @ ridge(rest, alpha) for i, rest in enumerate(kept)]
        for alpha in path.alpha[rows]
    ]
    assert_close(np.sort(path.fold_errors[rows]), np.sort((left_out - y) ** 2), 1e-9)


def test_one_row_needs_a_given_model():
    with pytest.raises(ValueError, match=r"n_samples=1.*n_iter or alpha"):
        kp.KernelRegressor().fit([[1.0]], [2.0])
    assert kp.KernelRegressor(n_iter=5).fit([[1.0]], [2.0]).predict([[0.0]]) == 2


@pytest.mark.parametrize("options", [{"n_iter": 20}, {"n_iter": 3000}, {"alpha": 0.1}, {}])
def test_weights_drop_and_repeat_rows(options):
    X, y, X_new, _ = problem(90)
    counts = np.random.default_rng(1).integers(0, 3, len(y))
    source = np.repeat(np.arange(len(y)), counts)

    def fit(rows, weights):
        splits = [(np.flatnonzero(rows % 3 != f), np.flatnonzero(rows % 3 == f)) for f in range(3)]
        return kp.KernelRegressor(**(options or {"cv": splits})).fit(X[rows], y[rows], weights)

    weighted, repeated = fit(np.arange(len(y)), counts), fit(source, None)
    assert weighted.gamma_ == pytest.approx(repeated.gamma_)
    assert_close(weighted.predict(X_new), repeated.predict(X_new), 1e-7)
    if "alpha" not in options:
        scaled = fit(np.arange(len(y)), 1000 * counts)
        assert_close(scaled.predict(X_new), weighted.predict(X_new), 1e-7)


def test_a_column_of_targets_keeps_its_shape():
    X, y, X_new, _ = problem()
    column, flat = kp.KernelRegressor().fit(X, y[:, None]), kp.KernelRegressor().fit(X, y)
    assert column.method_.shape == column.effective_time_.shape == (1,)
    assert column.dual_coef_.shape == (len(y), 1)
    assert_close(column.predict(X_new), flat.predict(X_new)[:, None], 1e-9)


def test_many_targets_of_any_scale_are_each_fitted_as_if_alone(backend):
    X, y, X_new, _ = problem(20)
    rng = np.random.default_rng(1)
    Y = (y[:, None] + rng.standard_normal((20, 50)) * rng.uniform(0, 1, 50)) * np.logspace(
        -8, 8, 50
    )
    model = kp.KernelRegressor(backend=backend).fit(X, Y)
    together = model.predict(X_new)
    refit = kp.KernelRegressor(backend=backend, **choices(model)).fit(X, Y).predict(X_new)
    assert len(set(model.method_)) > 1
    for j in range(0, 50, 7):
        assert_close(
            together[:, j], kp.KernelRegressor(backend=backend).fit(X, Y[:, j]).predict(X_new), 1e-6
        )
        assert_close(refit[:, j], together[:, j], 1e-6)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_a_precomputed_kernel_scores_as_the_named_one(kernel):
    X, y, *_ = problem(120)
    K = kp.reference.gram(X, kernel=kernel, gamma=0.3)
    named = cross_val_score(kp.KernelRegressor(kernel=kernel, gamma=0.3), X, y, cv=3)
    assert_close(cross_val_score(kp.KernelRegressor(kernel="precomputed"), K, y, cv=3), named, 1e-6)


def test_a_precomputed_kernel_takes_a_validation_set_and_has_stages():
    X, y, X_val, y_val = problem(120)
    K, K_val = kp.reference.gram(X, gamma=0.3), kp.reference.gram(X_val, X, gamma=0.3)
    model = kp.KernelRegressor(kernel="precomputed").fit(K, y, X_val=K_val, y_val=y_val)
    named = kp.KernelRegressor(gamma=0.3).fit(X, y, X_val=X_val, y_val=y_val)
    assert_close(model.predict(K_val), named.predict(X_val), 1e-7)
    assert_close(next(model.staged_predict(K_val)), next(named.staged_predict(X_val)), 1e-7)


@pytest.mark.parametrize("n_iter", ["cv", "gcv", 200])
def test_gamma_search_finds_a_narrow_kernel(n_iter, backend):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (500, 1))
    y = np.sin(40 * X[:, 0]) + 0.1 * rng.standard_normal(500)
    model = kp.KernelRegressor(gamma="cv", n_iter=n_iter, backend=backend).fit(X[:300], y[:300])
    assert model.gamma_ > 10 / X.var()
    assert rmse(model, X[300:], y[300:]) < 0.15


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "adam"}, "method.*'nesterov'"),
        ({"n_iter": "aic"}, "n_iter.*'gcv'"),
        ({"n_iter": 2.5}, "n_iter"),
        ({"n_iter": 5, "alpha": 1}, "n_iter"),
        ({"method": "gd", "alpha": 1}, "alpha"),
        ({"alpha": [1, 2]}, "alpha"),
        ({"cv": 1}, "cv"),
        ({"cv": [([0, 1], [999])]}, "cv"),
        ({"scoring": "best"}, "scoring"),
        ({"tol": 0}, "tol"),
        ({"max_products": 0}, "max_products"),
        ({"gamma": "cv", "kernel": "linear"}, "gamma"),
        ({"gamma": "cv", "n_iter": "discrepancy"}, "gamma"),
        ({"step": 100.0, "method": "gd"}, "step=100"),
    ],
)
def test_bad_arguments_are_named(options, message):
    X, y, *_ = problem(30)
    with pytest.raises(ValueError, match=message):
        kp.KernelRegressor(**options).fit(X, y)


@pytest.mark.parametrize(
    ("name", "n", "kernel_ridge"),
    [("pumadyn8nh", 6144, 0.5666), ("kin8nm", 6144, 0.2705), ("california", 12288, 0.4545)],
)
def test_the_default_fit_matches_tuned_kernel_ridge(load_data, name, n, kernel_ridge):
    X, y, X_test, y_test = load_data(name, n)
    model = kp.KernelRegressor(gamma=1 / X.shape[1]).fit(X.astype(np.float32), y)
    assert rmse(model, X_test, y_test) == pytest.approx(kernel_ridge, rel=0.01)


def test_a_rank_one_kernel_is_not_taken_for_indefinite():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X, Y = rng.standard_normal((30, 1)), rng.standard_normal((30, 3))
        model = kp.KernelRegressor(kernel="linear", n_iter="gcv").fit(X, X + Y)
        assert rmse(model, X, X) < 0.8


def test_a_spline_in_float32_is_accurate_many_periods_out(backend):
    X = (100 * np.random.default_rng(0).standard_normal((150, 1))).astype(np.float32)
    assert_close(
        kp.Gram(X, kernel="spline", backend=backend).toarray(),
        kp.reference.gram(X, kernel="spline"),
        2e-6,
    )
