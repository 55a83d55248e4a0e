"""Bad arguments are named, and odd containers give the result of a clean copy."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import kernelpath as kp
from helpers import (
    KERNELS,
    METHODS,
    assert_close,
    cauchy_kernel,
    kernel_options,
    regression_problem,
)


def by_function(X, y, sample_weight=None, **kernel):
    return kp.nu_method(kp.Gram(X, **kernel), y, 5, sample_weight=sample_weight)


def by_replay(X, y, sample_weight=None, **kernel):
    return kp.nu_method(kp.Gram(X, **kernel), y, 5, sample_weight=sample_weight, solver="krylov")


def by_regressor(X, y, sample_weight=None, **kernel):
    model = kp.KernelRegressor(method="nu", n_iter=5, **kernel)
    return model.fit(X, y, sample_weight).predict(X)


def by_one_pass(X, y, **kernel):
    return kp.stochastic_approximation(kp.Gram(X, **kernel), y)


weighted_fits = pytest.mark.parametrize("fit", [by_function, by_replay, by_regressor])
all_fits = pytest.mark.parametrize("fit", [by_function, by_replay, by_regressor, by_one_pass])
non_finite = pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])


def spoiled(array, value):
    array = np.array(array, dtype=float)
    array.flat[-2] = value
    return array


@all_fits
@non_finite
def test_values_that_are_not_finite_name_their_argument(fit, bad):
    X, y = regression_problem(20)
    with pytest.raises(ValueError, match=r"^X .*(NaN|inf)"):
        fit(spoiled(X, bad), y)
    with pytest.raises(ValueError, match=r"^y .*(NaN|inf)"):
        fit(X, spoiled(y, bad))
    with pytest.raises(ValueError, match=r"kernel's output.*(NaN|inf)"):
        fit(X, y, kernel=lambda A, B: spoiled(cauchy_kernel(A, B), bad))


@non_finite
def test_values_that_are_not_finite_are_found_in_every_other_array(bad):
    X, y = regression_problem(20)
    with pytest.raises(ValueError, match=r"^Z "):
        kp.Gram(X, spoiled(X, bad))
    with pytest.raises(ValueError, match=r"^V "):
        kp.Gram(X) @ spoiled(y, bad)
    with pytest.raises(ValueError, match=r"^K "):
        kp.gradient_descent(spoiled(np.eye(20), bad), y, 3)
    with pytest.raises(ValueError, match="product of K"):
        kp.gradient_descent(LinearOperator((20, 20), lambda v: spoiled(v, bad), dtype=float), y, 3)
    with pytest.raises(ValueError, match=r"^X "):
        kp.KernelRegressor(n_iter=3).fit(X, y).predict(spoiled(X, bad))


@pytest.mark.parametrize("storage", ["free", "cached"])
def test_a_callables_fault_in_a_late_block_reaches_the_caller(storage, threads):
    X = np.arange(1500.0)[:, None]

    def returns_nan(A, B):
        return np.where(A == 1499, np.nan, cauchy_kernel(A, B))

    def raises(A, B):
        if 1499 in A:
            raise ZeroDivisionError("from the kernel")
        return cauchy_kernel(A, B)

    with pytest.raises(ValueError, match=r"kernel's output.*NaN"):
        kp.Gram(X, kernel=returns_nan, storage=storage) @ X
    with pytest.raises(ZeroDivisionError, match="from the kernel"):
        kp.Gram(X, kernel=raises, storage=storage) @ X


@weighted_fits
@pytest.mark.parametrize(
    "weights",
    [
        spoiled(np.ones(20), np.nan),
        spoiled(np.ones(20), np.inf),
        spoiled(np.ones(20), -1),
        np.zeros(20),
        np.ones(19),
        np.ones((20, 2)),
        np.full(20, 1e308),
    ],
    ids=["nan", "inf", "negative", "all zero", "short", "2-D", "overflowing"],
)
def test_bad_weights_are_named(fit, weights):
    with pytest.raises(ValueError, match=r"^sample_weight "):
        fit(*regression_problem(20), weights)


@all_fits
@pytest.mark.parametrize(
    ("X_shape", "y_shape", "name"),
    [
        ((0, 3), (0,), "X"),
        ((5, 0), (5,), "X"),
        ((5,), (5,), "X"),
        ((5, 2, 2), (5,), "X"),
        ((5, 3), (4,), "y"),
        ((5, 3), (5, 0), "y"),
        ((5, 3), (5, 2, 2), "y"),
    ],
    ids=str,
)
def test_wrong_shapes_name_their_argument(fit, X_shape, y_shape, name):
    with pytest.raises(ValueError, match=f"^{name} "):
        fit(np.ones(X_shape), np.ones(y_shape))


@all_fits
def test_values_that_are_not_real_numbers_name_their_argument(fit):
    X, y = regression_problem(20)
    missing = pd.DataFrame(X).astype("Float64")
    missing.iloc[3, 1] = pd.NA
    for bad in (X + 1j, np.full(X.shape, "a"), np.ma.masked_greater(X, 1), missing):
        with pytest.raises(ValueError, match=r"^X "):
            fit(bad, y)
    with pytest.raises(ValueError, match=r"^y "):
        fit(X, y + 1j)


def test_wrong_widths_name_their_argument():
    X, y = regression_problem(20)
    with pytest.raises(ValueError, match="Z has 2 features, but X has 3"):
        kp.Gram(X, X[:, :2])
    with pytest.raises(ValueError, match="X has 2 features"):
        kp.KernelRegressor(n_iter=3).fit(X, y).predict(X[:, :2])
    with pytest.raises(ValueError, match="dimension mismatch"):
        kp.Gram(X) @ y[:-1]
    with pytest.raises(ValueError, match="Z has no meaning"):
        kp.Gram(np.eye(3), np.eye(3), kernel="precomputed")


@all_fits
@pytest.mark.parametrize(
    "options",
    [
        {"gamma": -1.0},
        {"gamma": np.nan},
        {"gamma": "wide"},
        {"gamma": [1.0, 2.0]},
        {"gamma": [1.0, -2.0, 1.0]},
        {"degree": 2.5, "kernel": "poly"},
        {"degree": -1, "kernel": "poly"},
        {"degree": 0, "kernel": "spline"},
        {"coef0": np.inf, "kernel": "poly"},
        {"kernel": None},
        {"storage": "disk"},
        {"backend": "abacus"},
    ],
    ids=str,
)
def test_bad_kernel_options_are_named(fit, options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))}"):
        fit(*regression_problem(20), **options)


@all_fits
def test_an_unknown_kernel_lists_the_known_ones(fit):
    with pytest.raises(ValueError, match="kernel='gaussian' is unknown") as raised:
        fit(*regression_problem(20), kernel="gaussian")
    assert all(repr(name) in str(raised.value) for name in [*KERNELS, "precomputed"])


@all_fits
def test_a_callable_must_return_a_symmetric_matrix(fit):
    X, y = regression_problem(20)
    with pytest.raises(ValueError, match="kernel must map two blocks"):
        fit(X, y, kernel=lambda A, B: np.sum(A * B))
    with pytest.raises(ValueError, match="kernel's output is not symmetric"):
        fit(X, y, kernel=lambda A, B: cauchy_kernel(A, B + 0.1))


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (kp.gradient_descent, {"n_iter": -1}),
        (kp.gradient_descent, {"n_iter": 2.5}),
        (kp.gradient_descent, {"n_iter": True}),
        (kp.gradient_descent, {"n_iter": "cv"}),
        (kp.gradient_descent, {"n_iter": []}),
        (kp.gradient_descent, {"n_iter": [[1, 2]]}),
        (kp.gradient_descent, {"step": 0, "n_iter": 3}),
        (kp.gradient_descent, {"step": np.nan, "n_iter": 3}),
        (kp.gradient_descent, {"step": "large", "n_iter": 3}),
        (kp.gradient_descent, {"solver": "cg", "n_iter": 3}),
        (kp.heavy_ball, {"momentum": 1.0, "n_iter": 3}),
        (kp.heavy_ball, {"momentum": -0.1, "n_iter": 3}),
        (kp.nu_method, {"nu": 0, "n_iter": 3}),
        (kp.nesterov, {"beta": 0.5, "n_iter": 3}),
        (kp.stochastic_approximation, {"step": -1}),
        (kp.stochastic_approximation, {"decay": -0.1}),
        (kp.stochastic_approximation, {"decay": 1.1}),
        (kp.stochastic_approximation, {"average": "no"}),
    ],
)
def test_bad_solver_options_are_named(function, options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))}"):
        function(np.eye(3), np.ones(3), **options)


def test_the_bound_step_needs_a_diagonal():
    with pytest.raises(ValueError, match='step="bound" needs the diagonal'):
        kp.nesterov(aslinearoperator(np.eye(3)), np.ones(3), 3, step="bound")


def test_a_matrix_that_is_not_square_is_refused():
    X, y = regression_problem(20)
    for K in (kp.Gram(X, X[:7]), kp.Gram(X, X + 1), np.ones((20, 7))):
        with pytest.raises(ValueError, match="K must be square"):
            kp.gradient_descent(K, y, 3)
        with pytest.raises(ValueError, match="K must be square"):
            kp.stochastic_approximation(K, y)
    with pytest.raises(ValueError, match="K must be square"):
        kp.gradient_descent(aslinearoperator(np.ones((20, 7))), y, 3)


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        ([[1.0, 2.0], [2.0, 1.0]], "not positive semi-definite"),
        ([[-1.0, 0.0], [0.0, 1.0]], "not positive semi-definite"),
        ([[1.0, 0.5], [0.1, 1.0]], "not symmetric"),
    ],
)
def test_a_matrix_that_is_no_kernel_raises_and_names_the_cause(matrix, cause):
    K, y = np.array(matrix), np.array([1.0, -2.0])
    for method in METHODS:
        for given in (K, aslinearoperator(K)):
            with pytest.raises(ValueError, match=cause):
                method.core(given, y, 10)
    with pytest.raises(ValueError, match=cause):
        kp.stochastic_approximation(K, y)
    with pytest.raises(ValueError, match=cause):
        by_regressor(K, y, kernel="precomputed")


@pytest.mark.parametrize("solver", ["direct", "krylov"])
def test_indefiniteness_that_no_single_entry_shows_is_found(solver):
    K = np.array([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]])
    with pytest.raises(ValueError, match="indefinite"):
        kp.gradient_descent(K, [1.0, 0.0, 2.0], 100, solver=solver)


def memory_map(array, folder):
    path = folder / f"{len(list(folder.iterdir()))}.npy"
    np.save(path, array)
    return np.load(path, mmap_mode="r")


def unaligned(array, _):
    return np.frombuffer(b"\0" + array.tobytes(), offset=1).reshape(array.shape)


def labelled(array):
    return pd.Series(array) if array.ndim == 1 else pd.DataFrame(array).add_prefix("x")


CONTAINERS = {
    "Fortran order": lambda array, _: np.asfortranarray(array),
    "negative strides": lambda array, _: np.flip(np.flip(array).copy()),
    "every other row": lambda array, _: np.repeat(array, 2, axis=0)[::2],
    "int64": lambda array, _: array.astype(np.int64),
    "uint8": lambda array, _: array.astype(np.uint8),
    "bool": lambda array, _: array.astype(bool),
    "float16": lambda array, _: array.astype(np.float16),
    "long double": lambda array, _: array.astype(np.longdouble),
    "object": lambda array, _: array.astype(object),
    "big-endian": lambda array, _: array.astype(">f8"),
    "unaligned": unaligned,
    "read-only memory map": memory_map,
    "list": lambda array, _: array.tolist(),
    "pandas": lambda array, _: labelled(array),
    "pandas Float64": lambda array, _: labelled(array).astype("Float64"),
    "pandas Int64": lambda array, _: labelled(array).astype("Int64"),
    "pandas boolean": lambda array, _: labelled(array).astype("boolean"),
    "polars": lambda array, _: pl.Series(array) if array.ndim == 1 else pl.DataFrame(array),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_any_container_gives_the_result_of_a_clean_copy(container, tmp_path, rng):
    # Zeros and ones are exact in every type.
    clean = [rng.integers(0, 2, shape).astype(float) for shape in ((40, 6), 40, 40, (40, 2))]
    clean.append(np.kron(np.eye(8), np.ones((5, 5))))
    odd = [CONTAINERS[container](array, tmp_path) for array in clean]

    def results(X, y, weights, Y, K):
        return [
            kp.Gram(clean[0][:9], X) @ Y,
            by_function(X, y, weights),
            by_replay(X, Y, weights),
            by_regressor(X, y, weights),
            by_regressor(K, Y, kernel="precomputed"),
            by_one_pass(X, Y),
            kp.nesterov(K, y, 5),
        ]

    for index, pair in enumerate(zip(results(*odd), results(*clean), strict=True)):
        assert_close(*pair, 1e-13, f"in result number {index}")


def test_big_endian_float32_computes_in_float32():
    X, y = regression_problem(30, dtype=np.float32)
    assert kp.Gram(X.astype(">f4")).dtype == np.float32
    np.testing.assert_array_equal(by_regressor(X.astype(">f4"), y), by_regressor(X, y))


def overwriting_kernel(A, B):
    values = cauchy_kernel(A, B)
    A[:], B[:] = 0, 0
    return values


@pytest.mark.parametrize("kernel", ["rbf", "linear", "precomputed", overwriting_kernel])
def test_inputs_are_never_written_to(kernel, rng):
    X, y = regression_problem(30)
    X, weights = kp.reference.gram(X) if kernel == "precomputed" else X + 5, rng.random(30)
    before = [array.copy() for array in (X, y, weights)]
    for fit in (by_function, by_replay, by_regressor):
        fit(X, y, weights, kernel=kernel)
    by_one_pass(X, y, kernel=kernel)
    for array, original in zip((X, y, weights), before, strict=True):
        np.testing.assert_array_equal(array, original)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "precomputed", cauchy_kernel])
def test_changing_the_inputs_afterwards_changes_nothing(kernel):
    X, y = regression_problem(30)
    X = kp.reference.gram(X) if kernel == "precomputed" else X
    gamma, weights, original = np.full(X.shape[1], 0.3), np.ones(30), X.copy()
    expected = kp.reference.gram(original, kernel=kernel, gamma=gamma)
    K = kp.Gram(X, **kernel_options(kernel, gamma=gamma))
    model = kp.KernelRegressor(n_iter=5, **kernel_options(kernel, gamma=gamma)).fit(X, y, weights)
    predictions, stages = model.predict(original), list(model.staged_predict(original))
    for array in (X, y, gamma, weights):
        array[:] = 7
    assert_close(K @ np.eye(30), expected, 1e-12)
    np.testing.assert_array_equal(model.predict(original), predictions)
    np.testing.assert_array_equal(list(model.staged_predict(original)), stages)
