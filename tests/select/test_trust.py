"""Searches that must not end at a bad model without a word."""

import importlib
import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import KFold, LeaveOneOut

import kernelpath as kp
from conftest import REPOSITORY
from estimator_helpers import classification_problem
from helpers import assert_close, regression_problem


@pytest.fixture
def oracle(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "bench")
    return [importlib.import_module(f"oracle_suite.{name}") for name in ("problems", "paths")]


@pytest.mark.parametrize("solver", ["auto", "krylov"])
@pytest.mark.parametrize("seed", range(1000, 1012))
def test_an_awkward_problem_ends_near_the_best_of_its_whole_path(oracle, seed, solver):
    problems, paths = oracle
    excess, warning, _ = paths.judge(problems.draw(seed, (40, 150, 400)), solver=solver)
    assert excess < 0.02, warning


@pytest.mark.parametrize(
    "seed",
    [2115, 2184, 3179, 40130, 50044],
    ids=["slow gain", "bent by the solver", "bump", "little learned", "heavy classes"],
)
def test_a_false_minimum_is_passed(oracle, seed):
    problems, paths = oracle
    assert paths.judge(problems.draw(seed)).excess < 0.02


@pytest.mark.parametrize(
    ("solver", "dtype"), [("krylov", float), ("subspace", float), ("krylov", np.float32)]
)
def test_a_search_passes_the_false_minimum_of_clusters(solver, dtype, monkeypatch):
    """The kernel first tells the clusters apart, and only decades later sees inside them."""
    monkeypatch.setattr("kernelpath._select.accuracy.SMALL_ROWS", 500)
    rng = np.random.default_rng(6)
    Z, which = rng.standard_normal((1000, 5)), rng.integers(6, size=1000)
    X = Z + 20 * rng.standard_normal((6, 5))[which]
    y = Z[:, :3].prod(axis=1) + rng.standard_normal(6)[which] + 0.5 * rng.standard_normal(1000)
    options = {"gamma": "scale", "method": "ridge", "cv": 3}
    found = kp.KernelRegressor(solver=solver, **options).fit(X.astype(dtype), y)
    whole = kp.KernelRegressor(solver="dense", **options).fit(X, y)
    assert found.path_.validation_error.min() < 1.02 * whole.path_.validation_error.min()


@pytest.mark.parametrize("case", ["scales", "weights 5", "weights 2", "no noise"])
def test_a_quick_search_ends_near_the_best_of_its_whole_path(oracle, case, rng, monkeypatch):
    monkeypatch.setattr("kernelpath._select.accuracy.SMALL_ROWS", 500)
    (problems, paths), Z = oracle, rng.standard_normal((800, 3))
    X, y, weights = Z, np.sin(Z[:, 0]) * Z[:, 1], np.ones(800)
    if case == "scales":
        X, y = Z * [1e4, 1, 1], Z[:, 0] + Z[:, 1]
    if case != "no noise":
        y = y + 0.1 * rng.standard_normal(800)
    if case.startswith("weights"):
        weights = np.exp(int(case[-1]) * rng.standard_normal(800))
    problem = problems.Problem(X, y, weights, list(KFold().split(X)), False, {"gamma": "scale"}, [])
    # Without noise the best row is the last, where rounding moves either side by a few percent.
    assert paths.judge(problem, solver="krylov").excess < (0.1 if case == "no noise" else 0.02)


@pytest.mark.parametrize("n", [2000, 2001])
def test_a_small_error_beside_a_steep_trend_is_still_improved(n, rng):
    X = rng.uniform(-1, 1, (n + 500, 2))
    y = 1000 * X[:, 0] + np.sin(5 * X[:, 1]) + 0.01 * rng.standard_normal(n + 500)
    assert np.mean((kp.KernelRegressor().fit(X[:n], y[:n]).predict(X[n:]) - y[n:]) ** 2) < 2e-4


def test_a_long_search_for_a_tiny_error_ends_with_a_warning(rng, monkeypatch):
    monkeypatch.setattr("kernelpath._solvers.lanczos.MANY_PRODUCTS", 30)
    X = rng.uniform(-1, 1, (2100, 4))
    with pytest.warns(ConvergenceWarning, match="still falling. Set tol"):
        model = kp.KernelRegressor().fit(X, np.sin(X.sum(axis=1)))
    assert model.score(X, np.sin(X.sum(axis=1))) > 0.999999


def copied(rows, times, d=5):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows + 1000, d))
    y = np.sin(X[:, 0]) + X[:, -1] + 0.5 * rng.standard_normal(rows + 1000)
    return (
        X[:rows],
        y[:rows],
        X[rows:],
        y[rows:],
        rng.permutation(np.repeat(np.arange(rows), times)),
    )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, lambda X: X.round(1)])
@pytest.mark.parametrize("d", [1, 5])
@pytest.mark.parametrize("options", [{}, {"n_components": 150}, {"n_iter": "gcv"}], ids=str)
def test_copies_of_rows_do_not_reward_overfitting(options, d, form):
    X, y, X_new, y_new, rows = copied(150, 3, d)
    plain, repeated = (
        kp.KernelRegressor(**options).fit(form(X[some]), y[some]).score(X_new, y_new)
        for some in (slice(None), rows)
    )
    assert repeated > plain - 0.05


def test_one_huge_value_does_not_make_other_rows_copies(rng):
    X, y = rng.standard_normal((400, 2)), rng.integers(2, size=400)
    X[0, 0] = 1e15
    given, default = (
        kp.KernelRegressor(gamma=1.0, cv=cv).fit(X, y).path_.fold_errors
        for cv in (KFold(shuffle=True, random_state=0), 5)
    )
    np.testing.assert_array_equal(given, default)


def test_gcv_does_not_count_a_few_copies_as_observations():
    X, y, X_new, y_new, rows = copied(500, [2] * 50 + [1] * 450)
    plain, repeated = (
        kp.KernelRegressor(n_iter="gcv").fit(X[some], y[some]).score(X_new, y_new)
        for some in (slice(None), rows)
    )
    assert repeated > plain - 0.05


@pytest.mark.parametrize("cv", [KFold(), LeaveOneOut()])
def test_a_splitter_that_parts_copies_warns(cv):
    X, y, *_, rows = copied(50, 3)
    with pytest.warns(UserWarning, match="have a copy among its training rows"):
        kp.KernelRegressor(cv=cv).fit(X[rows], y[rows])


def test_rows_that_repeat_by_nature_are_still_fitted(rng):
    corners = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (100, 1))
    xor = corners.sum(axis=1) % 2
    assert kp.KernelClassifier().fit(corners, xor).score(corners, xor) == 1
    assert kp.KernelRegressor().fit(corners, xor).score(corners, xor) > 0.99
    doses, effects = np.repeat(np.arange(10.0), 20)[:, None], np.repeat([0, 1, 3, 2, 5] * 2, 20)
    model = kp.KernelRegressor().fit(doses, effects + 0.3 * rng.standard_normal(200))
    assert model.score(doses, effects) > 0.98


@pytest.mark.parametrize("seed", range(3))
def test_far_rows_with_huge_margins_do_not_stop_the_classifier(seed):
    X = np.random.default_rng(seed).standard_normal((2500, 2))
    y = np.sin(4 * X[:, 0]) * np.sin(4 * X[:, 1]) > 0
    best = max(
        kp.KernelClassifier(alpha=alpha).fit(X[:500], y[:500]).score(X[500:], y[500:])
        for alpha in np.logspace(-8, -2, 7)
    )
    assert kp.KernelClassifier().fit(X[:500], y[:500]).score(X[500:], y[500:]) > best - 0.03


@pytest.mark.parametrize("case", ["huber", "logistic", "waves"])
@pytest.mark.parametrize("method", ["auto", "nesterov"])
def test_a_walk_does_not_take_a_plateau_for_a_minimum(case, method, rng):
    Z = rng.standard_normal((500, 2))
    X, y = (Z[:, :1], np.sin(8 * Z[:, 0])) if case == "waves" else (Z * [300, 1], Z[:, 1])
    kind, y = (kp.KernelRegressor, y) if case == "huber" else (kp.KernelClassifier, y > 0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = kind(loss="huber" if case == "huber" else "logistic", method=method).fit(X, y)
    assert model.score(X, y) > 0.85
    # Without noise the error falls to the end: of the products, or of the path if it gets there.
    end = "max_products" if method == "nesterov" else "ends the path"
    assert all(end in str(warning.message) for warning in caught)


def test_a_path_that_ends_while_its_error_falls_names_the_remedy(rng):
    X = rng.uniform(-1, 1, (2100, 1))
    y = np.sin(20 * X[:, 0]) + 0.01 * rng.standard_normal(2100)
    with pytest.warns(ConvergenceWarning, match='gamma="cv"'):
        kp.KernelRegressor().fit(X, y)
    assert kp.KernelRegressor(gamma="cv").fit(X, y).score(X, y) > 0.999


@pytest.mark.parametrize(("size", "origin"), [(2000, [5e5, 5.2e6]), (0.2, [-122.4, 37.7])])
def test_map_coordinates_are_searched_as_if_centred(size, origin, rng):
    U = rng.random((300, 2))
    X = size * U + origin
    y = np.sin(6 * U[:, 0]) * np.cos(5 * U[:, 1]) + 0.05 * rng.standard_normal(300)
    raw, centred = (kp.KernelRegressor(gamma="cv").fit(X - o, y) for o in (0, X.mean(axis=0)))
    assert raw.gamma_ == pytest.approx(centred.gamma_, rel=1e-3)
    assert raw.score(X, y) > 0.98


def test_one_dominant_weight_sets_the_pooled_variance(rng):
    X, weights = rng.standard_normal((100, 3)), np.append(1e9, np.ones(99))
    model = kp.KernelRegressor(gamma="scale", n_iter=3).fit(X, X[:, 0], weights)
    assert model.gamma_ == pytest.approx(1 / (3 * X[0].var()), rel=1e-4)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["rbf", "chi2"])
def test_a_variance_that_underflows_is_not_taken_for_a_constant(kernel, convert, rng):
    X, model = rng.random((30, 3)), kp.KernelRegressor(kernel=kernel, n_iter=3)
    with pytest.raises(ValueError, match=r"X is too large or too small .* variance leaves float64"):
        model.fit(convert(1e-170 * X), X[:, 0])
    assert model.fit(convert(np.full((30, 3), 1e-170)), X[:, 0]).gamma_ == 1


def test_learned_widths_need_no_variance(rng):
    X, model = rng.random((40, 2)), kp.KernelRegressor(kernel="laplacian", gamma="learn")
    expected = model.fit(X, X[:, 0]).gamma_
    assert_close(model.fit(2.0**-565 * X, X[:, 0]).gamma_ * 2.0**-565, expected, 1e-9)


def test_the_search_for_gamma_warns_at_its_limit(rng):
    U = rng.random(200)
    X = (U + 2000 * (np.arange(200) % 2))[:, None]
    with pytest.warns(ConvergenceWarning, match="gamma ended at its limit"):
        kp.KernelRegressor(gamma="cv", alpha=0.1).fit(X, np.sin(9 * U))


def test_the_discrepancy_of_several_classes_is_their_mean():
    X, y = classification_problem(classes=4)
    model = kp.KernelClassifier(n_iter="discrepancy", noise_std=0.6).fit(X, y)
    errors = [np.mean((f - (2 * np.eye(4)[y] - 1)) ** 2) for f in model.staged_decision_function(X)]
    assert model.path_.best_index == np.flatnonzero(np.array(errors) <= 0.36)[0]


@pytest.mark.parametrize("solver", ["auto", "krylov", "dense", "direct"])
@pytest.mark.parametrize("rounded", [lambda K: K.round(3), np.float16], ids=["digits", "float16"])
def test_a_rounded_matrix_is_fitted_up_to_its_defect(rounded, solver):
    X, y = regression_problem(300)
    exact = kp.reference.gram(X)
    K, options = rounded(exact), {"kernel": "precomputed", "solver": solver}
    given = kp.KernelRegressor(alpha=1, fit_intercept=False, **options).fit(K, y)
    peer = KernelRidge(alpha=1, kernel="precomputed").fit(K.astype(float), y)
    assert_close(given.dual_coef_, peer.dual_coef_, 1e-6)
    searched, best = (kp.KernelRegressor(**options).fit(one, y).score(one, y) for one in (K, exact))
    assert searched > best - 0.01


@pytest.mark.parametrize("solver", ["krylov", "dense"])
def test_an_alpha_below_the_defect_is_raised_with_a_warning(solver):
    X, y = regression_problem(300)
    K = kp.reference.gram(X).round(3)
    with pytest.warns(ConvergenceWarning, match="cannot resolve"):
        model = kp.KernelRegressor(kernel="precomputed", alpha=1e-4, solver=solver).fit(K, y)
    assert model.alpha_ == pytest.approx(-4 * np.linalg.eigvalsh(K)[0], rel=0.1)


@pytest.mark.parametrize("solver", ["krylov", "dense"])
def test_a_refusal_gives_the_eigenvalue_and_a_remedy(solver):
    K = np.full((3, 3), -0.9) + 1.9 * np.eye(3)
    with pytest.raises(ValueError, match=r"eigenvalue of -0\.2.* negative eigenvalues to zero"):
        kp.KernelRegressor(kernel="precomputed", n_iter=50, solver=solver).fit(K, [0, 1, 3])


@pytest.mark.parametrize("limit", [None, 5])
def test_a_precomputed_kernels_stages_take_no_further_products(limit, monkeypatch):
    X, y = regression_problem(700)
    products, advance = [], kp._core.advance
    monkeypatch.setattr(kp._core, "advance", lambda *all: products.append(1) or advance(*all))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*max_products")
        model = kp.KernelRegressor(kernel="precomputed", max_products=limit)
        stages = list(model.fit(kp.reference.gram(X), y).staged_predict(kp.reference.gram(X)))
    assert len(products) == model.n_products_ <= (limit or 200)
    errors = np.mean((np.array(stages) - y) ** 2, axis=1)
    assert_close(errors[:10], model.path_.training_error[:10], 1e-3)


@pytest.mark.parametrize(
    ("options", "scale", "dtype"),
    [({}, 1e4, np.float32), ({}, 1e6, float), ({"solver": "direct"}, 1e4, float)],
)
def test_a_narrow_column_that_matters_is_seen(options, scale, dtype, rng):
    Z = rng.standard_normal((400, 3))
    X, y = (Z * [scale, 1, 1]).astype(dtype), Z[:, 0] + Z[:, 2] + 0.1 * rng.standard_normal(400)
    assert kp.KernelRegressor(**options).fit(X, y).score(X, y) > 0.98


def test_copies_that_were_rounded_are_copies_too():
    X, y, X_new, y_new, _ = copied(150, 3)
    rounded = np.vstack([X, X.astype(np.float32), X.round(6)])
    plain = kp.KernelRegressor().fit(X, y).score(X_new, y_new)
    assert kp.KernelRegressor().fit(rounded, np.tile(y, 3)).score(X_new, y_new) > plain - 0.05


def test_groups_that_part_copies_warn():
    X, y, *_, rows = copied(50, 3)
    with pytest.warns(UserWarning, match="no groups that part them"):
        kp.KernelRegressor(gamma="cv", alpha=1).fit(X[rows], y[rows], groups=np.arange(150) // 10)


def test_a_search_goes_on_in_float64_only_where_float32_cuts_it_short(rng):
    X = rng.uniform(-1, 1, (900, 2)).astype(np.float32)
    wave = np.sin(5 * X[:, 1]) + 0.01 * rng.standard_normal(900)
    y = 1000.0 * X[:, 0].astype(float) + wave
    model = kp.KernelRegressor().fit(X[:500], y[:500])
    assert np.mean((model.predict(X[500:]) - y[500:]) ** 2) < 3e-4
    assert model.fit(X, X[:, 0] + rng.standard_normal(900)).X_fit_.dtype == np.float32


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_the_laplacians_gamma_follows_the_units(unit, form):
    X, y = regression_problem(300)
    plain, scaled = (
        kp.KernelRegressor(kernel="laplacian", alpha=0.1).fit(form(u * X), y) for u in (1, unit)
    )
    assert scaled.gamma_ * unit == pytest.approx(plain.gamma_)
