"""The batch methods, against the reference and their closed forms."""

import numpy as np
import pytest
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from sklearn.exceptions import ConvergenceWarning

import kernelpath as kp
from helpers import (
    GD,
    KERNELS,
    METHOD_VARIANTS,
    METHODS,
    NESTEROV,
    NU,
    assert_close,
    cauchy_kernel,
    regression_problem,
    top_eigenvalue,
)

each_method = pytest.mark.parametrize("method", METHODS, ids=str)
each_variant = pytest.mark.parametrize("method", METHOD_VARIANTS, ids=str)
each_solver = pytest.mark.parametrize("solver", ["direct", "krylov", "auto"])
both_solvers = pytest.mark.parametrize("solver", ["direct", "krylov"])

ITERATIONS = [1, 2, 3, 10, 32, 33, 200]


def assert_same_iterates(actual, expected, tolerance=1e-9):
    """Each iterate is judged by its own size."""
    assert actual.shape == expected.shape
    for index, pair in enumerate(zip(actual, expected, strict=True)):
        assert_close(*pair, tolerance, f"at iterate number {index}")


def counting_operator(K):
    calls = []

    def multiply(V):
        calls.append(V.shape)
        return K @ V

    return LinearOperator(K.shape, multiply, matmat=multiply, dtype=float), calls


@each_variant
@pytest.mark.parametrize("weighted", [False, True], ids=["unweighted", "weighted"])
def test_every_solver_and_the_reference_match_the_closed_form(method, weighted, rng):
    X, y = regression_problem()
    weights = rng.uniform(0.2, 3, len(y)) if weighted else None
    K = kp.reference.gram(X, kernel="laplacian")
    step = 1 / (1.005 * top_eigenvalue(K, weights))
    closed = np.array([method.closed_form(K, y, t, step, weights) for t in ITERATIONS])
    reference = method.reference(K, y, ITERATIONS, sample_weight=weights)
    assert_same_iterates(reference, closed)
    for solver in ("direct", "krylov", "auto"):
        gram = kp.Gram(X, kernel="laplacian")
        found = method.core(gram, y, ITERATIONS, sample_weight=weights, solver=solver)
        assert_same_iterates(found, closed)
        assert_same_iterates(found, reference)


@both_solvers
@pytest.mark.parametrize("kernel", [*KERNELS, cauchy_kernel])
def test_every_kernel_matches_the_reference(kernel, solver, backend):
    X, y = regression_problem()
    K, matrix = (
        kp.Gram(X, kernel=kernel, storage="free", backend=backend),
        kp.reference.gram(X, kernel=kernel),
    )
    for method in METHODS:
        found = method.core(K, y, ITERATIONS, solver=solver)
        assert_same_iterates(found, method.reference(matrix, y, ITERATIONS))


@each_method
@both_solvers
def test_float32_follows_the_float64_iterates(method, solver, backend):
    X, y = regression_problem(dtype=np.float32)
    K = kp.reference.gram(X)
    found = method.core(kp.Gram(X, backend=backend), y, [1, 5, 40], solver=solver)
    assert found.dtype == np.float64
    assert_same_iterates(found @ K, method.reference(K, y, [1, 5, 40]) @ K, 1e-4)


@each_method
@both_solvers
def test_several_weighted_targets_are_each_fitted_as_if_alone(
    method, solver, threads, rng, backend
):
    X, Y = regression_problem(300, targets=4)
    scales, weights = np.array([1, 1e-150, 1e150, 1e-6]), rng.integers(0, 4, 300)
    found = method.core(
        kp.Gram(X, backend=backend), Y * scales, [3, 60], sample_weight=weights, solver=solver
    )
    expected = method.reference(kp.reference.gram(X), Y, [3, 60], sample_weight=weights)
    assert_same_iterates(found / scales, expected)


@both_solvers
@pytest.mark.parametrize("step", ["auto", "bound", 0.01])
def test_a_weight_counts_as_that_many_copies_of_its_row(step, solver, rng):
    X, y = regression_problem(50)
    weights = rng.integers(0, 3, 50)
    weights[np.argmax((X**2).sum(axis=1))] = 0  # the row that would set step="bound"
    rows, options = np.repeat(np.arange(50), weights), {"step": step, "solver": solver}
    repeated = kp.nesterov(kp.Gram(X[rows], kernel="poly", degree=2), y[rows], 40, **options)
    K = kp.Gram(X, kernel="poly", degree=2)
    weighted = kp.nesterov(K, y, 40, sample_weight=1000 * weights, **options)
    assert_close(weighted, np.bincount(rows, repeated, 50), 1e-9)
    assert not weighted[weights == 0].any()


@each_method
@each_solver
def test_iterations_may_be_unsorted_repeated_or_zero(method, solver):
    X, Y = regression_problem(60, targets=2)
    wanted = [40, 0, 3, 40, 1, 0]
    found = method.core(kp.Gram(X), Y, wanted, solver=solver)
    assert_same_iterates(found, method.reference(kp.reference.gram(X), Y, wanted))


@each_solver
@pytest.mark.parametrize("n_iter", [0, 4, np.int32(4), 4.0, [4], (4, 2), range(3)], ids=repr)
@pytest.mark.parametrize("targets", [None, 1, 3])
def test_coefficients_are_shaped_like_n_iter_then_y(targets, n_iter, solver):
    X, y = regression_problem(20, targets=targets)
    found = kp.gradient_descent(kp.Gram(X), y, n_iter, solver=solver)
    assert found.shape == np.shape(n_iter) + y.shape
    assert_close(found, kp.reference.gradient_descent(kp.reference.gram(X), y, n_iter), 1e-9)


@each_method
@both_solvers
def test_the_matrix_may_be_a_gram_an_array_or_any_operator(method, solver):
    X, y = regression_problem(70)
    matrix = kp.reference.gram(X)
    expected = method.reference(matrix, y, 50)
    for K in (
        kp.Gram(X, storage="free"),
        kp.Gram(X, storage="cached"),
        kp.Gram(X, X.copy()),
        kp.Gram(matrix, kernel="precomputed"),
        matrix,
        matrix.tolist(),
        aslinearoperator(matrix),
        LinearOperator(matrix.shape, matvec=lambda v: matrix @ v, dtype=float),
    ):
        assert_close(method.core(K, y, 50, solver=solver), expected, 1e-9, type(K))


@each_method
@both_solvers
@pytest.mark.parametrize("n", [1, 2, 3, 9])
def test_tiny_problems(n, method, solver, backend):
    X, Y = regression_problem(n, targets=3)
    found = method.core(kp.Gram(X, backend=backend), Y, ITERATIONS, solver=solver)
    assert_same_iterates(found, method.reference(kp.reference.gram(X), Y, ITERATIONS))


@each_method
def test_replay_matches_thousands_of_direct_iterations(method):
    X, y = regression_problem(200)
    replayed = method.core(kp.Gram(X), y, [500, 3000], solver="krylov")
    assert_same_iterates(replayed, method.core(kp.Gram(X), y, [500, 3000], solver="direct"), 1e-6)


def test_replay_reaches_the_millionth_iterate_in_few_products():
    X, y = regression_problem(600)
    K = kp.reference.gram(X)
    values, U = np.linalg.eigh(K / 600)
    values, step = np.maximum(values, 1e-30), 1 / (1.005 * values[-1])
    g = -np.expm1(1e6 * np.log1p(-step * values)) / values
    operator, calls = counting_operator(K)
    assert_close(kp.gradient_descent(operator, y, 10**6), U @ (g * (U.T @ y)) / 600, 1e-4)
    assert len(calls) < 300


def test_the_regressor_finds_the_automatic_step_with_or_without_a_limit_on_products():
    X, y = regression_problem()
    expected = 1 / (1.005 * top_eigenvalue(kp.reference.gram(X)))
    for limit in (None, 1000):
        model = GD.regressor(n_iter=3, gamma=1 / 3, solver="direct", max_products=limit)
        assert model.fit(X, y).step_ == pytest.approx(expected, rel=1e-9)


def test_a_direct_run_takes_one_product_for_each_iteration():
    X, Y = regression_problem(40, targets=3)
    operator, calls = counting_operator(kp.reference.gram(X))
    kp.nesterov(operator, Y, [10, 50, 30], step=1.0, solver="direct")
    assert 49 <= len(calls) <= 52


def test_a_path_ends_with_a_warning_where_float32_does():
    X, _ = regression_problem(150, 2, dtype=np.float32)
    y = np.sin(X[:, 0])
    with pytest.warns(ConvergenceWarning, match="float32 cannot resolve"):
        c = kp.gradient_descent(kp.Gram(X), y, 10**12)
    assert_close(kp.reference.gram(X) @ c, y, 1e-2)


def breakdown(case):
    """Problems whose Krylov space ends early."""
    X, y = regression_problem(60)
    K = kp.reference.gram(X)
    vectors = np.linalg.eigh(K)[1]
    return {
        "low rank": (X @ X.T, y),
        "rank one": (np.ones_like(K), y),
        "null target": (np.ones_like(K), np.resize([1.0, -1.0], 60)),
        "identity": (np.eye(60), y),
        "repeated rows": (kp.reference.gram(np.tile(X[:12], (5, 1))), y),
        "top eigenvector": (K, vectors[:, -1]),
        "inner eigenvector": (K, vectors[:, -7]),
        "zero target": (K, np.zeros(60)),
        "one zero target": (K, np.column_stack([0 * y, y])),
        "dependent targets": (K, np.column_stack([y, y, X[:, 0], 2 * y - X[:, 0]])),
        "nearly dependent targets": (K, np.column_stack([y, y + 1e-7 * X[:, 0]])),
        "more targets than rows": (K[:5, :5], K[:5, 10:30]),
    }[case]


@both_solvers
@pytest.mark.parametrize(
    "case",
    [
        "low rank",
        "rank one",
        "null target",
        "identity",
        "repeated rows",
        "top eigenvector",
        "inner eigenvector",
        "zero target",
        "one zero target",
        "dependent targets",
        "nearly dependent targets",
        "more targets than rows",
    ],
)
def test_a_krylov_space_that_ends_early_gives_the_same_iterates(case, solver):
    K, y = breakdown(case)
    for method in METHODS:
        found = method.core(K, y, ITERATIONS, solver=solver)
        assert_same_iterates(found, method.reference(K, y, ITERATIONS))


@both_solvers
def test_a_zero_matrix_gives_the_filter_at_zero(solver):
    # The step falls back to 1, so c = g_t(0) y / n, and g_t(0) = t (t + 2 nu) / (2 nu + 1/2).
    y = np.arange(5.0)
    found = kp.nu_method(np.zeros((5, 5)), y, 50, solver=solver)
    assert_close(found, 50 * 52 / 2.5 * y / 5, 1e-12)


@both_solvers
def test_repeated_rows_with_different_targets_are_fitted_by_their_mean(solver):
    X, y = np.repeat([[0.0], [2.0], [5.0]], 2, axis=0), np.array([0.0, 2, 3, 5, -1, -2])
    model = kp.KernelRegressor(method="gd", n_iter=300, gamma=1.0, solver=solver).fit(X, y)
    assert_close(model.predict(X[::2]), [1, 4, -1.5], 1e-8)


def spectrum(case):
    X, _ = regression_problem(150, 4)
    X -= X.mean(axis=0)
    wide = np.random.default_rng(1).standard_normal((150, 400))
    return {
        "rbf": kp.reference.gram(X),
        "nearly diagonal": kp.reference.gram(X, gamma=30.0),
        "centred linear": X @ X.T,  # constant vectors are in its null space
        "flat spectrum": wide @ wide.T,
        "odd polynomial": kp.reference.gram(X, kernel="poly", coef0=0.0),
        "spline": kp.reference.gram(np.arange(150)[:, None] / 150, kernel="spline", degree=1),
        "separate clusters": kp.reference.gram(X + 100 * (np.arange(150)[:, None] % 3)),
    }[case]


@both_solvers
@pytest.mark.parametrize(
    "case",
    [
        "rbf",
        "nearly diagonal",
        "centred linear",
        "flat spectrum",
        "odd polynomial",
        "spline",
        "separate clusters",
    ],
)
def test_the_automatic_step_is_just_under_one_over_the_top_eigenvalue(case, solver, rng):
    K = spectrum(case)
    for weights in (np.ones(150), rng.exponential(size=150) * (rng.random(150) < 0.8)):
        y, expected = rng.standard_normal(150), 1 / (1.005 * top_eigenvalue(K, weights))
        first = kp.gradient_descent(K, y, 1, sample_weight=weights, solver=solver)
        assert_close(first, expected * y * weights / weights.sum(), 1e-6)
        model = NU.regressor(n_iter=3, kernel="precomputed", solver=solver)
        assert model.fit(K, y, weights).step_ == pytest.approx(expected, rel=1e-6)


@both_solvers
def test_the_bound_step_is_one_over_the_largest_diagonal_entry(solver, backend):
    X, y = regression_problem()
    K = kp.Gram(X, kernel="poly", backend=backend)
    first = kp.gradient_descent(K, y, 1, step="bound", solver=solver)
    assert_close(first, y / len(y) / ((X**2).sum(axis=1).max() / 3 + 1) ** 3, 1e-12)


@each_method
@each_solver
def test_a_step_ten_times_too_large_raises_and_names_the_step(method, solver):
    X, y = regression_problem()
    step = round(10 / top_eigenvalue(kp.reference.gram(X)))
    for n_iter in (10, 2000):
        with pytest.raises(ValueError, match=f"diverged.*step={step}"):
            method.core(kp.Gram(X), y, n_iter, step=step, solver=solver)
    with pytest.raises(ValueError, match=f"diverged.*step={step}"):
        method.regressor(n_iter=50, gamma=1 / 3, step=step, solver=solver).fit(X, y)


@both_solvers
@pytest.mark.parametrize(("method", "s"), [(GD, 1.9), (NU, 1 - 1e-9), (NESTEROV, 1.3)], ids=str)
def test_a_step_at_the_edge_of_stability_is_accepted(method, s, solver):
    X, y = regression_problem()
    K = kp.reference.gram(X)
    step = s / top_eigenvalue(K)
    found = method.core(K, y, 200, step=step, solver=solver)
    assert_close(found, method.reference(K, y, 200, step=step), 1e-9)


@each_method
@both_solvers
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_automatic_step_is_stable_on_a_huge_cubic_kernel(dtype, method, solver):
    X, y = regression_problem(dtype=dtype)
    X *= 1000
    # The nu-method amplifies rounding: with NumPy's float32 products it is off by 2e-3 here.
    K, tolerance = kp.reference.gram(X, kernel="poly"), 1e-2 if dtype == np.float32 else 1e-9
    expected = K @ method.reference(K, y, 100)
    found = method.core(kp.Gram(X, kernel="poly"), y, 100, solver=solver)
    assert_close(K @ found, expected, tolerance)
    options = {"kernel": "poly", "gamma": 1 / 3, "fit_intercept": False, "solver": solver}
    model = method.regressor(n_iter=100, **options).fit(X, y)
    assert_close(model.predict(X), expected, max(tolerance, 1e-6))


@each_variant
@each_solver
def test_the_regressor_runs_the_same_recursion_on_centred_targets(method, solver):
    X, y = regression_problem()
    model = method.regressor(n_iter=50, gamma=0.4, solver=solver).fit(X[:90], y[:90] + 5)
    K, mean = kp.reference.gram(X, X[:90], gamma=0.4), y[:90].mean()
    expected = K @ method.reference(K[:90], y[:90] - mean, 50) + mean
    assert_close(model.predict(X) - 5, expected, 1e-7)


RBF = {"kernel": "rbf", "gamma": 1 / 2.88}
POLY = {"kernel": "poly", "gamma": 1 / 8, "degree": 9}


@pytest.mark.parametrize(
    ("kernel", "method", "best_iteration", "best_error"),
    [
        (RBF, GD, 50, 0.598),
        (RBF, NU, 9, 0.599),
        (RBF, NESTEROV, 17, 0.598),
        (POLY, GD, 76, 0.657),
        (POLY, NU, 13, 0.665),
        (POLY, NESTEROV, 23, 0.661),
    ],
    ids=lambda value: value["kernel"] if isinstance(value, dict) else str(value),
)
def test_real_data_has_its_known_best_error_and_iteration(
    kernel, method, best_iteration, best_error, load_data
):
    X, y, X_test, y_test = load_data("pumadyn8nh", 4096, 4096)
    model = method.regressor(n_iter=best_iteration, **kernel).fit(X, y)
    error = np.sqrt(np.mean((model.predict(X_test) - y_test) ** 2))
    assert error == pytest.approx(best_error, abs=1e-3)

    others = [best_iteration // 2, 2 * best_iteration]
    coefficients = method.core(kp.Gram(X, **kernel), y, others, step=model.step_, solver="krylov")
    residuals = kp.Gram(X_test, X, **kernel) @ coefficients.T - y_test[:, None]
    assert (np.sqrt(np.mean(residuals**2, axis=0)) > error).all()
