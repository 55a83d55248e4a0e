"""One-pass stochastic approximation, against the reference and a triangular solve."""

from functools import partial

import numpy as np
import pytest
from scipy import sparse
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


VARIANTS = [
    ("accelerated_approximation", {}),
    ("accelerated_approximation", {"step": 0.05, "dimension": 7.5}),
    ("shrinking_approximation", {}),
    ("shrinking_approximation", {"step": 0.1, "decay": 0.9}),
    ("shrinking_approximation", {"decay": 0.0}),
    ("stochastic_gradient_descent", {"n_passes": 2}),
    ("stochastic_gradient_descent", {"n_passes": [2, 0, 1], "decay": 0.3, "random_state": 5}),
    ("stochastic_gradient_descent", {"n_passes": 2, "step": 0.1, "average": False}),
]


@pytest.mark.parametrize(("name", "options"), VARIANTS)
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_variants_match_the_reference(name, options, kernel):
    X, Y = regression_problem(330, 2, targets=3)
    matrix = kp.reference.gram(X, kernel=kernel)
    expected = getattr(kp.reference, name)(matrix, Y, **options)
    method = partial(getattr(kp, name), **options)
    for K in (kp.Gram(X, kernel=kernel), kp.Gram(sparse.csr_array(X), kernel=kernel), matrix):
        assert_close(method(K, Y), expected, 1e-10)
    assert_close(method(matrix, Y[:, 1]), expected[..., 1], 1e-10)
    assert_close(method(kp.Gram(X.astype(np.float32), kernel=kernel), Y), expected, 1e-3)


@pytest.mark.parametrize("n", [1, 2, 1030])
@pytest.mark.parametrize(("name", "options"), [VARIANTS[0], VARIANTS[2], VARIANTS[6]])
def test_the_variants_at_the_edges_of_their_blocks(name, options, n):
    X, y = regression_problem(n, 2)
    expected = getattr(kp.reference, name)(kp.reference.gram(X), y, **options)
    assert_close(getattr(kp, name)(kp.Gram(X), y, **options), expected, 1e-10)


@pytest.mark.parametrize(("name", "options"), [VARIANTS[0], VARIANTS[2], VARIANTS[5]])
def test_the_variants_name_a_step_that_diverges(name, options):
    X, y = regression_problem(300)
    with pytest.raises(ValueError, match=r"diverged.*step=20"):
        getattr(kp, name)(kp.Gram(X), y, step=20.0, **options)


def test_divergence_that_takes_many_passes_is_caught():
    with pytest.raises(ValueError, match=r"diverged.*step=2.1"):
        kp.stochastic_gradient_descent(np.eye(20), np.ones(20), 100, step=2.1)


def test_many_passes_interpolate():
    X, y = regression_problem(30)
    K = kp.reference.gram(X, gamma=5.0)
    assert_close(K @ kp.stochastic_gradient_descent(K, y, 200, average=False), y, 1e-6)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("accelerated_approximation", {"dimension": 0.5}),
        ("accelerated_approximation", {"dimension": "full"}),
        ("shrinking_approximation", {"decay": 1.5}),
        ("stochastic_gradient_descent", {"n_passes": 1.5}),
        ("stochastic_gradient_descent", {"n_passes": []}),
        ("stochastic_gradient_descent", {"random_state": None, "n_passes": 1}),
    ],
)
def test_the_variants_name_a_bad_argument(name, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        getattr(kp, name)(np.eye(3), np.ones(3), **options)


@pytest.mark.parametrize(
    ("r", "alpha", "zeta", "rate"),
    [(0.75, 0.5, 0.5, 0.75), (0.375, 0.25, 0, 0.75), (1.25, 0.5, 0.6, 0.8), (0.125, 0.25, 0, 0.25)],
)
def test_the_step_rules_on_the_four_spline_cases(r, alpha, zeta, rate):
    finite = kp.steps.finite_horizon(1000, r=r, alpha=alpha, base=12.0)
    assert finite == {"step": pytest.approx(12 * 1000**-zeta), "decay": 0, "average": True}
    online = kp.steps.online(r=r, alpha=alpha, base=12.0)
    assert online == {"step": 12, "decay": pytest.approx(min(zeta, 0.5)), "average": True}
    assert kp.steps.rate(r=r, alpha=alpha) == pytest.approx(rate)


def test_the_baselines_rules_and_bad_exponents():
    last = kp.steps.last_iterate(1000, r=1)
    assert last == {"step": pytest.approx(0.01), "decay": 0, "average": False}
    assert kp.steps.shrinking(r=0.5, base=2) == {"step": 2, "decay": 0.5}
    with pytest.raises(ValueError, match="alpha must be at most 1"):
        kp.steps.online(r=0.5, alpha=2)
    with pytest.raises(ValueError, match="r must be above 0"):
        kp.steps.shrinking(r=0)
