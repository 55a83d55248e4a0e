"""Inputs on which the fast formulas for kernel entries lose their digits."""

import numpy as np
import pytest

import kernelpath as kp
from helpers import (
    DTYPES,
    STATIONARY_KERNELS,
    TOLERANCE,
    assert_close,
    regression_problem,
    storages,
)

stationary = pytest.mark.parametrize("kernel", STATIONARY_KERNELS)
both_precisions = pytest.mark.parametrize("dtype", DTYPES)


def far_points(layout):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 3))
    signs = rng.choice([-1, 1], (200, 1))
    return {
        "float32 offset": (X + 1e4).astype(np.float32),
        "float64 timestamps": X + 1.7e9,
        "float32 clusters": (X + 1e4 * signs).astype(np.float32),
        "float64 clusters": X + 1e4 * signs,
        "float32 near clusters": (X + 5 * signs).astype(np.float32),
        "float32 wide clusters": (rng.standard_normal((200, 130)) + 1e4 * signs).astype(np.float32),
        "float32 long series": np.cumsum(rng.random((200, 1)), axis=0).astype(np.float32),
    }[layout]


@stationary
@pytest.mark.parametrize(
    "layout",
    [
        "float32 offset",
        "float64 timestamps",
        "float32 clusters",
        "float64 clusters",
        "float32 near clusters",
        "float32 wide clusters",
        "float32 long series",
    ],
)
def test_points_far_from_the_origin_match_direct_differences(layout, kernel, rng, backend):
    X = far_points(layout)
    expected, tolerance = kp.reference.gram(X, kernel=kernel), TOLERANCE[X.dtype.type]
    entries = kp.Gram(X, kernel=kernel, backend=backend).toarray()
    assert_close(entries, expected, tolerance)
    assert (entries.diagonal() == 1).all()
    assert_close(
        kp.Gram(X[:70], X, kernel=kernel, backend=backend).toarray(), expected[:70], tolerance
    )
    v = rng.standard_normal(len(X))
    for storage in storages(backend):
        assert_close(
            kp.Gram(X, kernel=kernel, storage=storage, backend=backend) @ v, expected @ v, tolerance
        )


@pytest.mark.parametrize("layout", ["float32 offset", "float64 timestamps", "float32 clusters"])
def test_a_fit_far_from_the_origin_matches_the_reference(layout, rng, backend):
    X = far_points(layout)
    y, K = rng.standard_normal(len(X)), kp.reference.gram(X, gamma=0.5)
    model = kp.KernelRegressor(
        method="nu", n_iter=10, gamma=0.5, fit_intercept=False, backend=backend
    ).fit(X, y)
    expected = K @ kp.reference.nu_method(K, y, 10)
    assert_close(model.predict(X), expected, 1e-4 if X.dtype == np.float32 else 1e-9)


@both_precisions
@stationary
def test_rows_that_nearly_coincide_are_accurate(kernel, dtype, rng, backend):
    X = rng.standard_normal((40, 3))
    X = np.vstack([X + gap * rng.standard_normal(X.shape) for gap in (0, 0, 1e-8, 1e-6, 1e-3)])
    X = X.astype(dtype)
    expected = kp.reference.gram(X, kernel=kernel)
    assert_close(kp.Gram(X, kernel=kernel, backend=backend).toarray(), expected, TOLERANCE[dtype])
    assert_close(
        kp.Gram(X[:90], X, kernel=kernel, backend=backend).toarray(),
        expected[:90],
        TOLERANCE[dtype],
    )


@both_precisions
@stationary
def test_a_far_row_gets_the_intercept_and_leaves_its_neighbour_alone(kernel, dtype, backend):
    X, y = regression_problem(dtype=dtype)
    model = kp.KernelRegressor(method="nu", n_iter=10, kernel=kernel, backend=backend).fit(X, y + 3)
    row = X[:1] + dtype(0.1)
    near, far = model.predict(np.vstack([row, np.full_like(row, 1e8)]))
    assert near == model.predict(row)[0]
    assert far == model.intercept_


@both_precisions
@stationary
def test_a_far_training_row_does_not_spoil_the_others(kernel, dtype, rng, backend):
    X = rng.standard_normal((100, 3)).astype(dtype)
    X[17] = 1e8
    expected = kp.reference.gram(X, kernel=kernel)
    assert_close(kp.Gram(X, kernel=kernel, backend=backend).toarray(), expected, TOLERANCE[dtype])


@both_precisions
@stationary
@pytest.mark.parametrize("gamma", [30.0, 1e3, 1e6, 1e30])
def test_a_narrow_kernel_underflows_to_zero(gamma, kernel, dtype, rng, backend):
    X = rng.standard_normal((130, 3)).astype(dtype)
    K = kp.Gram(X, kernel=kernel, gamma=gamma, storage="free", backend=backend)
    expected, entries = kp.reference.gram(X, kernel=kernel, gamma=gamma), K.toarray()
    assert_close(entries, expected, TOLERANCE[dtype])
    assert_close(K @ X, expected @ X, TOLERANCE[dtype])
    # Denormal entries would slow every product a hundredfold.
    assert ((entries == 0) | (entries >= np.finfo(dtype).tiny)).all()


def test_the_caller_keeps_its_denormals(threads, rng):
    X = rng.standard_normal((600, 2))
    kp.Gram(X, gamma=1e3, storage="free") @ X
    assert (np.array([np.finfo(float).tiny]) / 4).view(np.int64)[0] != 0


@both_precisions
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_each_column_keeps_its_precision_at_any_scale(kernel, dtype, rng, backend):
    X, V = rng.standard_normal((80, 3)).astype(dtype), rng.standard_normal((80, 4))
    scales = np.array([1e-200, 1e-42, 1, 1e200])
    product = kp.Gram(X, kernel=kernel, backend=backend) @ (V * scales)
    assert_close(product / scales, kp.reference.gram(X, kernel=kernel) @ V, TOLERANCE[dtype])


def test_a_polynomial_that_overflows_raises(rng, backend):
    X = (1e6 * rng.standard_normal((20, 3))).astype(np.float32)
    K = kp.Gram(X, kernel="poly", degree=9, backend=backend)
    with pytest.raises(ValueError, match="overflow float32"):
        K @ np.ones(20)
    with pytest.raises(ValueError, match="overflow float32"):
        K.toarray()


@pytest.mark.parametrize("n", [46_341, 65_537])
def test_the_last_rows_are_right_where_n_squared_overflows_32_bits(n, rng, backend):
    X, v = rng.standard_normal((n, 1)).astype(np.float32), rng.random(n)
    rows = [0, n // 2, n - 3, n - 2, n - 1]
    product = kp.Gram(X, storage="free", backend=backend) @ v
    assert_close(product[rows], kp.reference.gram(X[rows], X) @ v, 1e-5)
