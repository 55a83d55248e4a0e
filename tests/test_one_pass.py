"""One-pass stochastic approximation, against the reference and a triangular solve."""

import numpy as np
import pytest
from scipy.linalg import solve_triangular
from scipy.sparse.linalg import aslinearoperator

import kernelpath as kp
from helpers import DTYPES, KERNELS, TOLERANCE, assert_close, cauchy_kernel, regression_problem


def triangular_solve(K, y, step=None, decay=0.0, average=True):
    n, i = len(y), np.arange(1, len(y) + 1)
    steps = (step or 1 / K.diagonal().max()) * i**-decay
    a = solve_triangular(np.diag(1 / steps) + np.tril(K, -1), y, lower=True)
    return (a.T * (n + 1 - i) / (n + 1)).T if average else a


@pytest.mark.parametrize("average", [True, False])
@pytest.mark.parametrize("decay", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("step", ["auto", "bound", 0.3])
def test_the_core_and_the_reference_solve_the_triangular_system(step, decay, average):
    X, y = regression_problem(300)
    K, options = kp.reference.gram(X), {"step": step, "decay": decay, "average": average}
    expected = triangular_solve(K, y, None if isinstance(step, str) else step, decay, average)
    assert_close(kp.reference.stochastic_approximation(K, y, **options), expected, 1e-12)
    assert_close(kp.stochastic_approximation(kp.Gram(X), y, **options), expected, 1e-11)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("kernel", [*KERNELS, cauchy_kernel])
def test_every_kernel_with_several_targets(kernel, dtype):
    X, Y = regression_problem(290, targets=5, dtype=dtype)
    expected = kp.reference.stochastic_approximation(kp.reference.gram(X, kernel=kernel), Y)
    found = kp.stochastic_approximation(kp.Gram(X, kernel=kernel), Y)
    assert_close(found, expected, 10 * TOLERANCE[dtype])


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("n", [1, 2, 63, 65, 255, 256, 257, 511, 512, 513, 1030])
def test_sizes_on_each_side_of_the_block_edges(n, kernel, threads):
    X, y = regression_problem(n, 2)
    matrix = kp.reference.gram(X, kernel=kernel)
    expected = triangular_solve(matrix, y, decay=0.2, average=False)
    for K in (kp.Gram(X, kernel=kernel), kp.Gram(matrix, kernel="precomputed"), matrix):
        assert_close(kp.stochastic_approximation(K, y, decay=0.2, average=False), expected, 1e-11)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_wide_points_and_many_targets(kernel, threads):
    X, Y = regression_problem(270, 130, targets=195)
    expected = triangular_solve(kp.reference.gram(X, kernel=kernel), Y)
    assert_close(kp.stochastic_approximation(kp.Gram(X, kernel=kernel), Y), expected, 1e-11)


def test_later_rows_do_not_change_earlier_coefficients():
    X, y = regression_problem(600)
    whole = kp.stochastic_approximation(kp.Gram(X), y, decay=0.5, average=False)
    start = kp.stochastic_approximation(kp.Gram(X[:300]), y[:300], decay=0.5, average=False)
    assert_close(whole[:300], start, 1e-12)


def test_the_automatic_step_is_stable_on_a_huge_cubic_kernel():
    X, y = regression_problem(300)
    found = kp.stochastic_approximation(kp.Gram(1000 * X, kernel="poly"), y)
    assert_close(found, triangular_solve(kp.reference.gram(1000 * X, kernel="poly"), y), 1e-11)


def test_a_step_ten_times_too_large_raises_and_names_the_step():
    X, y = regression_problem(300)
    with pytest.raises(ValueError, match=r"diverged.*step=10"):
        kp.stochastic_approximation(kp.Gram(X), y, step=10.0)


def test_an_operator_without_entries_is_refused():
    with pytest.raises(TypeError, match="Gram or an array"):
        kp.stochastic_approximation(aslinearoperator(np.eye(3)), np.ones(3))
