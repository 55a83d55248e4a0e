"""Products and entries of `Gram`, against direct sums."""

import pickle

import numpy as np
import pytest
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.metrics.pairwise import pairwise_kernels

import kernelpath as kp
from helpers import (
    DTYPES,
    KERNELS,
    TOLERANCE,
    assert_close,
    cauchy_kernel,
    kernel_options,
    storages,
)

both_precisions = pytest.mark.parametrize("dtype", DTYPES)
both_storages = pytest.mark.parametrize("storage", ["free", "cached"])


def around(*edges):
    return [edge + offset for edge in edges for offset in (-1, 0, 1)]


def points(rng, n, d, dtype):
    return rng.standard_normal((n, d)).astype(dtype)


def check_operator(K, expected, columns=(1, 5)):
    """The entries, and products from both sides."""
    rng, tolerance = np.random.default_rng(1), TOLERANCE[K.dtype.type]
    note = f"for shape {K.shape}"
    assert_close(K.toarray(), expected, tolerance, note)
    for operator, matrix in ((K, expected), (K.T, expected.T)):
        for count in columns:
            V = points(rng, matrix.shape[1], count, K.dtype)
            # A sum of few terms can cancel by chance, so its scale is at least one term's.
            scale = max(np.abs(matrix @ V).max(), np.abs(matrix * V[:, 0]).max())
            assert_close(operator @ V, matrix @ V, tolerance, f"{note} x {count}", scale=scale)


@both_precisions
@both_storages
@pytest.mark.parametrize("kernel", [*KERNELS, cauchy_kernel])
def test_every_kernel_matches_a_direct_sum(kernel, storage, dtype, threads, rng, backend):
    X, Z = points(rng, 270, 3, dtype), points(rng, 141, 3, dtype)
    options = kernel_options(kernel, gamma=0.3, degree=2, coef0=0.5)
    for columns in (None, Z):
        K = kp.Gram(X, columns, storage=storage, backend=backend, **options)
        assert (K.storage, K.dtype) == (storage, dtype)
        check_operator(K, kp.reference.gram(X, columns, **options))


@both_precisions
@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "matern12", "matern52", "poly"])
def test_each_feature_can_have_its_own_gamma(kernel, dtype, rng, backend):
    X, Z = points(rng, 70, 4, dtype), points(rng, 33, 4, dtype)
    options = {"kernel": kernel, "gamma": np.array([0.02, 0.0, 1.5, 0.3])}
    for columns in (None, Z):
        K = kp.Gram(X, columns, storage="free", backend=backend, **options)
        check_operator(K, kp.reference.gram(X, columns, **options))


@both_precisions
@pytest.mark.parametrize("shape", [(1, 1), (65, 65), (300, 300), (1, 70), (70, 1), (259, 67)])
def test_a_precomputed_matrix_is_multiplied_as_given(shape, dtype, threads, rng):
    X = rng.standard_normal((max(shape), 3))
    matrix = kp.reference.gram(X[: shape[0]], X[: shape[1]]).astype(dtype)
    check_operator(kp.Gram(matrix, kernel="precomputed"), matrix.astype(float))


@both_precisions
@both_storages
@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "linear"])
def test_sizes_on_each_side_of_the_tile_edges(kernel, storage, dtype, rng, backend):
    sizes = [1, 2, *around(4, 8, 16, 32, 64, 128, 256)]
    X, Z = points(rng, 257, 3, dtype), points(rng, 257, 3, dtype)
    square, cross = kp.reference.gram(X, kernel=kernel), kp.reference.gram(X, Z, kernel=kernel)
    for n, m in zip(sizes, reversed(sizes), strict=True):
        check_operator(
            kp.Gram(X[:n], kernel=kernel, storage=storage, backend=backend), square[:n, :n], [2]
        )
        check_operator(
            kp.Gram(X[:n], Z[:m], kernel=kernel, storage=storage, backend=backend),
            cross[:n, :m],
            [2],
        )


@both_precisions
@both_storages
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_any_number_of_columns(kernel, storage, dtype, threads, rng, backend):
    X, Z = points(rng, 150, 3, dtype), points(rng, 77, 3, dtype)
    for columns in (None, Z):
        K = kp.Gram(X, columns, kernel=kernel, storage=storage, backend=backend)
        expected = kp.reference.gram(X, columns, kernel=kernel)
        V = points(rng, K.shape[1], 200, dtype)
        for count in [1, 2, 6, 10, 12, *around(4, 8, 16, 32, 48, 128, 192), 200]:
            assert_close(K @ V[:, :count], expected @ V[:, :count], TOLERANCE[dtype], count)


@both_precisions
@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "poly"])
@pytest.mark.parametrize("d", [1, 28, 29, 56, 57, *around(96, 128), 257])
def test_widths_on_each_side_of_the_feature_chunks(d, kernel, dtype, rng, backend):
    X = points(rng, 262, d, dtype)
    expected, storage = pairwise_kernels(X.astype(float), metric=kernel), storages(backend)[-1]
    check_operator(kp.Gram(X, kernel=kernel, storage="free", backend=backend), expected, [3])
    check_operator(
        kp.Gram(X, X[:35], kernel=kernel, storage=storage, backend=backend), expected[:, :35], [3]
    )


@both_precisions
@both_storages
def test_a_matrix_that_several_threads_share(storage, dtype, threads, rng):
    X = points(rng, 1100, 2, dtype)
    check_operator(kp.Gram(X, storage=storage), pairwise_kernels(X.astype(float), metric="rbf"))


@both_precisions
@both_storages
def test_long_sums_of_one_sign_keep_their_precision(storage, dtype, threads, rng, backend):
    X, Z = points(rng, 3, 2, dtype), points(rng, 200_000, 2, dtype)
    K, expected = kp.Gram(X, Z, storage=storage, backend=backend), kp.reference.gram(X, Z)
    assert_close(K @ np.ones(len(Z), dtype), expected.sum(axis=1), TOLERANCE[dtype])
    assert_close(K.T @ np.ones(3, dtype), expected.sum(axis=0), TOLERANCE[dtype])


def bernoulli_terms(order):
    """The spline kernel's two terms for the differences 3 and 4, whose fractional part is 0."""
    return 2 * {1: 1 / 6 / 2, 2: 1 / 30 / 24, 3: 1 / 42 / 720}[order]


FORMULAS = [
    ("rbf", {}, np.exp(-25 / 2)),
    ("rbf", {"gamma": 0.1}, np.exp(-2.5)),
    ("rbf", {"gamma": 0}, 1),
    ("rbf", {"gamma": [0.1, 0.2]}, np.exp(-0.9 - 3.2)),
    ("rbf", {"degree": 5, "coef0": 7}, np.exp(-25 / 2)),
    ("laplacian", {}, np.exp(-7 / 2)),
    ("laplacian", {"gamma": 0.1}, np.exp(-0.7)),
    ("laplacian", {"gamma": [0.1, 0.2]}, np.exp(-0.3 - 0.8)),
    ("matern12", {}, np.exp(-5)),
    ("matern12", {"gamma": 0.02}, np.exp(-1)),
    ("matern32", {}, (1 + 5 * 3**0.5) * np.exp(-5 * 3**0.5)),
    ("matern32", {"gamma": 0.02}, (1 + 3**0.5) * np.exp(-(3**0.5))),
    ("matern52", {}, (1 + 5 * 5**0.5 + 125 / 3) * np.exp(-5 * 5**0.5)),
    ("matern52", {"gamma": 0.02}, (1 + 5**0.5 + 5 / 3) * np.exp(-(5**0.5))),
    ("poly", {}, 1),
    ("poly", {"coef0": 2}, 8),
    ("poly", {"coef0": 2, "degree": 5}, 32),
    ("linear", {}, 0),
    ("spline", {"degree": 1}, bernoulli_terms(1)),
    ("spline", {"degree": 2}, bernoulli_terms(2)),
    ("spline", {}, bernoulli_terms(3)),
]


@pytest.mark.parametrize(("kernel", "options", "expected"), FORMULAS)
def test_kernels_follow_their_documented_formulas(kernel, options, expected, backend):
    X = np.array([[0.0, 0.0], [3.0, 4.0]])
    entries = [
        kp.Gram(X, kernel=kernel, backend=backend, **options).toarray()[0, 1],
        kp.Gram(X[:1], X[1:], kernel=kernel, backend=backend, **options).toarray()[0, 0],
        kp.reference.gram(X, kernel=kernel, **options)[0, 1],
    ]
    np.testing.assert_allclose(entries, expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("kernel", "options", "expected"),
    [
        ("linear", {"gamma": 9.0}, 25),
        ("poly", {}, 13.5**3),
        ("poly", {"gamma": 2.0}, 51**3),
        ("poly", {"gamma": [1.0, 2.0]}, 42**3),
        ("poly", {"coef0": 0.0}, 12.5**3),
        ("poly", {"degree": 0}, 1),
        ("poly", {"degree": 1}, 13.5),
        ("poly", {"degree": 9}, 13.5**9),
        ("polynomial", {}, 13.5**3),
    ],
)
def test_dot_product_kernels_follow_their_documented_formulas(kernel, options, expected, backend):
    K = kp.Gram([[0, 0], [3, 4]], kernel=kernel, backend=backend, **options)
    assert K.toarray()[1, 1] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("degree", [2, 3, 8])
def test_the_spline_kernel_is_its_fourier_series(degree, rng, backend):
    x, frequencies = rng.uniform(-2, 2, (20, 1)), 2 * np.pi * np.arange(1, 3000)
    series = (2 * np.cos((x - x.T)[..., None] * frequencies) / frequencies ** (2 * degree)).sum(-1)
    assert_close(
        kp.Gram(x, kernel="spline", degree=degree, backend=backend).toarray(), series, 1e-10
    )


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "poly", "linear"])
def test_names_and_defaults_mean_what_they_mean_in_scikit_learn(kernel, rng, backend):
    X, Z = rng.standard_normal((2, 30, 5))
    assert_close(
        kp.Gram(X, Z, kernel=kernel, backend=backend).toarray(),
        pairwise_kernels(X, Z, kernel),
        1e-12,
    )


@pytest.mark.parametrize("kernel", [*KERNELS, cauchy_kernel])
def test_the_diagonal_is_that_of_the_matrix(kernel, rng, backend):
    X = rng.standard_normal((131, 3))
    expected = kp.reference.gram(X, kernel=kernel).diagonal()
    assert_close(kp.Gram(X, kernel=kernel, backend=backend).diagonal(), expected, 1e-12)


def test_only_float32_on_every_side_gives_float32(rng, backend):
    single, double = points(rng, 9, 2, np.float32), points(rng, 9, 2, np.float64)
    assert (
        (kp.Gram(single, backend=backend) @ single).dtype
        == kp.Gram(single, backend=backend).toarray().dtype
        == np.float32
    )
    assert (
        (kp.Gram(single, backend=backend) @ double).dtype
        == (kp.Gram(double, backend=backend) @ single).dtype
        == np.float64
    )
    assert kp.Gram(single.astype(np.float16), backend=backend).dtype == np.float64
    assert_close(
        kp.Gram(single, double, backend=backend).toarray(), kp.reference.gram(single, double), 1e-12
    )


def test_it_behaves_as_a_scipy_linear_operator(rng, backend):
    X, Z = points(rng, 40, 3, float), points(rng, 25, 3, float)
    K, expected, u = (
        kp.Gram(X, Z, backend=backend),
        kp.reference.gram(X, Z),
        rng.standard_normal(40),
    )
    assert isinstance(K, LinearOperator)
    assert (K @ Z[:, 0]).shape == (40,)
    assert (K @ Z[:, :1]).shape == (40, 1)
    assert (K @ Z[:, :0]).shape == (40, 0)
    for product in (K.rmatvec(u), K.H @ u, u @ K):
        assert_close(product, u @ expected, 1e-12)
    assert_close(K.rmatmat(X), expected.T @ X, 1e-12)
    top = eigsh(K @ K.T, k=1, v0=u, return_eigenvectors=False)[0]
    assert top == pytest.approx(np.linalg.norm(expected, 2) ** 2, rel=1e-10)


@both_storages
def test_a_pickle_holds_the_points_and_not_the_cache(storage, rng, backend):
    X = points(rng, 300, 2, float)
    K = kp.Gram(
        X, kernel="poly", gamma=[0.1, 0.4], degree=2, coef0=3.0, storage=storage, backend=backend
    )
    product, stored = K @ X, pickle.dumps(K)
    assert len(stored) < 2 * X.nbytes
    np.testing.assert_array_equal(pickle.loads(stored) @ X, product)


@pytest.mark.parametrize("cached", [False, True])
@pytest.mark.parametrize(("n", "count"), [(100, 3), (1030, 2), (1030, 3)])
def test_the_shares_of_a_product_add_up(n, count, cached):
    rng = np.random.default_rng(0)
    X, V = rng.standard_normal((n, 3)), rng.standard_normal((n, 90))
    parts = [kp.Gram(X)._entries.share(index, count, cached).apply(V) for index in range(count)]
    np.testing.assert_allclose(sum(parts), kp.reference.gram(X) @ V, rtol=0, atol=1e-11)
    assert sum(part.any() for part in parts) == min(count, -(-n // 256))
