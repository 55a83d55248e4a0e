"""Sparse points give the entries of their dense copies, and are never made dense."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import kernelpath as kp
from helpers import DTYPES, KERNELS, STATIONARY_KERNELS, TOLERANCE, assert_close
from kernelpath import _core


def mostly_zero(rng, n, d=24, dtype=np.float64):
    """A dense array, with an empty row, an empty column and a full column."""
    X = rng.standard_normal((n, d)) * (rng.random((n, d)) < 0.25)
    X[:, 0], X[:, 1] = 0, rng.standard_normal(n)
    X[n // 2] *= n < 3
    return X.astype(dtype)


def spread_out(X, width):
    """The columns of X, far apart among `width` columns of zeros."""
    X = sparse.csr_array(X)
    indices = (X.indices.astype(np.int64) + 1) * (width // X.shape[1]) - 1
    return sparse.csr_array((X.data, indices, X.indptr), shape=(X.shape[0], width))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("kernel", KERNELS)
def test_entries_and_products_match_the_formula(kernel, dtype, rng, threads):
    X, Z = mostly_zero(rng, 300, dtype=dtype), mostly_zero(rng, 70, dtype=dtype)
    options = {"kernel": kernel, "gamma": rng.random(24) / 5, "degree": 2, "coef0": 0.5}
    for rows, columns in ((X, None), (X, Z), (Z, X)):
        expected = kp.reference.gram(rows, columns, **options)
        V = rng.standard_normal((expected.shape[1], 3))
        points = [None if part is None else sparse.csr_array(part) for part in (rows, columns)]
        for storage in ("free", "cached"):
            K = kp.Gram(*points, storage=storage, **options)
            assert K.dtype == dtype
            assert_close(K @ V, expected @ V, TOLERANCE[dtype])
        assert_close(K.toarray(), expected, TOLERANCE[dtype])


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("n", [1, 2, 31, 64, 65, 255, 256, 257, 513])
def test_sizes_at_the_edges_of_tiles(n, kernel, rng):
    X, v = mostly_zero(rng, n, 6), rng.standard_normal(n)
    K, expected = kp.Gram(sparse.csr_array(X), kernel=kernel), kp.reference.gram(X, kernel=kernel)
    assert_close(K @ v, expected @ v, 1e-12)
    assert_close(K.diagonal(), expected.diagonal(), 1e-12)


@pytest.mark.parametrize("kernel", ["laplacian", "linear"])
def test_either_side_may_be_dense_or_single(kernel, rng):
    X, Z = mostly_zero(rng, 40, dtype=np.float32), mostly_zero(rng, 3)
    expected, v = kp.reference.gram(X, Z, kernel=kernel), rng.standard_normal(40)
    for K in (
        kp.Gram(sparse.csr_array(X), Z, kernel=kernel),
        kp.Gram(X, sparse.coo_array(Z), kernel=kernel),
    ):
        assert_close(K @ v[:3], expected @ v[:3], 1e-12)
        assert_close(pickle.loads(pickle.dumps(K)).T @ v, expected.T @ v, 1e-12)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr"])
@pytest.mark.parametrize("dtype", [bool, np.int8, np.float64])
def test_every_format_and_value_type(layout, dtype, rng):
    X = (3 * mostly_zero(rng, 20)).astype(dtype)
    K = kp.Gram(sparse.csr_matrix(X).asformat(layout))
    assert_close(K.toarray(), kp.reference.gram(X), 1e-12)


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_unsorted_repeated_and_explicit_zero_entries(index_type):
    X = sparse.csr_array(([1.0, 2.0, 3.0, 0.0, 4.0], [2, 0, 2, 1, 2], [0, 3, 3, 5]), shape=(3, 3))
    X.indices, X.indptr = X.indices.astype(index_type), X.indptr.astype(index_type)
    expected = kp.reference.gram([[2, 0, 4], [0, 0, 0], [0, 0, 4]], kernel="laplacian")
    assert_close(kp.Gram(X, kernel="laplacian").toarray(), expected, 1e-12)
    assert X.indices.tolist() == [2, 0, 2, 1, 2]


@pytest.mark.parametrize(("kernel", "entry"), [("rbf", 1), ("linear", 0)])
def test_no_nonzeros(kernel, entry):
    K = kp.Gram(sparse.csr_array((5, 9)), kernel=kernel)
    assert (K @ np.ones(5)).tolist() == [5 * entry] * 5


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("kernel", STATIONARY_KERNELS)
def test_large_offsets_and_near_duplicates_do_not_cancel(kernel, dtype, rng):
    X = mostly_zero(rng, 60)
    X[:20, 1] += 1.7e9 if dtype is np.float64 else 1e6
    X[20:30, 1] -= 1e4
    X[40:50] = X[50:] * (1 + 1e-8)
    X[35] = X[36]
    X = X.astype(dtype)
    K = kp.Gram(sparse.csr_array(X), kernel=kernel).toarray()
    assert_close(K, kp.reference.gram(X, kernel=kernel), TOLERANCE[dtype])
    assert (K.diagonal() == 1).all()
    assert K[35, 36] == 1


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("kernel", STATIONARY_KERNELS)
def test_norms_that_overflow(kernel, dtype):
    huge = np.finfo(dtype).max / 2
    X = np.array([[huge, 0], [huge, 1], [0, 1]], dtype)
    near = kp.reference.gram([[0, 0], [0, 1]], kernel=kernel)[0, 1]
    K = kp.Gram(sparse.csr_array(X), kernel=kernel).toarray()
    assert_close(K, [[1, near, 0], [near, 1, 0], [0, 0, 1]], TOLERANCE[dtype])


@pytest.mark.parametrize("kernel", ["poly", "linear"])
def test_entries_that_overflow_are_refused(kernel):
    with pytest.raises(ValueError, match="overflow"):
        kp.Gram(sparse.csr_array([[1e200, 0], [0, 1]]), kernel=kernel) @ np.ones(2)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "poly", "linear"])
def test_cost_does_not_depend_on_the_width(kernel, rng):
    X, v = mostly_zero(rng, 50), rng.standard_normal(50)
    K = kp.Gram(spread_out(X, 2**40), kernel=kernel, gamma=0.1)
    assert_close(K @ v, kp.reference.gram(X, kernel=kernel, gamma=0.1) @ v, 1e-12)


def test_linear_products_never_visit_the_entries(rng):
    """There are 2.5e11 of them."""
    n = 500_000
    X = sparse.csr_array((rng.random(n), rng.integers(0, 1000, n), np.arange(n + 1)))
    v = rng.standard_normal(n)
    assert_close(kp.Gram(X, kernel="linear") @ v, X @ (X.T @ v), 1e-12)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_one_pass(kernel, rng):
    X, y = mostly_zero(rng, 300), rng.standard_normal((300, 2))
    actual = kp.stochastic_approximation(kp.Gram(sparse.csr_array(X), kernel=kernel), y, step=0.02)
    K = kp.reference.gram(X, kernel=kernel)
    assert_close(actual, kp.reference.stochastic_approximation(K, y, step=0.02), 1e-11)


@pytest.mark.parametrize("name", ["KernelRegressor", "KernelClassifier"])
def test_estimators_on_a_million_columns(name, rng):
    X, width = mostly_zero(rng, 1100), 1_000_000
    y, wide = np.sign(X[:1000, 1] + X[:1000, 2] + 1e-3), spread_out(X, width)
    options = {"gamma": 0.05, "n_iter": 20}
    tracemalloc.start()
    try:
        model = getattr(kp, name)(**options).fit(wide[:1000], y)
        actual = getattr(model, "decision_function", model.predict)(wide[1000:])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * width  # less than one dense row
    assert sparse.issparse(model.X_fit_)
    dense = getattr(kp, name)(**options).fit(X[:1000], y)
    assert_close(actual, getattr(dense, "decision_function", dense.predict)(X[1000:]), 1e-7)


def test_default_search_matches_the_dense_one(rng):
    X = mostly_zero(rng, 150)
    y = np.sin(X[:, 1]) + 0.2 * rng.standard_normal(150)
    models = [kp.KernelRegressor().fit(points, y) for points in (X, sparse.csr_matrix(X))]
    assert_close(models[1].predict(X), models[0].predict(sparse.csr_matrix(X)), 1e-6)


def test_bad_sparse_input_is_refused():
    with pytest.raises(ValueError, match=r"X is not valid.*NaN"):
        kp.Gram(sparse.csr_array([[np.nan, 0]]))
    with pytest.raises(TypeError, match="must be dense"):
        kp.Gram(sparse.csr_array(np.eye(3)), kernel="precomputed")
    X = sparse.csr_array(np.eye(3))
    X.indices[0] = 7
    with pytest.raises(ValueError, match="Z is not a valid sparse matrix"):
        kp.Gram(np.eye(3), X)


@pytest.mark.parametrize(
    ("indices", "starts"),
    [([0, 3], [0, 2]), ([-1, 0], [0, 2]), ([1, 1], [0, 2]), ([0, 1], [0, 9, 2]), ([0], [0, 2])],
)
def test_the_core_checks_indices_before_it_reads(indices, starts):
    X = np.ones(2), np.array(indices, np.int64), np.array(starts, np.int64)
    with pytest.raises(ValueError, match="sorted indices within range"):
        _core.sparse_gram(X, X, 3, True, "rbf", np.ones(1), 3, 1.0)
